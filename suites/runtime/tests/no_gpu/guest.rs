//! Inside another's program: its current context, its error type and its tensors.

use crate::{launch_once, message, on};
use fake_driver::{FakeDriver, Wait, waits_of};
use fatbin::dlpack::{self, Form, Tensor};
use fatbin::{Gpu, Library, Result, Stream};
use runtime_suite::kernels::IMAGES;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

/// The fake driver's context for a GPU is its index plus one.
fn current() -> usize {
    let mut context = ptr::null_mut();
    // SAFETY: writes one handle.
    unsafe { fatbin_sys::driver().unwrap().cuCtxGetCurrent(&mut context) };
    context.addr()
}

fn make_current(context: usize) {
    let driver = fatbin_sys::driver().unwrap();
    // SAFETY: the fake driver takes any number.
    unsafe { driver.cuCtxSetCurrent(ptr::without_provenance_mut(context)) };
}

fn use_everything(gpu: &Gpu, expected: usize) -> Result<()> {
    let stream = gpu.stream()?;
    let (x, mut y) = (stream.upload(&[1.0])?, stream.zeros(1)?);
    let steps: [&mut dyn FnMut() -> Result<()>; 7] = [
        &mut || launch_once(&stream),
        &mut || gpu.verify(|| launch_once(&stream.fork()?)).map(drop),
        &mut || stream.time(|| stream.download(&x)).map(drop),
        &mut || stream.download_async(&x, gpu.pinned(1)?)?.wait().map(drop),
        &mut || {
            let (_, mut graph) = gpu.graph(|it| it.launch(crate::saxpy(&x, &mut y)))?;
            stream.replay(&mut graph, (&x, &mut y))
        },
        &mut || gpu.free_memory().map(drop),
        &mut || gpu.trim().map(drop),
    ];
    for (index, step) in steps.into_iter().enumerate() {
        step()?;
        assert_eq!(current(), expected, "after step {index}");
    }
    Ok(())
}

#[test]
fn anothers_context_stays_current_and_a_thread_without_one_keeps_ours() {
    on(
        FakeDriver::new().gpus(&["9.0", "9.0", "9.0"]),
        |first, _| {
            let second = Gpu::open(1)?;
            use_everything(&second, 2)?;
            use_everything(first, 1)?;
            make_current(3);
            use_everything(first, 3)?;
            // The host's context is also that of a GPU that we use.
            make_current(2);
            use_everything(&second, 2)?;
            use_everything(first, 2)
        },
    );
}

#[test]
fn a_launcher_keeps_its_gpu_when_its_closure_uses_another() {
    extern "C" fn no_error() -> i32 {
        0
    }
    // SAFETY: the function does nothing.
    static LIBRARY: Library = unsafe { Library::new("ops", IMAGES, None, no_error) };
    on(FakeDriver::new().gpus(&["9.0", "9.0"]), |_, stream| {
        let second = Gpu::open(1)?.stream()?;
        let within = stream.call(&LIBRARY, |_| launch_once(&second).map(|()| current()))?;
        launch_once(&second)?;
        assert_eq!((within, current()), (1, 2));
        Ok(())
    });
}

#[derive(Debug)]
enum Own {
    Gpu,
    Blurry,
}

impl From<fatbin::Error> for Own {
    fn from(_: fatbin::Error) -> Self {
        Self::Gpu
    }
}

#[test]
fn closures_can_fail_with_the_users_error_and_others_need_no_annotation() {
    on(FakeDriver::new(), |gpu, stream| {
        let blurry = |stream: &Stream| -> std::result::Result<(), Own> {
            launch_once(stream)?;
            Err(Own::Blurry)
        };
        let (_, mut graph) = gpu.graph(|it| {
            launch_once(it)?;
            Ok(())
        })?;
        let results = [
            gpu.try_verify(|| blurry(stream)).map(drop),
            stream.try_time(|| blurry(stream)).map(drop),
            gpu.try_graph(blurry).map(drop),
            graph.try_update(blurry),
        ];
        for result in results {
            assert!(matches!(result, Err(Own::Blurry)), "{result:?}");
        }
        assert!(matches!(gpu.try_verify(|| Ok(())), Err(Own::Gpu)));
        Ok(())
    });
}

/// `DLManagedTensorVersioned`, in words.
#[repr(C)]
struct Words {
    version: [u32; 2],
    owner_and_deleter: [usize; 2],
    flags: u64,
    data: u64,
    device: [i32; 2],
    dimensions: i32,
    element: [u8; 4],
    shape: *mut [i64; 2],
    strides: *mut [i64; 2],
    byte_offset: u64,
}

/// # Safety
///
/// It must be a tensor of `stream`'s GPU.
unsafe fn import<T: dlpack::Element>(stream: &Stream, it: NonNull<c_void>) -> Result<Tensor<T>> {
    // SAFETY: the caller promises it.
    unsafe { Tensor::import(stream, it, Form::Versioned) }
}

#[test]
fn a_tensor_goes_out_and_comes_back_in_order() {
    on(FakeDriver::new(), |gpu, ours| {
        for form in [Form::Versioned, Form::Unversioned] {
            let (theirs, third) = (gpu.stream()?, gpu.stream()?);
            let number = |stream| dlpack::stream_number(stream).cast_unsigned();
            let is_wait_for = |waits: &[Wait], waiter, stream| {
                waits
                    .iter()
                    .any(|it| (it.waiter, it.stream) == (number(waiter), number(stream)))
            };
            let (buffer, mut managed) = (Arc::new(ours.upload(&[1, 2, 3, 4, 5, 6_i32])?), None);
            let wanted = Some(dlpack::stream_number(&theirs));
            // SAFETY: the stream outlives the buffer, and all work is ours.
            let export = || unsafe { dlpack::export(buffer.clone(), &[2, 3], wanted, form) };
            assert!(is_wait_for(
                &waits_of(|| managed = export().ok()),
                &theirs,
                ours
            ));

            // SAFETY: it was made for this stream.
            let mut tensor = unsafe { Tensor::<i32>::import(&theirs, managed.unwrap(), form) }?;
            assert_eq!(tensor.shape(), [2, 3]);
            third.fill_zero(tensor.view_mut()?.slice(4..)?)?;
            assert_eq!(Arc::strong_count(&buffer), 2);
            assert!(is_wait_for(&waits_of(|| drop(tensor)), &theirs, &third));
            assert_eq!(ours.download(&*buffer)?, [1, 2, 3, 4, 0, 0]);
            assert_eq!(Arc::strong_count(&buffer), 1);
        }
        Ok(())
    });
}

#[test]
fn a_consumer_is_followed_up_to_its_deletion_of_the_tensor() {
    on(FakeDriver::new(), |gpu, ours| {
        let consumers = [gpu.stream()?, gpu.stream()?];
        let numbers = consumers.each_ref().map(dlpack::stream_number);
        let mut buffer = Arc::new(ours.zeros::<f32>(6)?);
        // SAFETY: the streams outlive the buffer, and nothing uses the tensors.
        unsafe {
            let export = |on| dlpack::export(buffer.clone(), &[6], Some(on), Form::Versioned);
            // The first consumer can go on reading after the second has been made to follow it.
            for managed in [export(numbers[0])?, export(numbers[1])?] {
                Form::Versioned.delete(managed);
            }
        }
        let buffer = Arc::get_mut(&mut buffer).unwrap();
        let waits = waits_of(|| ours.fill_zero(buffer).unwrap());
        let is_followed = |it: isize| waits.iter().any(|wait| wait.stream == it.cast_unsigned());
        assert_eq!(numbers.map(is_followed), [true; 2]);
        Ok(())
    });
}

#[test]
fn a_tensor_that_does_not_fit_is_refused_and_stays_its_owners() {
    on(FakeDriver::new(), |_, stream| {
        let buffer = Arc::new(stream.zeros::<f32>(6)?);
        // SAFETY: nothing uses the tensor's memory.
        let export = |shape: &[usize], on| unsafe {
            dlpack::export(buffer.clone(), shape, on, Form::Versioned)
        };
        assert!(message(export(&[2, 4], None)).contains("6 elements cannot have the shape [2, 4]"));
        assert!(message(export(&[6], Some(0))).contains("no stream 0"));
        type Change = fn(&mut Words);
        // SAFETY: an exported tensor of two dimensions has two of each number.
        let changes: [(Change, &str); 9] = unsafe {
            [
                (|it| it.version = [2, 0], "DLPack 2.0"),
                (|it| it.device = [1, 0], "host's memory"),
                (|it| it.device = [10, 0], "kind 10"),
                (|it| it.device = [2, 1], "memory of GPU 1"),
                (|it| it.element = [4, 16, 1, 0], "bfloat16, where float32"),
                (|it| *it.strides = [1, 2], "strides [1, 2]"),
                (|it| *it.shape = [-2, -3], "a negative size"),
                (|it| *it.shape = [1 << 40, 1 << 40], "more elements"),
                (|it| it.byte_offset = 2, "cannot be viewed as `f32`"),
            ]
        };
        for (change, expected) in changes {
            let managed = export(&[2, 3], Some(-1))?;
            // SAFETY: the struct is ours until it is deleted, and no view of it is made.
            unsafe {
                change(managed.cast().as_mut());
                let refusal = message(import::<f32>(stream, managed));
                assert!(refusal.contains(expected), "{refusal}");
                assert_eq!(Arc::strong_count(&buffer), 2);
                Form::Versioned.delete(managed);
            }
        }
        let managed = export(&[1, 6], None)?;
        // SAFETY: as above, and the stride of a side of 1 is never used.
        let mut tensor = unsafe {
            let words = managed.cast::<Words>().as_mut();
            (words.flags, *words.strides) = (1, [77, 1]);
            import::<f32>(stream, managed)?
        };
        assert!(message(tensor.view_mut()).contains("read-only"));
        assert_eq!(tensor.view().len(), 6);
        Ok(())
    });
}
