//! cuBLAS in a graph. It is opened at run time, so the build needs none.

use crate::{alone, open, saxpy};
use fatbin::{Result, Stream, View, ViewMut, Witness};
use std::ffi::c_void;
use std::ptr;

type Handle = *mut c_void;
#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    Handle, i32, i32, i32, i32, i32, &f32, *const f32, i32, *const f32, i32, &f32, *mut f32, i32,
) -> i32;

const N: usize = 64;

struct Cublas(&'static libloading::Library, Handle);

impl Cublas {
    fn new() -> Self {
        // SAFETY: it is NVIDIA's library, and that is the function's signature.
        unsafe {
            let open = |name| libloading::Library::new(name).ok();
            let library = open("libcublas.so.13").or_else(|| open("libcublas.so.12"));
            let mut it = Self(Box::leak(library.expect("cuBLAS").into()), ptr::null_mut());
            let create = it.get::<unsafe extern "C" fn(&mut Handle) -> i32>("cublasCreate_v2");
            assert_eq!(create(&mut it.1), 0);
            it
        }
    }

    /// # Safety
    ///
    /// `F` must be the function's type.
    unsafe fn get<F: Copy>(&self, name: &str) -> F {
        // SAFETY: the caller promises it, and the library is never closed.
        *unsafe { self.0.get(name) }.unwrap()
    }

    /// A wrapper that knows nothing of graphs. Its workspace is scratch.
    fn square(&self, stream: &Stream, from: View<'_, f32>, to: ViewMut<'_, f32>) -> Result<()> {
        assert!(from.len() == N * N && to.len() == N * N);
        let mut workspace = stream.zeros::<u8>(1 << 20)?;
        let (bytes, room) = (workspace.len(), workspace.view_mut().raw_on(stream)?);
        let (a, c, n) = (from.raw_on(stream)?, to.raw_on(stream)?, N as i32);
        // SAFETY: these are cuBLAS's signatures, and the matrices have n * n elements.
        let statuses = unsafe {
            let set_stream: unsafe extern "C" fn(Handle, Handle) -> i32 =
                self.get("cublasSetStream_v2");
            let set_room: unsafe extern "C" fn(Handle, *mut u8, usize) -> i32 =
                self.get("cublasSetWorkspace_v2");
            let sgemm: Sgemm = self.get("cublasSgemm_v2");
            [
                set_stream(self.1, stream.as_raw()),
                set_room(self.1, room, bytes),
                sgemm(self.1, 0, 0, n, n, n, &1.0, a, n, a, n, &0.0, c, n),
            ]
        };
        assert_eq!(statuses, [0; 3]);
        Ok(())
    }
}

#[test]
fn cublas_is_recorded_between_our_kernels_and_counted_by_the_driver() {
    alone(|| {
        let (gpu, stream) = open()?;
        let (ones, cublas) = (stream.upload(&[1.0; N * N])?, Cublas::new());
        let (mut a, mut c) = (stream.zeros(N * N)?, stream.zeros(N * N)?);
        let ((), mut graph) = gpu.graph(|it| {
            it.launch(saxpy(&ones, &mut a))?;
            // SAFETY: a product is safe whatever the matrices hold, and its workspace is a buffer.
            unsafe { it.assume_replayable(|| cublas.square(it, a.view(), c.view_mut())) }?;
            it.launch(saxpy(&ones, &mut c))
        })?;
        for (round, witness) in [(1.0, Witness::Driver), (2.0, Witness::Cupti)] {
            let replay = || stream.replay(&mut graph, (&ones, &mut a, &mut c));
            let ((), report) = gpu.verifier().witness(witness).run(replay)?;
            let kernels = report.kernels();
            assert!(
                kernels.iter().any(|it| it.name().contains("gemm")),
                "{report}"
            );
            assert_eq!(
                stream.download(&c)?,
                [round * round * N as f32 + 1.0; N * N]
            );
        }
        Ok(())
    });
}
