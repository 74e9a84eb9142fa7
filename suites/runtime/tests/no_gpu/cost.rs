//! What a launch asks of the driver and of the heap. The benchmark has the time that it takes.

use crate::{on, saxpy};
use fake_driver::{FakeDriver, calls_of};
use runtime_suite::kernels::probes::{CountBlocks, Reverse};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the ones that it needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// The fake driver is a library of its own, and does not allocate through this.
#[global_allocator]
static HEAP: Counting = Counting;

/// Checks the second run of `launch`, since the first loads the kernel.
#[track_caller]
fn assert_only_calls(function: &str, mut launch: impl FnMut() -> fatbin::Result<()>) {
    launch().unwrap();
    let mut allocations = 0;
    let calls = calls_of(|| {
        let before = ALLOCATIONS.get();
        launch().unwrap();
        allocations = ALLOCATIONS.get() - before;
    });
    assert_eq!((calls, allocations), (vec![function.to_owned()], 0));
}

#[test]
fn a_launch_is_one_driver_call_and_no_allocation() {
    on(FakeDriver::new(), |gpu, stream| {
        let (x, mut y) = (stream.zeros(8)?, stream.zeros(8)?);
        assert_only_calls("cuLaunchKernel", || stream.launch(saxpy(&x, &mut y)));
        // Once the buffers have moved to another stream, they are soon at home there.
        let other = gpu.stream()?;
        (0..256).try_for_each(|_| other.launch(saxpy(&x, &mut y)))?;
        assert_only_calls("cuLaunchKernel", || other.launch(saxpy(&x, &mut y)));

        // These ask about occupancy, and the first opts in to more shared memory.
        let mut values = stream.zeros(20_000)?;
        assert_only_calls("cuLaunchKernel", || {
            stream.launch(Reverse {
                n: 20_000,
                values: values.view_mut(),
            })
        });
        let (mut arrived, mut seen) = (stream.zeros(1)?, stream.zeros(4)?);
        assert_only_calls("cuLaunchKernelEx", || {
            stream.launch(CountBlocks {
                arrived: arrived.view_mut(),
                seen: seen.view_mut(),
            })
        });
        Ok(())
    });
}
