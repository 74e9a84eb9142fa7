//! The Python module `squares`. `check.py` says how to build it, and uses it from PyTorch.

mod capsule;
mod kernels {
    fatbin::include_kernels!("kernels");
}

use capsule::to_python;
use fatbin::dlpack::{self, Form};
use fatbin::{Buffer, Gpu, Limits, Shape, Stream, require};
use kernels::square::Square;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use std::sync::Arc;

// SAFETY: the kernel touches x[i] and y[i] only for i < n, one thread each.
unsafe impl fatbin::Contract for Square<'_> {
    fn shape(&self, _on: &Limits) -> fatbin::Result<Shape> {
        require!(self.x.len() >= self.n && self.y.len() >= self.n);
        require!(
            self.x.len() <= i32::MAX,
            "a tensor may have 2^31 - 1 elements at most"
        );
        Shape::linear(self.n)
    }
}

/// Squares tensors, on a stream of its own.
#[pyclass(frozen)]
struct Squarer(Stream);

#[pymethods]
impl Squarer {
    #[new]
    fn new(gpu: usize) -> PyResult<Self> {
        let stream = Gpu::open(gpu).and_then(|gpu| gpu.stream());
        stream.map(Self).map_err(to_python)
    }

    /// It does not wait. Leave `tensor` unchanged until the result has been used.
    #[pyo3(signature = (tensor, cycles = 0))]
    fn square(&self, tensor: &Bound<'_, PyAny>, cycles: i64) -> PyResult<Squares> {
        let stream = &self.0;
        // SAFETY: that is the rule of this method, as of any that does not wait.
        let input = unsafe { capsule::take::<f32>(tensor, stream) }?;
        let x = input.view();
        let mut output = stream.zeros(x.len()).map_err(to_python)?;
        let (n, y) = (x.len() as i32, output.view_mut());
        stream
            .launch(Square { n, cycles, x, y })
            .map_err(to_python)?;
        Ok(Squares {
            values: Arc::new(output),
            shape: input.shape().to_vec(),
            device: dlpack::device(&stream.gpu()),
        })
    }
}

/// A result, for `torch.from_dlpack` and its like.
#[pyclass(frozen)]
struct Squares {
    values: Arc<Buffer<f32>>,
    shape: Vec<usize>,
    device: (i32, i32),
}

#[pymethods]
impl Squares {
    fn __dlpack_device__(&self) -> (i32, i32) {
        self.device
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(true) || dl_device.is_some_and(|wanted| wanted != self.device) {
            return Err(PyBufferError::new_err(
                "take the tensor as it is, and copy it then",
            ));
        }
        let form = match max_version {
            Some((1.., _)) => Form::Versioned,
            _ => Form::Unversioned,
        };
        // SAFETY: the consumer works on the stream that it names, and Rust no longer uses the values.
        unsafe {
            let managed = dlpack::export(self.values.clone(), &self.shape, stream, form);
            capsule::give(py, managed.map_err(to_python)?, form)
        }
    }
}

#[pymodule]
fn squares(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Squarer>()
}
