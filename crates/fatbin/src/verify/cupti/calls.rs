//! CUPTI calls back around CUDA calls, on the calling thread. That ties each call to its scope.

use super::tracer::Queues;
use super::{Result, call, sums};
use crate::driver::Handle;
use crate::queue::observer;
use crate::verify::scope::with_log;
use crate::{Error, ErrorKind, Unverified};
use fatbin_sys::cupti::*;
use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

const DOMAINS: [CUpti_CallbackDomain; 2] =
    [CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API];
/// Well above the number of functions in either domain, which is under 900 in CUDA 13.
const MOST_FUNCTIONS: CUpti_CallbackId = 2048;

/// For each domain, the name of each function and what it queues. Going by names also finds the
/// functions that a newer CUDA adds.
static FUNCTIONS: OnceLock<[Vec<Option<Function>>; 2]> = OnceLock::new();
static TIMING: AtomicBool = AtomicBool::new(false);
/// Whether copies have records.
static COPIES: AtomicBool = AtomicBool::new(false);
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    queues: Option<Queues>,
}

impl Function {
    fn new(versioned_name: &'static str) -> Self {
        let name = versioned_name.trim_start_matches('_');
        let name = name.split('_').next().unwrap_or(name);
        let verb = name.trim_start_matches("cuda").trim_start_matches("cu");
        let queues = match verb {
            "GraphLaunch" => Some(Queues::Graph),
            _ if verb.starts_with("Launch") && verb.contains("Kernel") => Some(Queues::Kernel),
            _ if verb.starts_with("Memcpy") || verb.starts_with("Memset") => Some(Queues::Copy),
            _ => None,
        };
        Self { name, queues }
    }

    fn launches(&self) -> bool {
        matches!(self.queues, Some(Queues::Kernel | Queues::Graph))
    }
}

fn functions(cupti: &'static Cupti) -> &'static [Vec<Option<Function>>; 2] {
    let describe = |domain, id| {
        let mut name = ptr::null();
        // SAFETY: writes one pointer, to a constant of a library that is never unloaded.
        let name = unsafe {
            (cupti.cuptiGetCallbackName(domain, id, &mut name) == CUPTI_SUCCESS && !name.is_null())
                .then(|| CStr::from_ptr(name))
        };
        Some(Function::new(name?.to_str().ok()?))
    };
    FUNCTIONS.get_or_init(|| {
        DOMAINS.map(|domain| (0..MOST_FUNCTIONS).map(|id| describe(domain, id)).collect())
    })
}

pub(super) fn watch_launches(
    cupti: &'static Cupti,
    subscriber: &Handle<CUpti_Subscriber_st>,
) -> Result<()> {
    for (domain, functions) in DOMAINS.into_iter().zip(functions(cupti)) {
        for (id, _) in (0..)
            .zip(functions)
            .filter(|(_, function)| function.is_some_and(|it| it.launches()))
        {
            // SAFETY: the subscriber is alive.
            unsafe { call!(cupti, cuptiEnableCallback(1, subscriber.0, domain, id)) }?;
        }
    }
    Ok(())
}

/// Whether CUPTI tells of launches while they are made.
pub(in crate::verify) fn calls_back() -> bool {
    FUNCTIONS.get().is_some()
}

pub(super) fn expect_copies() {
    COPIES.store(true, Relaxed);
}

pub(super) fn watch_all(cupti: &Cupti, subscriber: &Handle<CUpti_Subscriber_st>) -> Result<()> {
    TIMING.store(true, Relaxed);
    // SAFETY: the subscriber is alive.
    DOMAINS
        .into_iter()
        .try_for_each(|domain| unsafe { call!(cupti, cuptiEnableDomain(1, subscriber.0, domain)) })
}

/// # Safety
///
/// For the two API domains, `data` must point to a `CUpti_CallbackData`, as CUPTI's does.
pub(super) unsafe extern "C" fn on_call(
    _: *mut c_void,
    domain: CUpti_CallbackDomain,
    id: CUpti_CallbackId,
    data: *const c_void,
) {
    let function =
        || *FUNCTIONS.get()?[DOMAINS.iter().position(|&it| it == domain)?].get(id as usize)?;
    let Some(function) = observer().and_then(|_| function()) else {
        return;
    };
    // SAFETY: the domain is one of those two. CUPTI keeps the word behind `correlationData` for us
    // from a call's entry to its exit.
    let (data, entered) = unsafe {
        let data = &*data.cast::<CUpti_CallbackData>();
        (data, data.correlationData.as_mut())
    };
    // Zero means that the entry was not timed.
    let now = TIMING
        .load(Relaxed)
        .then(|| EPOCH.elapsed().as_nanos() as u64 + 1);
    let (correlation, context) = (data.correlationId, data.context.addr());
    let queues = function
        .queues
        .filter(|_| function.launches() || COPIES.load(Relaxed));
    if data.callbackSite == CUPTI_API_ENTER {
        if let Some(queues) = queues {
            with_log(|log| log.tracer.expect(queues, correlation, context));
        }
        if let Some(entered) = entered {
            *entered = now.unwrap_or(0);
        }
        return;
    }
    with_log(|log| {
        if let (Some(&mut entered @ 1..), Some(now)) = (entered, now) {
            let duration = Duration::from_nanos(now.saturating_sub(entered));
            log.api_calls
                .entry(function.name)
                .or_default()
                .extend(Some(duration));
        }
        let Some(queues) = queues else { return };
        // SAFETY: on exit this points to the result, and functions that queue work return an error code.
        let Some(&code) = (unsafe { data.functionReturnValue.cast::<i32>().as_ref() }) else {
            return;
        };
        if code == 0 {
            return log.tracer.queued(queues, correlation, context);
        }
        sums::cancel(correlation);
        // Callers of the driver see its result. Those of `<<<>>>` have to ask, and often do not.
        if domain == CUPTI_CB_DOMAIN_RUNTIME_API && function.launches() {
            let call = function.name;
            let kind = ErrorKind::Unverified(Unverified::Refused { call, code });
            log.refusal.get_or_insert_with(|| Error::new(kind));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_that_launch_are_known_by_name() {
        let launches = |name| Function::new(name).launches();
        for name in [
            "cuLaunchKernel",
            "cuLaunchKernelEx_ptsz",
            "cuLaunchCooperativeKernel",
            "__cudaLaunchKernel_v13000",
            "cudaGraphLaunch_v10000",
        ] {
            assert!(launches(name), "{name}");
        }
        for name in [
            "cuLaunchHostFunc",
            "cuGraphAddKernelNode",
            "cudaMemcpy_v3020",
        ] {
            assert!(!launches(name), "{name}");
        }
    }
}
