//! Python's side of DLPack: the capsule that holds a tensor, and who deletes it.

use fatbin::Stream;
use fatbin::dlpack::{self, Element, Form, Tensor};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::types::PyDict;
use pyo3::{ffi, prelude::*};
use std::ffi::c_void;
use std::ptr::NonNull;

pub fn to_python(error: fatbin::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The tensor in a capsule that nobody has taken.
///
/// # Safety
///
/// `capsule` must be an object, and the interpreter attached.
unsafe fn contents(capsule: *mut ffi::PyObject) -> Option<(NonNull<c_void>, Form)> {
    let forms = [Form::Versioned, Form::Unversioned];
    // SAFETY: the caller promises it, and the first call accepts any object.
    unsafe {
        let is_held =
            |form: &Form| ffi::PyCapsule_IsValid(capsule, form.capsule_name().as_ptr()) != 0;
        let form = forms.into_iter().find(is_held)?;
        let managed = ffi::PyCapsule_GetPointer(capsule, form.capsule_name().as_ptr());
        Some((NonNull::new(managed)?, form))
    }
}

/// Borrows the memory of any object that has `__dlpack__`, for work on `stream`.
///
/// # Safety
///
/// Python must not write the tensor until `stream` has passed the drop of the result.
pub unsafe fn take<T: Element>(object: &Bound<'_, PyAny>, stream: &Stream) -> PyResult<Tensor<T>> {
    let wishes = PyDict::new(object.py());
    // A tensor on the host takes no stream, and is refused below.
    let (kind, _): (i32, i32) = object.call_method0("__dlpack_device__")?.extract()?;
    if kind == dlpack::device(&stream.gpu()).0 {
        wishes.set_item("stream", dlpack::stream_number(stream))?;
    }
    wishes.set_item("max_version", (1, 1))?;
    let capsule = match object.call_method("__dlpack__", (), Some(&wishes)) {
        // The protocol's way to ask a producer from before DLPack 1.0.
        Err(error) if error.is_instance_of::<PyTypeError>(object.py()) => {
            wishes.del_item("max_version")?;
            object.call_method("__dlpack__", (), Some(&wishes))?
        }
        capsule => capsule?,
    };
    // SAFETY: the producer has made it for this stream, and its new name says that it is ours.
    unsafe {
        let refusal = || PyTypeError::new_err("`__dlpack__` gave no capsule with a tensor");
        let (managed, form) = contents(capsule.as_ptr()).ok_or_else(refusal)?;
        let tensor = Tensor::import(stream, managed, form).map_err(to_python)?;
        ffi::PyCapsule_SetName(capsule.as_ptr(), form.used_capsule_name().as_ptr());
        Ok(tensor)
    }
}

/// Wraps an exported tensor, which is deleted with the capsule unless somebody takes it.
///
/// # Safety
///
/// `managed` must be a tensor of that `form`, which nothing else owns.
pub unsafe fn give(
    py: Python<'_>,
    managed: NonNull<c_void>,
    form: Form,
) -> PyResult<Bound<'_, PyAny>> {
    unsafe extern "C" fn delete_untaken(capsule: *mut ffi::PyObject) {
        // SAFETY: Python calls this with the capsule, which still owns a tensor that it holds.
        unsafe { contents(capsule).map(|(managed, form)| form.delete(managed)) };
    }

    // SAFETY: the name is a constant, and the caller promises the rest.
    unsafe {
        let name = form.capsule_name().as_ptr();
        let capsule = ffi::PyCapsule_New(managed.as_ptr(), name, Some(delete_untaken));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| form.delete(managed))
    }
}
