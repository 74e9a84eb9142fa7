use ::@crate@::saxpy;

fn main() -> fatbin::Result<()> {
    let gpu = fatbin::Gpu::open(0)?;
    let stream = gpu.stream()?;
    let (x, y) = (vec![1.0; 1 << 20], vec![2.0; 1 << 20]);

    // `verify` is an error unless a kernel really ran.
    let (result, report) = gpu.verify(|| saxpy(&stream, 3.0, &x, &y))?;
    println!("3 * 1 + 2 = {}\n{report}", result[0]);
    Ok(())
}
