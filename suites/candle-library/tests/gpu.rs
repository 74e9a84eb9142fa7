use fatbin::{Gpu, Result};
use suite_candle_library::{LIBRARY, launch_mmvq_gguf_quantize_q8_1_f32 as quantize};

#[test]
fn a_launcher_gives_the_cpus_answer() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    // The largest value of each block is 127, so its scale is 1 and nothing is rounded.
    let expected: Vec<i8> = (0..512)
        .map(|i| {
            if i % 32 == 0 {
                127
            } else {
                (i % 200 - 100) as i8
            }
        })
        .collect();
    let x = stream.upload(&Vec::from_iter(expected.iter().copied().map(f32::from)))?;
    let mut blocks = stream.zeros::<u8>(16 * 36)?;
    let ((), report) = gpu.verify(|| {
        stream.call(&LIBRARY, |call| {
            // SAFETY: one row of 512 floats makes 16 blocks.
            unsafe {
                quantize(
                    call.input(&x)?,
                    call.output(&mut blocks)?,
                    512,
                    512,
                    1,
                    call.stream(),
                )
            };
            Ok(())
        })
    })?;
    println!("{report}");
    let blocks = stream.download(&blocks)?;
    let values = blocks
        .chunks(36)
        .flat_map(|block| &block[4..])
        .map(|&byte| byte as i8);
    assert_eq!(Vec::from_iter(values), expected);
    Ok(())
}
