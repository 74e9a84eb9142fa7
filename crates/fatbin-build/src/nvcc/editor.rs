//! A build's settings as a compilation database, for editors that read CUDA with clang.

use super::context::Context;
use crate::{
    Result,
    config::{Language, Source, flags},
    lean::Gather,
    plan::Images,
};
use fatbin_arch::{Arch, CudaVersion, Suffix};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    path::{Path, PathBuf},
};

/// The GPUs that clang has known since its release 16. It refuses to parse for any other.
const KNOWN_TO_CLANG: [u32; 8] = [90, 89, 86, 80, 75, 70, 60, 50];

/// The JSON, with an entry for each source and for each of the `headers` that a source has read.
pub(crate) fn database(
    context: &Context<'_>,
    toolkit: CudaVersion,
    sources: &[(Source, Images)],
    headers: &BTreeMap<String, Vec<String>>,
) -> Result<String> {
    let full = |path: &Path| context.root.join(path).components().collect::<PathBuf>();
    let mut seen: BTreeSet<_> = sources.iter().map(|it| full(&it.0.path)).gather();
    let (directory, mut entries) = (quoted(&context.root.to_string_lossy()), Vec::new());
    let mut described = BTreeSet::new();
    // A header that several languages read is shown as the first of these sees it.
    for language in [Language::Cuda, Language::Cpp, Language::C] {
        for (source, images) in sources.iter().filter(|it| it.0.language == language) {
            let common = arguments(context, toolkit, source, images)?;
            let common = String::from_iter(common.iter().map(|it| quoted(it) + ", "));
            let mut add = |file: &Path, more: &str| {
                let file = quoted(&file.to_string_lossy());
                entries.push(format!(
                    "{{\"directory\": {directory}, \"file\": {file}, \"arguments\": [{common}{more}{file}]}}"
                ));
            };
            let forced = context.settings.headers.iter();
            let forced = forced.filter(|_| language != Language::C);
            let forced =
                forced.map(|it| format!("\"-include\", {}, ", quoted(&it.to_string_lossy())));
            // A file with variants is shown as the first.
            if described.insert(&source.path) {
                add(&full(&source.path), &String::from_iter(forced));
            }
            let read = headers.get(&source.variant.of(&source.path.to_string_lossy()));
            for header in read.into_iter().flatten().map(|it| full(it.as_ref())) {
                if seen.insert(header.clone()) {
                    add(&header, "\"-Wno-pragma-once-outside-header\", ");
                }
            }
        }
    }
    Ok(format!("[\n{}\n]\n", entries.join(",\n")))
}

fn arguments(
    context: &Context<'_>,
    toolkit: CudaVersion,
    source: &Source,
    images: &Images,
) -> Result<Vec<String>> {
    let (options, toolchain) = (&source.options, &context.toolchain);
    let flags = context.flags(options)?;
    let start: &[_] = match source.language {
        Language::C => &["clang", "-xc"],
        Language::Cpp => &["clang++", "-xc++", "-std=c++17"],
        _ => &["clang++", "-xcuda", "-std=c++17"],
    };
    let mut arguments = Vec::from_iter(start.iter().map(|&it| it.to_owned()));
    if let (Language::Cuda, Some(newest)) = (source.language, images.archs().pop_last()) {
        arguments.push(format!("--cuda-path={}", toolchain.top.display()));
        arguments.push(format!("-D__CUDA_ARCH_LIST__={}", images.arch_list()));
        arguments.extend(for_the_device(
            newest,
            toolkit,
            context.settings.rdc,
            &flags,
        ));
    }

    let folders = context.includes.iter().chain(&options.includes);
    let folders = folders.map(|it| it.display().to_string());
    let folders = folders.chain(flags::include_folders(&flags));
    let mut seen = BTreeSet::new();
    let folders = folders.chain(context.search.iter().cloned());
    arguments.extend(
        folders
            .filter(|it| seen.insert(it.clone()))
            .map(|it| format!("-I{it}")),
    );
    for folder in &toolchain.includes {
        arguments.extend(["-isystem".to_owned(), folder.display().to_string()]);
    }
    let is_for_cpp = |it: &String| source.language == Language::C && it.starts_with("-std=c++");
    arguments.extend(
        flags::for_clang(&flags)
            .into_iter()
            .filter(|it| !is_for_cpp(it)),
    );
    for (name, value) in &options.defines {
        arguments.push(format!("-D{name}={}", value.as_deref().unwrap_or("1")));
    }
    Ok(arguments)
}

/// Makes clang see the text as nvcc's pass for `target` does.
fn for_the_device(target: Arch, toolkit: CudaVersion, rdc: bool, flags: &[String]) -> Vec<String> {
    let number = target.capability().number();
    let known = KNOWN_TO_CLANG.into_iter().find(|&it| it <= number);
    let CudaVersion { major, minor } = toolkit;
    // Toolkits keep libdevice in many places. Without it, clang must be told how `<<<>>>` launches,
    // by a release that it knows.
    let mut text = format!(
        "--cuda-device-only --cuda-gpu-arch=sm_{} -nocudalib -Xclang -target-sdk-version=12.0 \
         --no-cuda-version-check -Wno-unknown-cuda-version -U__CUDA_ARCH__ -D__CUDA_ARCH__={number}0 \
         -D__CUDACC_VER_MAJOR__={major} -D__CUDACC_VER_MINOR__={minor} -D_CG_CLUSTER_INTRINSICS_AVAILABLE",
        known.unwrap_or(number),
    );
    if !target.is_plain() {
        let _ = write!(text, " -D__CUDA_ARCH_FAMILY_SPECIFIC__={number}0");
    }
    if target.suffix() == Suffix::Specific {
        let _ = write!(
            text,
            " -D__CUDA_ARCH_SPECIFIC__={number}0 -D__CUDA_ARCH_FEAT_SM{number}_ALL"
        );
    }
    if rdc {
        text += " -fgpu-rdc -D__CUDACC_RDC__";
    }
    if flags.iter().any(|it| it.ends_with("-extended-lambda")) {
        text += " -D__CUDACC_EXTENDED_LAMBDA__";
    }
    text.split(' ').map(str::to_owned).collect()
}

/// A string of JSON.
fn quoted(text: &str) -> String {
    let mut json = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => json.extend(['\\', character]),
            ..' ' => drop(write!(json, "\\u{:04x}", character as u32)),
            _ => json.push(character),
        }
    }
    json + "\""
}
