//! What `verify` makes of a launcher, with CUPTI and without.

use crate::{call, open};
use fatbin::{ErrorKind, Report, Result, Unverified, Witness};
use suite_launchers::{streams::LIBRARY, *};

fn verified(witness: Witness, launcher: Launcher) -> Result<Report> {
    let (gpu, stream) = open()?;
    let mut values = stream.zeros(64)?;
    let work = || call(&stream, &LIBRARY, launcher, &mut values);
    Ok(gpu.verifier().witness(witness).run(work)?.1)
}

#[track_caller]
fn assert_no_kernel_ran(witness: Witness, launcher: Launcher) {
    let error = verified(witness, launcher).unwrap_err();
    println!("{error}");
    let ErrorKind::Unverified(Unverified::NoKernelRan { .. }) = error.kind() else {
        panic!("{error}");
    };
}

extern "C" fn do_nothing(_: *mut i32, _: i32, _: i32, _: *mut std::ffi::c_void) {}

#[test]
fn a_call_that_launches_nothing_is_not_verified() {
    for witness in [Witness::Driver, Witness::Cupti] {
        assert_no_kernel_ran(witness, do_nothing);
        assert_no_kernel_ran(witness, clear_per_thread);
    }
}

#[test]
fn a_graph_of_fills_and_copies_is_not_verified() {
    for witness in [Witness::Cupti, Witness::Driver] {
        assert_no_kernel_ran(witness, clear_by_graph);
        assert_no_kernel_ran(witness, clear_and_copy_by_graph);
    }
}

#[test]
fn both_witnesses_count_a_launchers_kernels_by_name() -> Result<()> {
    for witness in [Witness::Driver, Witness::Cupti] {
        let launchers: [(Launcher, _); 6] = [
            (add_as_told, 1),
            (add_per_thread, 1),
            (add_twice_by_graph, 2),
            (add_in_halves, 2),
            (add_thrice_by_nodes, 3),
            (add_by_per_thread_graph, 1),
        ];
        for (launcher, launches) in launchers {
            let report = verified(witness, launcher)?;
            println!("{report}");
            assert_eq!(report.launches_named("add_late")?, launches);
            assert_eq!((report.kernels().len(), report.unconfirmed_calls()), (1, 0));
        }
    }
    Ok(())
}
