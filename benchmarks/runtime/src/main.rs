//! Measures the runtime and the reference kernels. It needs a GPU with 6 GiB free, and CUPTI.
//!
//! `cargo run --release -p runtime-benchmark [PART...]`, where the parts are `bandwidth`, `overlap`,
//! `token`, `wake`, `services`, `images` and `launch`, which run by default, and `dynamic`, `requests` and
//! `long-verify`, which take minutes.

mod bandwidth;
mod flat;
mod images;
mod launch;
mod overlap;
mod services;
mod token;
mod turns;
mod wake;

mod kernels {
    fatbin::include_kernels!("kernels");
}

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

fn main() -> Result<()> {
    if cfg!(debug_assertions) {
        return Err("an unoptimised build measures nothing: add --release".into());
    }
    let gpu = fatbin::Gpu::open(0)?;
    println!("{gpu}, driver for CUDA {}", gpu.driver_version());
    let mut parts = Vec::from_iter(std::env::args().skip(1));
    if parts.is_empty() {
        parts = [
            "bandwidth",
            "overlap",
            "token",
            "wake",
            "services",
            "images",
            "launch",
        ]
        .map(String::from)
        .into();
    }
    for part in parts {
        println!();
        match &*part {
            "bandwidth" => bandwidth::run(&gpu),
            "overlap" => overlap::run(&gpu),
            "token" => token::run(&gpu),
            "wake" => wake::run(&gpu),
            "services" => services::run(&gpu),
            "images" => images::run(&gpu),
            "launch" => launch::run(&gpu),
            "dynamic" => flat::dynamic_kernels(&gpu),
            "requests" => flat::requests(&gpu),
            "long-verify" => flat::long_verify(&gpu),
            _ => Err(format!("there is no part called `{part}`").into()),
        }?;
    }
    Ok(())
}
