//! Pitched memory, textures, tensor maps and tied variables, as the driver is told of them.

use crate::{message, on, saxpy};
use fake_driver::{FakeDriver, calls_of, waits_of};
use fatbin::types::{Sampling, Swizzle, TensorMap, Texture, Tiling};
use fatbin::{Buffer, GpuModel, Pitched, Result, Shape, Stream, View, ViewMut};
use runtime_suite::kernels::described::{
    CUtensorMapSt, InMemory, Inputs, LookUpLate, Maps, MoveTileLate, OFFSET, Probe, ProbeData,
    SampleLate,
};

fn count(function: &str, work: impl FnOnce() -> Result<()>) -> usize {
    let calls = calls_of(|| work().unwrap());
    calls.iter().filter(|it| it.starts_with(function)).count()
}

#[test]
fn an_image_takes_one_copy_and_one_wait() {
    on(FakeDriver::new(), |gpu, stream| {
        let (pixels, mut back) = (Vec::from_iter(0..5 * 1080), vec![0; 2 * 1080]);
        let (frame, mut image) = (
            Pitched::new(&pixels[..], (4, 1080), 5)?,
            stream.zeros_pitched((2, 1080))?,
        );
        let part = frame.crop(1..3, ..)?;
        let calls = calls_of(|| stream.upload_pitched(part, &mut image).unwrap());
        let work = calls.iter().filter(|it| *it != "cuCtxGetCurrent");
        assert_eq!(
            Vec::from_iter(work),
            ["cuMemcpy3DAsync_v2", "cuStreamSynchronize"]
        );
        stream.download_pitched(&image, Pitched::new(&mut back[..], (2, 1080), 2)?)?;
        assert_eq!(
            back,
            Vec::from_iter((0..1080).flat_map(|y| [5 * y + 1, 5 * y + 2]))
        );

        assert!(
            message(stream.upload_pitched(frame, &mut image))
                .contains("4 x 1080 x 1 elements into 2 x")
        );
        assert!(message(Pitched::new(&pixels[..], (4, 1080), 20)).contains("not in bytes"));
        assert!(message(frame.crop(..5, ..)).contains("0..5"));
        assert!(message(stream.zeros_pitched::<u8>((1, -1))).contains("the height is -1"));
        assert!(
            message(gpu.graph(|it| it.upload_pitched(part, &mut image)))
                .contains("cannot be recorded")
        );
        assert_eq!(
            count("cuMem", || stream
                .fill(image.view_mut().crop(2.., 1080..)?, 1)),
            0
        );
        Ok(())
    });
}

fn sample(stream: &Stream, texture: Texture<'_>, found: &mut Buffer<f32>) -> Result<()> {
    let (probe, found) = (
        Probe {
            texture,
            at: [0.0; 2].into(),
        },
        found.view_mut(),
    );
    stream.launch(SampleLate {
        cycles: 0,
        probe,
        found,
    })
}

#[test]
fn a_texture_lasts_while_a_kernel_or_a_graph_has_it() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("held-textures");
    std::fs::remove_dir_all(&folder).ok();
    std::fs::create_dir_all(&folder).unwrap();
    on(
        FakeDriver::new().variable("FAKE_CUDA_HELD", &folder),
        |gpu, stream| {
            let (image, mut found) = (stream.zeros_pitched::<f32>((8, 8))?, stream.zeros(1)?);
            let texture = |stream| Texture::new(stream, &image, Sampling::default());
            let destroyed =
                |work: &mut dyn FnMut() -> Result<()>| count("cuTexObjectDestroy", work);
            let hold = folder.join(stream.as_raw().addr().to_string());
            std::fs::write(&hold, "").unwrap();
            assert_eq!(
                destroyed(&mut || sample(stream, texture(stream)?, &mut found)),
                0
            );
            std::fs::remove_file(hold).unwrap();
            assert_eq!(destroyed(&mut || stream.synchronize()), 1);

            let mut graph = None;
            let mut record = || {
                let outer = texture(stream)?;
                graph = Some(gpu.graph(|stream| sample(stream, outer, &mut found))?.1);
                stream.synchronize()
            };
            assert_eq!(destroyed(&mut record), 0);
            assert!(
                message(stream.replay(graph.as_mut().unwrap(), &mut found))
                    .contains("was not lent")
            );
            stream.replay(graph.as_mut().unwrap(), (&image, &mut found))?;
            assert_eq!(
                destroyed(&mut || graph
                    .take()
                    .map_or(Ok(()), |_| stream.synchronize())
                    .and(stream.synchronize())),
                1
            );
            Ok(())
        },
    );
}

const TILING: Tiling<3> = Tiling {
    size: [8, 4, 2],
    strides: [1, 8, 32],
    tile: [8, 4, 2],
    swizzle: Swizzle::None,
};

fn move_tile<'a>(both: [TensorMap<'a>; 2]) -> MoveTileLate<'a> {
    let (at, maps) = ([0; 3].into(), Maps { before: 0, both });
    MoveTileLate {
        cycles: 0,
        at,
        maps,
    }
}

#[test]
fn a_tensor_map_has_the_rights_of_its_borrow() {
    on(FakeDriver::new().gpus(&["9.0", "8.6"]), |gpu, stream| {
        let (from, mut to, other) = (
            stream.zeros::<i32>(64)?,
            stream.zeros::<i32>(64)?,
            gpu.stream()?,
        );
        let source = TensorMap::new(stream, &from, TILING)?;
        let mut target = TensorMap::new_mut(stream, &mut to, TILING)?;
        assert!(
            message(other.launch(move_tile([source.view(), target.view()])))
                .contains("is_writable")
        );
        let ((), mut graph) =
            gpu.graph(|it| it.launch(move_tile([source.view(), target.view_mut()])))?;
        other.launch(move_tile([source, target]))?;
        let waits = |buffer| waits_of(|| drop(stream.duplicate::<i32>(buffer).unwrap())).len();
        assert_eq!([&from, &to].map(waits), [0, 1]);
        assert!(message(stream.replay(&mut graph, (&from, &to))).contains("writes 256 bytes"));

        // SAFETY: no kernel runs here.
        let raw = || unsafe { [[0; 16]; 2].map(|it| TensorMap::from_raw(it)) };
        // SAFETY: as above.
        let unvouched =
            gpu.graph(|it| unsafe { it.launch_unchecked(Shape::new(1, 1), move_tile(raw())) });
        assert!(message(unvouched).contains("assume_replayable"));
        let older = fatbin::Gpu::open(1)?.stream()?;
        assert!(message(TensorMap::new(&older, &from, TILING)).contains("this GPU has 8.6"));
        assert!(message(Texture::linear(&older, &from)).contains("memory of GPU 0"));
        Ok(())
    });
}

#[test]
fn contracts_are_tested_on_mock_textures_and_maps() -> Result<()> {
    let (from, mut to) = (
        TensorMap::mock::<i32, 3>(TILING)?,
        TensorMap::mock::<i32, 3>(TILING)?,
    );
    let shape = GpuModel::H100.dry_run(move_tile([from.view(), to.view_mut()]))?;
    assert_eq!(shape, Shape::new(1, 1));
    assert!(
        GpuModel::H100
            .dry_run(move_tile([from.view(), to.view()]))
            .is_err()
    );
    let dry_run = |texture| {
        let (probe, found) = (
            Probe {
                texture,
                at: [0.0; 2].into(),
            },
            ViewMut::mock(1)?,
        );
        GpuModel::H100.dry_run(SampleLate {
            cycles: 0,
            probe,
            found,
        })
    };
    assert!(dry_run(Texture::mock::<u32>((8, 8), Sampling::default())?).is_err());
    dry_run(Texture::mock::<f32>((8, 8), Sampling::default())?).map(drop)
}

/// In memory they are the plain types of C++, and a struct of shared views is `Copy`.
const _: for<'a> fn(
    View<'a, CUtensorMapSt>,
    View<'a, u64>,
    View<'a, ProbeData>,
) -> [InMemory<'a>; 2] = |maps, textures, probes| {
    let inputs = Inputs {
        maps,
        textures,
        probes,
    };
    [InMemory { inputs }; 2]
};

fn with_offset() -> FakeDriver {
    FakeDriver::new().variable("FAKE_CUDA_VARIABLES", "offset=4")
}

fn look_up(stream: &Stream, offset: i32, found: &mut Buffer<i32>) -> Result<()> {
    let (cycles, index, found) = (0, 0, found.view_mut());
    stream.with(&OFFSET, &offset)?.launch(LookUpLate {
        cycles,
        index,
        found,
    })
}

#[test]
fn a_constant_is_copied_when_it_changes_and_only_streams_wait() {
    on(with_offset(), |gpu, stream| {
        let other = &gpu.stream()?;
        let (mut found, mut beside) = (stream.zeros(1)?, other.zeros(1)?);
        let mut copies = |value| count("cuMemcpy", || look_up(stream, value, &mut found));
        assert_eq!([1, 1, 2, 1].map(&mut copies), [1, 0, 1, 1]);
        OFFSET.set(stream, &2)?;
        assert_eq!(copies(1), 1);
        let mut record = |it: &Stream| {
            [7, 7]
                .into_iter()
                .try_for_each(|value| look_up(it, value, &mut beside))
        };
        let mut graph = None;
        assert_eq!(
            count("cuMemcpyDtoD", || gpu
                .graph(&mut record)
                .map(|it| graph = Some(it.1))),
            1
        );
        assert_eq!(copies(1), 0);
        other.replay(graph.as_mut().unwrap(), &mut beside)?;
        assert_eq!(copies(1), 1);

        let calls = calls_of(|| look_up(other, 3, &mut beside).unwrap());
        assert!(
            calls.iter().any(|it| it == "cuStreamWaitEvent"),
            "{calls:?}"
        );
        assert!(
            !calls.iter().any(|it| it.contains("Synchronize")),
            "{calls:?}"
        );
        // The driver reads each value only now.
        (4..200).try_for_each(|value| look_up(stream, value, &mut found))?;
        assert_eq!(OFFSET.get(stream)?, 199);

        let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
        let refusal = message(stream.with(&OFFSET, &1)?.launch(saxpy(&x, &mut y)));
        assert!(refusal.contains("`offset` is a variable of cuda/described.cu"));
        Ok(())
    });
}

#[test]
fn a_variable_keeps_no_stream_of_another_library() {
    on(with_offset(), |gpu, stream| {
        let (theirs, mut found) = (gpu.stream()?, stream.zeros(1)?);
        // SAFETY: the stream outlives the wrapper and the buffer.
        let foreign = unsafe { Stream::from_raw(gpu, theirs.as_raw()) };
        look_up(&foreign, 1, &mut foreign.zeros(1)?)?;
        let waits = waits_of(|| look_up(stream, 2, &mut found).unwrap());
        assert!(
            matches!(waits[..], [only] if only.stream != theirs.as_raw().addr()),
            "{waits:?}"
        );
        Ok(())
    });
}

#[test]
fn another_librarys_capture_takes_no_variable_and_keeps_a_texture() {
    on(
        with_offset().variable("FAKE_CUDA_CAPTURING", "1"),
        |_, stream| {
            let (image, mut found) = (stream.zeros_pitched::<f32>((8, 8))?, stream.zeros(1)?);
            stream.as_raw();
            assert!(
                message(look_up(stream, 1, &mut stream.zeros(1)?))
                    .contains("Record with `Gpu::graph`")
            );
            let texture = Texture::new(stream, &image, Sampling::default())?;
            assert_eq!(
                count("cuTexObjectDestroy", || sample(stream, texture, &mut found)),
                0
            );
            Ok(())
        },
    );
}
