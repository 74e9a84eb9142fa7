//! Times copies between the host and a GPU, and within the GPU.

use fatbin::{Gpu, Result, Stream};
use serde::Serialize;

/// Large enough to hide the cost of a call, and to overflow any L2 cache.
const MOST_BYTES: usize = 512 << 20;
const ROUNDS: usize = 5;

/// Bytes a second: the median of several copies.
#[derive(Serialize)]
pub struct Bandwidth {
    pub copy_bytes: usize,
    pub host_to_device_pinned: f64,
    pub host_to_device_pageable: f64,
    pub device_to_host_pinned: f64,
    pub device_to_host_pageable: f64,
    /// It counts the bytes read and the bytes written, as the theoretical peak does.
    pub device_to_device: f64,
}

pub fn measure(index: usize) -> Result<Bandwidth> {
    let gpu = Gpu::open(index)?;
    let stream = gpu.stream()?;
    // An integrated GPU takes all four buffers from the same memory.
    let bytes = MOST_BYTES.min(gpu.free_memory()? / 8);
    let (mut first, mut second) = (stream.zeros::<u8>(bytes)?, stream.zeros::<u8>(bytes)?);
    let mut pinned = gpu.pinned::<u8>(bytes)?;
    // Not zeros, whose pages would all be one page until they are written.
    let mut pageable = vec![1_u8; bytes];

    let rate = |copy: &mut dyn FnMut() -> Result<()>| Ok(bytes as f64 / seconds(&stream, copy)?);
    Ok(Bandwidth {
        copy_bytes: bytes,
        host_to_device_pinned: rate(&mut || stream.upload_into(&pinned, &mut first))?,
        host_to_device_pageable: rate(&mut || stream.upload_into(&pageable, &mut first))?,
        device_to_host_pinned: rate(&mut || stream.download_into(&first, &mut pinned))?,
        device_to_host_pageable: rate(&mut || stream.download_into(&first, &mut pageable))?,
        device_to_device: 2.0 * rate(&mut || stream.copy(&first, &mut second))?,
    })
}

fn seconds(stream: &Stream, copy: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
    copy()?;
    let times = (0..ROUNDS).map(|_| Ok(stream.time(&mut *copy)?.1));
    let mut times = times.collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[ROUNDS / 2].as_secs_f64())
}
