//! Launchers for the tests, declared by hand as a crate without bindgen would.

use std::ffi::c_void;

/// Built for the planned GPUs.
pub mod careless {
    fatbin::include_kernels!("careless");
}

/// The same source, built for a GPU that is not the one in use.
pub mod misbuilt {
    fatbin::include_kernels!("misbuilt");
}

/// Kernels whose bodies are in one image each.
pub mod hollow {
    fatbin::include_kernels!("hollow");
}

/// Built for one old target, for which some kernels have no body.
pub mod single {
    fatbin::include_kernels!("single");
}

/// Launchers that ignore the stream which they are given, or replay graphs.
pub mod streams {
    fatbin::include_kernels!("streams");
}

/// Two files with linked device code.
pub mod linked {
    fatbin::include_kernels!("linked");
}

/// A launcher that touches the first `count` of `values`, and nothing else.
pub type Launcher =
    unsafe extern "C" fn(values: *mut i32, value: i32, count: i32, stream: *mut c_void);

macro_rules! launchers {
    ($($name:ident)*) => {
        unsafe extern "C" {$(
            /// A [`Launcher`](crate::Launcher).
            pub fn $name(values: *mut i32, value: i32, count: i32, stream: *mut c_void);
        )*}
    };
}

launchers! {
    fill fill_on_orin fill_if_orin fill_if_hopper fill_by_delegate fill_by_namesake
    guarded_by_chevrons guarded_and_swallowed guarded_by_configuration guarded_cooperatively
    guarded_as_a_node stub_by_chevrons launch_the_harmless
    orin_swallowed orin_given_up orin_or_another
    add_as_told add_per_thread add_on_legacy add_on_its_own clear_per_thread
    add_twice_by_graph clear_by_graph clear_and_copy_by_graph
    add_in_halves add_thrice_by_nodes add_by_per_thread_graph
}

unsafe extern "C" {
    /// Doubles `count` values, from a kernel that a kernel launches.
    pub fn double_all(values: *mut i32, count: i32, stream: *mut c_void);
    /// Launches an empty kernel, and returns `cudaGetLastError()`.
    pub safe fn status_of_guarded() -> i32;
    /// A new stream that is not in order with the legacy default stream.
    pub safe fn non_blocking_stream() -> *mut c_void;
}

/// Libraries that are linked with others.
#[cfg(feature = "gpu")]
pub mod together {
    use std::ffi::c_void;

    /// Like `linked`, it has a `launch.cu` whose kernel launches another.
    pub mod second {
        fatbin::include_kernels!("second");
    }

    /// A template and a class for other C++.
    pub mod exported {
        fatbin::include_kernels!("exported");
    }

    /// Uses `exported` and the driver.
    pub mod user {
        fatbin::include_kernels!("user");
    }

    launchers! { add_from_the_gpu add_with_another_library fill_by_the_driver }
}
