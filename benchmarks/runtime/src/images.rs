//! Pitched uploads and fills, and the making of textures and tensor maps, each beside the driver's own call.

use crate::Result;
use crate::turns::{self, Side, take_turns};
use fatbin::types::{Float4, Sampling, Swizzle, TensorMap, Texture, Tiling};
use fatbin::{DeviceData, Gpu, Pitched, Stream};
use fatbin_sys::{Code, cuda};
use std::time::Instant;

const ROUNDS: usize = 301;

pub fn run(gpu: &Gpu) -> Result<()> {
    let stream = &gpu.stream()?;
    let (pageable, pinned) = (vec![1; 1936 * 1080], gpu.pinned(1936 * 1080)?);
    for (kind, pixels, size) in [
        ("pageable", &pageable[..], (1920, 1080)),
        ("pinned", &pinned[..], (1920, 1080)),
        ("pinned", &pinned[..], (64, 64)),
    ] {
        println!("Upload of {size:?} pixels from {kind} memory (median of {ROUNDS})");
        uploads(stream, pixels, size)?;
    }
    println!("Fill of 256 MiB (median of {ROUNDS})");
    let sides = vec![
        ("f32, one driver call", fill(stream, 1.0_f32)?),
        ("f64", fill(stream, 1.0_f64)?),
        ("Float4", fill(stream, Float4::from([1.0, 2.0, 3.0, 4.0]))?),
    ];
    turns::print(&take_turns(ROUNDS, sides)?, 1);
    println!("Making and dropping (median of {ROUNDS})");
    descriptors(stream)
}

fn timed<'a>(mut work: impl FnMut() -> Result<()> + 'a) -> Side<'a> {
    Box::new(move || {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    })
}

fn uploads(stream: &Stream, pixels: &[u32], size: (usize, usize)) -> Result<()> {
    let from = Pitched::new(pixels, size, 1936)?;
    let (mut ours, theirs) = (
        stream.zeros_pitched(size)?,
        stream.zeros_pitched::<u32>(size)?,
    );
    let (driver, handle) = (fatbin_sys::driver()?, stream.as_raw().cast());
    let copy = cuda::CUDA_MEMCPY3D {
        srcMemoryType: cuda::CU_MEMORYTYPE_HOST,
        srcHost: pixels.as_ptr().cast(),
        srcPitch: 4 * from.pitch(),
        srcHeight: size.1,
        dstMemoryType: cuda::CU_MEMORYTYPE_DEVICE,
        dstDevice: theirs.view().into_inner().address(),
        dstPitch: 4 * theirs.pitch(),
        dstHeight: size.1,
        WidthInBytes: 4 * size.0,
        Height: size.1,
        Depth: 1,
        // SAFETY: it is plain data, whose other fields must be zero.
        ..unsafe { std::mem::zeroed() }
    };
    // SAFETY: both sides have these rows, and the allocation has made the context current.
    let bare = timed(|| unsafe {
        Code::check(driver.cuMemcpy3DAsync_v2(&copy, handle))?;
        Ok(Code::check(driver.cuStreamSynchronize(handle))?)
    });
    let sides = vec![
        ("bare cuMemcpy3DAsync and a wait", bare),
        (
            "fatbin",
            timed(|| Ok(stream.upload_pitched(from, &mut ours)?)),
        ),
    ];
    turns::print(&take_turns(ROUNDS, sides)?, 1);
    Ok(())
}

fn fill<T: DeviceData>(stream: &Stream, value: T) -> Result<Side<'_>> {
    let mut buffer = stream.zeros((256 << 20) / size_of::<T>())?;
    Ok(Box::new(move || {
        Ok(stream.time(|| stream.fill(&mut buffer, value))?.1)
    }))
}

fn descriptors(stream: &Stream) -> Result<()> {
    let image = stream.zeros_pitched::<f32>((1920, 1080))?;
    let tiling = Tiling {
        size: [image.width(), image.height()],
        strides: [1, image.pitch()],
        tile: [32, 32],
        swizzle: Swizzle::None,
    };
    let texture = || Ok(Texture::new(stream, &image, Sampling::default()).map(drop)?);
    let map = || Ok(TensorMap::new(stream, image.view().into_inner(), tiling).map(drop)?);
    let mut sides = vec![("a texture", timed(texture))];
    if stream.gpu().capability().major() >= 9 {
        sides.push(("a tensor map", timed(map)));
    }
    turns::print(&take_turns(ROUNDS, sides)?, 1);
    Ok(())
}
