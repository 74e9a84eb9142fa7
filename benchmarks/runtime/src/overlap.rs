//! Double buffering: one stream uploads the next chunk while another computes on this one.

use crate::Result;
use crate::kernels::dwell::Dwell;
use crate::turns::median;
use fatbin::{Buffer, Contract, Gpu, Limits, Pinned, Shape, Stream, View, require};
use fatbin_sys::{Code, cuda};
use std::collections::VecDeque;
use std::ptr;
use std::time::{Duration, Instant};

// SAFETY: one thread reads one value and updates another.
unsafe impl Contract for Dwell<'_> {
    fn shape(&self, _on: &Limits) -> fatbin::Result<Shape> {
        require!(!self.chunk.is_empty() && !self.sum.is_empty());
        Ok(Shape::new(1, 1))
    }
}

/// 32 MiB.
const CHUNK: usize = 1 << 23;
const CHUNKS: usize = 20;
const ROUNDS: usize = 21;

/// Each run gets new buffers, so that it pays for their first move between the streams.
struct Pipeline<'a> {
    copies: &'a Stream,
    kernels: &'a Stream,
    slots: [Buffer<i32>; 2],
    sum: Buffer<i32>,
    nanoseconds: u64,
}

type Hosts = VecDeque<Pinned<i32>>;

pub fn run(gpu: &Gpu) -> Result<()> {
    let (copies, kernels) = (&gpu.stream()?, &gpu.stream()?);
    let mut hosts = Hosts::from([gpu.pinned(CHUNK)?, gpu.pinned(CHUNK)?]);
    (hosts[0][0], hosts[1][0]) = (1, 100);
    let mut scratch = copies.zeros(CHUNK)?;
    let upload = |_| {
        Ok(copies
            .time(|| copies.upload_into(&hosts[0], &mut scratch))?
            .1)
    };
    let upload = median((0..ROUNDS).map(upload).collect::<Result<_>>()?);

    type Way<'a> = fn(&mut Pipeline<'a>, &mut Hosts) -> Result<()>;
    let ways: [(_, Way<'_>, _); 3] = [
        ("raw events", Pipeline::raw, kernels),
        ("safe code", Pipeline::safe, kernels),
        ("safe code, one stream", Pipeline::safe, copies),
    ];
    let mut samples = ways.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, way, kernels), samples) in ways.into_iter().zip(&mut samples) {
            let (slots, sum) = (
                [copies.zeros(CHUNK)?, copies.zeros(CHUNK)?],
                kernels.zeros(1)?,
            );
            let nanoseconds = upload.as_nanos() as u64;
            let mut pipeline = Pipeline {
                copies,
                kernels,
                slots,
                sum,
                nanoseconds,
            };
            gpu.synchronize()?;
            let start = Instant::now();
            way(&mut pipeline, &mut hosts)?;
            kernels.synchronize()?;
            samples.push(start.elapsed());
            if kernels.download(&pipeline.sum)? != [101 * CHUNKS as i32 / 2] {
                return Err("the pipeline's sum is wrong".into());
            }
        }
    }
    println!(
        "Double buffering: {CHUNKS} uploads and kernels of {upload:.2?} each (median of {ROUNDS})"
    );
    let times: [Duration; 3] = samples.map(median);
    for ((name, ..), time) in ways.into_iter().zip(times) {
        println!(
            "  {name:<22} {time:>8.2?} {:>6.3}x",
            time.div_duration_f64(times[0])
        );
    }
    Ok(())
}

impl Pipeline<'_> {
    fn safe(&mut self, hosts: &mut Hosts) -> Result<()> {
        let mut transfers = VecDeque::<fatbin::Transfer<_>>::new();
        for chunk in 0..CHUNKS {
            let host = match hosts.pop_front() {
                Some(host) => host,
                None => transfers.pop_front().ok_or("no host memory")?.wait()?,
            };
            let slot = &mut self.slots[chunk % 2];
            transfers.push_back(self.copies.upload_async(host, &mut *slot)?);
            self.kernels.launch(Dwell {
                nanoseconds: self.nanoseconds,
                chunk: slot.view(),
                sum: self.sum.view_mut(),
            })?;
        }
        for transfer in transfers {
            hosts.push_back(transfer.wait()?);
        }
        Ok(())
    }

    fn raw(&mut self, hosts: &mut Hosts) -> Result<()> {
        let driver = fatbin_sys::driver()?;
        let (copies, kernels) = (self.copies.as_raw().cast(), self.kernels.as_raw().cast());
        let mut events = [[ptr::null_mut(); 2]; 2];
        // SAFETY: the GPU is idle at first, the events keep each slot's upload and kernel apart,
        // and the caller waits for the last kernel before it touches any of the memory.
        unsafe {
            for event in events.as_flattened_mut() {
                Code::check(driver.cuEventCreate(event, cuda::CU_EVENT_DISABLE_TIMING))?;
            }
            for chunk in 0..CHUNKS {
                let ([uploaded, computed], host) = (events[chunk % 2], hosts[chunk % 2].as_ptr());
                let slot = self.slots[chunk % 2].view().address();
                // Here a program would refill the host memory.
                Code::check(driver.cuEventSynchronize(uploaded))?;
                Code::check(driver.cuStreamWaitEvent(copies, computed, 0))?;
                Code::check(driver.cuMemcpyHtoDAsync_v2(slot, host.cast(), 4 * CHUNK, copies))?;
                Code::check(driver.cuEventRecord(uploaded, copies))?;
                Code::check(driver.cuStreamWaitEvent(kernels, uploaded, 0))?;
                self.kernels.launch(Dwell {
                    nanoseconds: self.nanoseconds,
                    chunk: View::from_raw(slot, CHUNK),
                    sum: self.sum.view_mut(),
                })?;
                Code::check(driver.cuEventRecord(computed, kernels))?;
            }
            for &event in events.as_flattened() {
                Code::check(driver.cuEventDestroy_v2(event))?;
            }
        }
        Ok(())
    }
}
