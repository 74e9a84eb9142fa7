//! The loop of editing a kernel and building, for one target.

use crate::{
    Result,
    package::{Contender, Package, benchmark_folder},
    toolkit::CountingToolkit,
};
use std::path::PathBuf;

const REPEATS: usize = 7;

/// Kernels and functions of quantized.cu. The first five are kernels, from trivial to the heaviest.
const EDITED: [&str; 7] = [
    "void quantize_q8_1(",
    "void dequantize_mul_mat_vec_q2_k(",
    "void dequantize_mul_mat_vec_q4_k(",
    "void mul_mat_vec_q4_K_q8_1_cuda4(",
    " mul_mat_q6_K(",
    "void dequantize_block_q2_K(",
    "float vec_dot_q4_0_q8_1(",
];

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The whole `cargo build`, beside the two things that it cannot do without.
pub fn small(folder: PathBuf, toolkit: &CountingToolkit) -> Result<()> {
    let source = benchmark_folder().join("small.cu");
    let files = [("small.cu".to_owned(), source)];
    let mut package = Package::create(folder, Contender::Fatbin, &files, toolkit)?;
    package.targets = "90";
    package.use_bindings("")?;
    package.measure(&["build"])?;
    let (mut edited, mut nvcc, mut rust, mut cicc) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for round in 0..REPEATS {
        package.edit("small.cu", |text| {
            text.replace("= factor", "= factor * factor")
        })?;
        let measure = package.measure(&["build"])?;
        edited.push(measure.cargo_seconds);
        cicc = cicc.max(measure.runs.cicc);
        nvcc.push(package.nvcc_seconds("small.cu")?);
        package.use_bindings(&format!("pub const ROUND: usize = {round};"))?;
        rust.push(package.measure(&["build"])?.cargo_seconds);
    }
    let [edited, nvcc, rust] = [edited, nvcc, rust].map(median);
    println!(
        "\na body edited in a small file: cargo build {edited:.2} s, {cicc} cicc; nvcc -cubin \
         {nvcc:.2} s and a Rust-only rebuild {rust:.2} s; {:.2}x their sum",
        edited / (nvcc + rust)
    );
    Ok(())
}

/// The build script's time with `FATBIN_INCREMENTAL=1`, beside one plain nvcc.
pub fn large(folder: PathBuf, toolkit: &CountingToolkit) -> Result<()> {
    let name = "quantized.cu";
    let files = [(name.to_owned(), candle_source::folder().join(name))];
    let mut package = Package::create(folder, Contender::Fatbin, &files, toolkit)?;
    package.targets = "90";
    package.variables.push(("FATBIN_INCREMENTAL", "1".into()));
    let plain = package.nvcc_seconds(name)?;
    println!("\n{name} with FATBIN_INCREMENTAL=1; nvcc -cubin takes {plain:.1} s");
    let row = |case: &str| -> Result<()> {
        let measure = package.measure(&["build"])?;
        let seconds = measure.seconds.ok_or("the build script did not run")?;
        println!(
            "  {case:<36}{seconds:>6.2} s  {:>3} cicc  {:>5.1} s of CPU  {:.1}x faster",
            measure.runs.cicc,
            measure.cpu_seconds,
            plain / seconds
        );
        Ok(())
    };
    row("cold")?;
    for function in EDITED {
        package.edit(name, |mut text| {
            let start = text.find(function).expect("the file has this function");
            let body = start + text[start..].find('{').expect("it has a body");
            text.insert_str(body + 1, "\n__nanosleep(1);");
            text
        })?;
        row(function.trim_end_matches('('))?;
    }
    Ok(())
}
