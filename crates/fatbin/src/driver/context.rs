//! A GPU's primary context, through which every driver call is checked.

use super::event::SpareEvents;
use super::history::Watchlist;
use super::{DeviceInfo, Handle, Pool, Status, Uncaptured, call, failed, lock};
use crate::{Error, ErrorKind, InFlight, Result};
use fatbin_arch::CudaVersion;
use fatbin_sys::cuda::{self, CUcontext, CUdevice, Driver};
use fatbin_sys::{Code, GpuSummary};
use std::ptr;
use std::sync::{Mutex, OnceLock};

/// There is one for each GPU, and it lasts as long as the process, as the CUDA runtime's does.
/// Nothing that refers to it, such as a loaded kernel, can therefore dangle.
pub(crate) struct Context {
    pub(super) driver: &'static Driver,
    pub driver_version: CudaVersion,
    pub index: usize,
    device: CUdevice,
    pub summary: GpuSummary,
    /// Whether memory can be allocated and freed in stream order.
    pub has_pools: bool,
    pub(super) streams: Watchlist,
    pub(super) spare_events: SpareEvents,
    pool: OnceLock<Pool>,
    /// The suspects at the moment that a crash was first seen.
    crash: OnceLock<InFlight>,
    handle: Handle<cuda::CUctx_st>,
}

impl Context {
    pub fn open(index: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&Context>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(context) = open.iter().find(|context| context.index == index) {
            return Ok(context);
        }
        let context = Box::leak(Box::new(Self::retain(index)?));
        open.push(context);
        Ok(context)
    }

    fn retain(index: usize) -> Result<Self> {
        let unavailable = |cause| Error::new(ErrorKind::Unavailable(cause));
        let driver = fatbin_sys::driver().map_err(unavailable)?;
        let survey = fatbin_sys::probe().map_err(unavailable)?;
        let Some(summary) = survey.gpus.get(index).cloned() else {
            let gpus = survey.gpus.iter().enumerate();
            return Err(Error::new(ErrorKind::NoSuchGpu {
                wanted: index.to_string(),
                gpus: gpus.map(|(index, gpu)| format!("{index}: {gpu}")).collect(),
            }));
        };
        let device = driver.device(index).map_err(failed("cuDeviceGet"))?;
        let pools = driver.attribute(device, cuda::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
        let has_pools = pools.map_err(failed("cuDeviceGetAttribute"))? != 0;
        let mut handle = ptr::null_mut();
        // SAFETY: writes one handle.
        Code::check(unsafe { driver.cuDevicePrimaryCtxRetain(&mut handle, device) })
            .map_err(failed("cuDevicePrimaryCtxRetain"))?;
        Ok(Self {
            driver,
            driver_version: survey.driver,
            index,
            device,
            summary,
            has_pools,
            streams: Watchlist::default(),
            spare_events: SpareEvents::default(),
            pool: OnceLock::new(),
            crash: OnceLock::new(),
            handle: Handle(handle),
        })
    }

    pub fn handle(&self) -> CUcontext {
        self.handle.0
    }

    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }

    pub fn attribute(&self, attribute: cuda::CUdevice_attribute) -> Result<u32> {
        let value = self.driver.attribute(self.device, attribute);
        value.map_err(|code| self.error("cuDeviceGetAttribute", code))
    }

    /// The pool for buffers, if the GPU has pools.
    pub fn pool(&'static self) -> Result<Option<&'static Pool>> {
        static MAKING: Mutex<()> = Mutex::new(());
        if self.has_pools && self.pool.get().is_none() {
            let _one_at_a_time = lock(&MAKING);
            if self.pool.get().is_none() {
                let _ = self.pool.set(Pool::create(self, self.device)?);
            }
        }
        Ok(self.pool.get())
    }

    /// Waits for all work on the GPU, ours or not.
    pub fn synchronize(&'static self) -> Result<()> {
        let _uncaptured = Uncaptured::wait(Some(self))?;
        let _bound = self.bind()?;
        let issued = self.streams.marks();
        // SAFETY: takes no arguments.
        unsafe { call!(self, cuCtxSynchronize()) }?;
        issued
            .into_iter()
            .for_each(|(history, mark)| history.settle(mark));
        Ok(())
    }

    /// Gives each thread of a kernel whose stack has no known size at least so many bytes.
    pub fn reserve_stack(&'static self, bytes: usize) -> Result<()> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let (_lock, mut present) = (lock(&ONE_AT_A_TIME), 0);
        let _bound = self.bind()?;
        // SAFETY: writes one integer.
        unsafe { call!(self, cuCtxGetLimit(&mut present, cuda::CU_LIMIT_STACK_SIZE)) }?;
        if present >= bytes {
            return Ok(());
        }
        let _uncaptured = Uncaptured::wait(Some(self))?;
        // SAFETY: takes no pointer.
        unsafe { call!(self, cuCtxSetLimit(cuda::CU_LIMIT_STACK_SIZE, bytes)) }
    }

    /// Everything that the driver tells about the GPU.
    pub fn info(&self) -> Result<DeviceInfo> {
        DeviceInfo::query(self.driver, self.index)
    }

    /// The free bytes of the GPU's memory, with those that the pool keeps, and the total.
    pub fn memory(&'static self) -> Result<(usize, usize)> {
        let _bound = self.bind()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: writes two integers.
        unsafe { call!(self, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        let kept = self.pool.get().map_or(Ok(0), Pool::idle_bytes)?;
        Ok((free + kept, total))
    }

    #[inline]
    pub fn check(&self, status: Status) -> Result<()> {
        Code::check(status.result).map_err(|code| self.error(status.call, code))
    }

    /// Reads the answer to a question of whether some work has ended.
    pub(super) fn has_ended(&self, status: Status) -> Result<bool> {
        match status.result {
            cuda::CUDA_ERROR_NOT_READY => Ok(false),
            _ => self.check(status).map(|()| true),
        }
    }

    #[cold]
    pub fn error(&self, call: &'static str, code: Code) -> Error {
        if code.is_fault() {
            Error::new(ErrorKind::Fault {
                code,
                in_flight: self.crash.get_or_init(|| self.streams.in_flight()).clone(),
            })
        } else {
            failed(call)(code)
        }
    }
}
