//! Textures and tensor maps: what they read, and that they order and last as views do.

use crate::futures::Held;
use crate::{LATE, alone, open};
use fatbin::types::{Edge, Int3, Sampling, Short2, Swizzle, TensorMap, Texture, Tiling};
use fatbin::{Buffer, Pitched, Result, Shape, Stream, ViewMut};
use runtime_suite::kernels::described::{Fetch, Maps, MoveTileLate, Probe, SampleLate};

/// Two rows of two, from `first` on.
fn image(stream: &Stream, first: f32) -> Result<Pitched<Buffer<f32>>> {
    let (values, mut image) = (
        [0.0, 1.0, 2.0, 3.0].map(|it| first + it),
        stream.zeros_pitched((2, 2))?,
    );
    stream.upload_pitched(Pitched::new(&values[..], (2, 2), 2)?, &mut image)?;
    Ok(image)
}

fn sample<'a>(texture: Texture<'a>, at: [f32; 2], found: ViewMut<'a, f32>) -> SampleLate<'a> {
    let probe = Probe {
        texture,
        at: at.into(),
    };
    SampleLate {
        cycles: LATE,
        probe,
        found,
    }
}

#[test]
fn each_sampling_gives_what_it_says() -> Result<()> {
    let (_, stream) = open()?;
    let (image, mut found) = (image(&stream, 10.0)?, stream.zeros(1)?);
    for (interpolate, edge, normalized_coordinates, at, expected) in [
        (false, Edge::Clamp, false, [1.2, 0.9], 11.0),
        (false, Edge::Clamp, false, [-5.0, 7.0], 12.0),
        (true, Edge::Clamp, false, [1.0, 1.0], 11.5),
        (false, Edge::Zero, false, [2.5, 0.5], 0.0),
        (false, Edge::Wrap, true, [1.25, 0.75], 12.0),
        (false, Edge::Mirror, true, [1.25, 0.75], 13.0),
    ] {
        let sampling = Sampling {
            interpolate,
            edge,
            normalized_coordinates,
            normalized_values: false,
        };
        stream.launch(sample(
            Texture::new(&stream, &image, sampling)?,
            at,
            found.view_mut(),
        ))?;
        assert_eq!(stream.download(&found)?, [expected], "{sampling:?}");
    }

    let pairs = [[1, 2], [-3, 4]].map(Short2::from);
    let (elements, mut found) = (stream.upload(&pairs)?, stream.zeros(1)?);
    let own = Texture::linear(&stream, &elements)?;
    // SAFETY: the texture outlives the download, and the kernel writes one value.
    unsafe {
        for (index, texture) in [
            (0, own.clone()),
            (1, Texture::from_raw(own.raw_on(&stream)?)),
        ] {
            stream.launch_unchecked(
                Shape::new(1, 1),
                Fetch {
                    texture,
                    index,
                    found: found.view_mut(),
                },
            )?;
            assert_eq!(stream.download(&found)?, [pairs[index as usize]]);
        }
    }
    Ok(())
}

#[test]
fn a_texture_is_ordered_and_outlasts_its_drop_and_nothing_waits() {
    alone(|| {
        let (gpu, stream) = open()?;
        let (other, mut found) = (gpu.stream()?, stream.zeros(200)?);
        let mut images = [image(&stream, 0.0)?, image(&stream, 10.0)?];
        gpu.load::<SampleLate>()?;
        let mut held = Held::on(&other, gpu.pinned(1)?)?;

        for at in 0..200 {
            // An object that was destroyed early would give its place to the next, of the other image.
            let texture = Texture::new(&stream, &images[at % 2], Sampling::default())?;
            other.launch(SampleLate {
                cycles: 0,
                ..sample(texture, [1.5, 0.5], found.slice_mut(at..=at)?)
            })?;
            // This one is destroyed while the other stream is held.
            drop(Texture::new(&stream, &images[0], Sampling::default())?);
            stream.synchronize()?;
        }
        stream.fill(&mut images[0], -1.0)?;
        held.let_go();
        assert_eq!(stream.download(&found)?, [1.0, 11.0].repeat(100));
        Ok(())
    });
}

#[test]
fn a_graph_keeps_a_texture_and_is_lent_its_buffer() -> Result<()> {
    let (gpu, stream) = open()?;
    let (mut first, second, mut found) = (
        image(&stream, 0.0)?,
        image(&stream, 10.0)?,
        stream.zeros(3)?,
    );
    let outer = Texture::new(&stream, &first, Sampling::default())?;
    let ((), mut graph) = gpu.graph(|stream| {
        let inner = || Texture::new(stream, &second, Sampling::default());
        stream.launch(sample(outer, [0.5; 2], found.slice_mut(..1)?))?;
        stream.launch(sample(inner()?, [0.5; 2], found.slice_mut(1..)?))?;
        // SAFETY: the work has a contract.
        unsafe {
            stream.assume_replayable(|| {
                stream.launch(sample(inner()?, [1.5; 2], found.slice_mut(2..)?))
            })
        }
    })?;
    stream.synchronize()?;
    let decoy = image(&stream, 50.0)?;
    let _in_their_places = [(); 4].map(|()| Texture::new(&stream, &decoy, Sampling::default()));
    assert!(stream.replay(&mut graph, (&first, &mut found)).is_err());
    stream.fill(&mut first, 7.0)?;
    stream.replay(&mut graph, (&first, &second, &mut found))?;
    drop(graph);
    assert_eq!(gpu.stream()?.download(&found)?, [7.0, 10.0, 13.0]);
    Ok(())
}

#[test]
fn a_tensor_map_orders_its_loads_and_its_stores() -> Result<()> {
    let (gpu, stream) = open()?;
    let other = gpu.stream()?;
    for swizzle in [Swizzle::None, Swizzle::Bytes32] {
        let mut from = stream.upload(&Vec::from_iter(0..16 * 5 * 3))?;
        let mut to = stream.zeros::<i32>(64)?;
        let tiling = |size, strides| Tiling {
            size,
            strides,
            tile: [8, 4, 2],
            swizzle,
        };
        let source = TensorMap::new(&stream, &from, tiling([16, 5, 3], [1, 16, 80]))?;
        // Its outer axes lie in the other order.
        let mut target = TensorMap::new_mut(&stream, &mut to, tiling([8, 4, 2], [1, 16, 8]))?;
        let maps = Maps {
            before: 1,
            both: [source.view(), target.view_mut()],
        };
        other.launch(MoveTileLate {
            cycles: LATE,
            at: Int3::from([4, 2, 1]),
            maps,
        })?;
        stream.fill(&mut from, -1)?;
        let value = |at| match (at % 8, at / 16, at / 8 % 2) {
            (_, 3, _) => 0,
            (x, y, z) => 4 + x + (2 + y) * 16 + (1 + z) * 80,
        };
        assert_eq!(stream.download(&to)?, Vec::from_iter((0..64).map(value)));
    }
    Ok(())
}
