//! Builds the driver-loaded files of candle-kernels with each contender, through the edits of a
//! working day, and prints ratios. It needs Linux, and an otherwise idle machine.
//!
//! `--quick` takes three small files. Names of contenders or of [`STUDIES`] choose what runs.

mod edits;
mod package;
mod prebuilt;
mod templates;
mod toolkit;

use package::{Contender, Measure, Package};
use std::{env, fs, path::PathBuf, thread};
use toolkit::CountingToolkit;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const QUICK: [&str; 3] = ["affine.cu", "binary.cu", "ternary.cu"];
const CONTENDERS: [Contender; 6] = [
    Contender::Nvcc,
    Contender::FatbinImages,
    Contender::Fatbin,
    Contender::Cc,
    Contender::BindgenCuda,
    Contender::Cudaforge,
];
const STUDIES: [&str; 7] = [
    "small-edit",
    "large-edit",
    "gemm",
    "cute",
    "flash",
    "prebuilt",
    "scale",
];
const NEW_KERNEL: &str = "\nextern \"C\" __global__ void added(int* x) { *x = 1; }\n";

fn main() -> Result<()> {
    let (options, chosen): (Vec<_>, Vec<_>) =
        env::args().skip(1).partition(|it| it.starts_with("--"));
    let known =
        |name: &String| STUDIES.contains(&&**name) || CONTENDERS.iter().any(|it| it.name() == name);
    if let Some(odd) = options
        .iter()
        .find(|it| *it != "--quick")
        .or(chosen.iter().find(|it| !known(it)))
    {
        return Err(format!(
            "{odd}? give --quick, or any of {STUDIES:?} and {:?}",
            CONTENDERS.map(Contender::name)
        )
        .into());
    }
    let runs = |name: &str| chosen.is_empty() || chosen.iter().any(|it| it == name);
    let folder = tempfile::tempdir()?;
    let toolkit = CountingToolkit::create(&folder.path().join("toolkit"))?;
    let quick = !options.is_empty();
    let files = files(quick)?;
    let sources = files
        .iter()
        .filter(|(name, _)| name.ends_with(".cu"))
        .count();
    println!(
        "{sources} files, targets 80 and 90, {}, {} cores",
        toolkit.description,
        thread::available_parallelism()?
    );

    let (mut plain, mut dependencies) = (None, Vec::new());
    for contender in CONTENDERS.into_iter().filter(|it| runs(it.name())) {
        println!("\n{}: {}", contender.name(), contender.makes());
        let mut package = Package::create(
            folder.path().join(contender.name()),
            contender,
            &files,
            &toolkit,
        )?;
        if !matches!(contender, Contender::Nvcc | Contender::FatbinImages) {
            dependencies.push((contender, package.dependency_seconds()?));
        }
        let cold = match package.measure(&["build"]) {
            Ok(cold) => cold,
            // cc also compiles each file for the host, which these were not written for.
            Err(error) if contender == Contender::Cc => {
                let said = error.to_string();
                let first = said
                    .lines()
                    .find(|line| line.contains("): error:"))
                    .ok_or(said.clone())?;
                println!(
                    "  it cannot build these files: {}",
                    first.split_once("0: ").map_or(first, |it| it.1)
                );
                toolkit.take_runs()?;
                continue;
            }
            Err(error) => return Err(error),
        };
        plain = plain.or(cold.seconds.filter(|_| contender == Contender::Nvcc));
        row(
            "cold",
            cold,
            plain.zip(cold.seconds).map(|(plain, own)| {
                format!(
                    "{:.2}x plain nvcc; {:.1} s of CPU",
                    own / plain,
                    cold.cpu_seconds
                )
            }),
        );
        if !matches!(contender, Contender::Nvcc | Contender::FatbinImages) {
            rebuilds(&mut package, cold)?;
        }
    }
    if let Some(&(_, theirs)) = dependencies
        .iter()
        .find(|(it, _)| *it == Contender::Cudaforge)
    {
        println!("\ncompiling the build dependency, CPU time");
        for (contender, seconds) in dependencies {
            println!(
                "  {:<28}{seconds:>8.1} s  {:.2}x cudaforge",
                contender.name(),
                seconds / theirs
            );
        }
    }
    let place = |study: &str| folder.path().join(study);
    if runs("small-edit") {
        edits::small(place("small-edit"), &toolkit)?;
    }
    // These take minutes whatever the size of the other files.
    let runs_long = |name: &str| runs(name) && !(quick && chosen.is_empty());
    if runs_long("large-edit") {
        edits::large(place("large-edit"), &toolkit)?;
    }
    for study in templates::STUDIES.iter().filter(|it| runs_long(it.name)) {
        study.run(&place(study.name), &toolkit)?;
    }
    if runs("prebuilt") {
        prebuilt::run(place("prebuilt"), &files, &toolkit)?;
    }
    if runs("scale") {
        let files = if quick { eleven_small(files) } else { files };
        scale(&folder.path().join("scale"), &files, &toolkit)?;
    }
    Ok(())
}

fn files(quick: bool) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(candle_source::folder())? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // mmvq_gguf.cu has host launchers, and is not loaded through the driver.
        let source = if quick {
            QUICK.contains(&&*name)
        } else {
            name.ends_with(".cu") && name != "mmvq_gguf.cu"
        };
        if source || name.ends_with(".cuh") {
            files.push((name, entry.path()));
        }
    }
    Ok(files)
}

/// The headers, and copies of one small source: in those, our own share of the time is greatest.
fn eleven_small(files: Vec<(String, PathBuf)>) -> Vec<(String, PathBuf)> {
    let (sources, mut files): (Vec<_>, Vec<_>) = files
        .into_iter()
        .partition(|(name, _)| name.ends_with(".cu"));
    let small = sources
        .iter()
        .filter(|(name, _)| name == "ternary.cu")
        .cycle()
        .take(11);
    files.extend(
        small
            .enumerate()
            .map(|(index, (_, path))| (format!("ternary{index}.cu"), path.clone())),
    );
    files
}

fn row(case: &str, measure: Measure, remark: Option<String>) {
    let Some(seconds) = measure.seconds else {
        return println!("  {case:<28}  the build script did not run");
    };
    let (runs, remark) = (measure.runs, remark.unwrap_or_default());
    println!(
        "  {case:<28}{seconds:>8.2} s  {:>3} cicc {:>3} ptxas  {remark}",
        runs.cicc, runs.ptxas
    );
}

fn rebuilds(package: &mut Package<'_>, cold: Measure) -> Result<()> {
    let case =
        |package: &Package<'_>, name: &str, arguments: &[&str], changes_code: bool| -> Result<()> {
            let measure = package.measure(arguments)?;
            let remark = match changes_code && measure.runs.cicc == 0 {
                true => Some("STALE: the code changed, and nothing was compiled".to_owned()),
                false => cold
                    .seconds
                    .zip(measure.seconds)
                    .map(|(cold, now)| format!("{:.1}x faster than cold", cold / now)),
            };
            row(name, measure, remark);
            Ok(())
        };
    case(package, "nothing changed", &["build"], false)?;
    package.cargo(&["clean", "-p", "contender"])?;
    case(package, "after cargo clean", &["build"], false)?;
    case(package, "another profile", &["build", "--release"], false)?;
    package.edit("compatibility.cuh", |text| format!("// A comment.\n{text}"))?;
    case(package, "comment in a common header", &["build"], false)?;
    package.edit("affine.cu", |text| text + NEW_KERNEL)?;
    case(package, "one file edited", &["build"], true)?;
    package.edit("binary_op_macros.cuh", |text| text + NEW_KERNEL)?;
    case(package, "one file's header edited", &["build"], true)?;
    if !package.contender.takes_several_targets() {
        println!(
            "  {:<28}  it cannot build a second target",
            "one target added"
        );
        return Ok(());
    }
    package.targets = "80,86,90";
    case(package, "one target added", &["build"], true)
}

/// Ten copies of each file, under other names, beside one.
fn scale(
    folder: &std::path::Path,
    files: &[(String, PathBuf)],
    toolkit: &CountingToolkit,
) -> Result<()> {
    println!("\nfatbin with 10x the files");
    let mut results = Vec::new();
    for copies in [1, 10] {
        let copied = files.iter().flat_map(|(name, original)| {
            let names = (0..copies).map(move |copy| name.replace(".cu", &format!("_{copy}.cu")));
            let names = if name.ends_with(".cu") {
                names.collect()
            } else {
                vec![name.clone()]
            };
            names.into_iter().map(|name| (name, original.clone()))
        });
        let package = Package::create(
            folder.join(copies.to_string()),
            Contender::Fatbin,
            &Vec::from_iter(copied),
            toolkit,
        )?;
        let cold = package.measure(&["build"])?;
        package.cargo(&["clean", "-p", "contender"])?;
        results.push([cold, package.measure(&["build"])?]);
    }
    for (index, case) in ["cold", "after cargo clean"].into_iter().enumerate() {
        let (one, ten) = (results[0][index], results[1][index]);
        let (time, memory) = (
            ten.seconds.unwrap_or(0.0) / one.seconds.unwrap_or(0.0),
            ten.mebibytes / one.mebibytes,
        );
        row(
            case,
            ten,
            Some(format!(
                "{time:.1}x the time, {memory:.1}x the script's memory ({:.0} MiB)",
                ten.mebibytes
            )),
        );
    }
    Ok(())
}
