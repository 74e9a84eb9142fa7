//! What to do about a header or a library that the toolkit lacks.

use fatbin_sys::Component;

/// What gcc, clang, cl.exe and nvcc's front end write around the name of a header that they miss.
const COMPLAINTS: [[&str; 2]; 4] = [
    ["error: ", ": No such file or directory"],
    ["error: '", "' file not found"],
    ["Cannot open include file: '", "'"],
    ["cannot open source file \"", "\""],
];

/// The next step, if a compiler `said` that it misses one of NVIDIA's headers.
pub(crate) fn advice_on_header(said: &str) -> Option<String> {
    let mut missed = said.lines().flat_map(|line| {
        let between = |[before, after]: [&str; 2]| line.split_once(before)?.1.split_once(after);
        COMPLAINTS.into_iter().filter_map(between)
    });
    missed.find_map(|(header, _)| {
        if header.starts_with("nvToolsExt") {
            let install = how_to_add(Component::with_header("nvtx3/")?);
            return Some(format!(
                "include <nvtx3/{header}>, which needs no library. {install}"
            ));
        }
        Component::with_header(header).map(how_to_add)
    })
}

/// The next step for a library that was not found, if it is NVIDIA's.
pub(super) fn advice_on_library(name: &str) -> Option<String> {
    let Some(shared) = name.strip_suffix("_static") else {
        return Component::with_library(name).map(how_to_add);
    };
    let install = how_to_add(Component::with_library(shared)?);
    Some(format!(
        "NVIDIA's own installer has the static one; or link {shared:?}. {install}"
    ))
}

fn how_to_add(Component { name, .. }: Component) -> String {
    format!("`cargo fatbin setup --with {name}` installs it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_complaint_leads_to_the_command() {
        for (said, name) in [
            (
                "k.cu:1:10: fatal error: cublas_v2.h: No such file or directory",
                "cublas",
            ),
            (
                "api.h:1:10: fatal error: 'curand_kernel.h' file not found",
                "curand",
            ),
            (
                "k.cu(1): fatal error C1083: Cannot open include file: 'nvtx3/nvtx3.hpp': No such file or directory",
                "nvtx",
            ),
            (
                "k.cu(1): catastrophic error: cannot open source file \"cufft.h\"",
                "cufft",
            ),
            (
                "k.cu:1:10: fatal error: nvToolsExt.h: No such file or directory",
                "nvtx",
            ),
        ] {
            let advice = advice_on_header(said).unwrap();
            assert!(
                advice.contains(&format!("setup --with {name}`")),
                "{advice}"
            );
        }
        let own = "k.cu:1:10: fatal error: cublas_utils.h: No such file or directory";
        assert_eq!(advice_on_header(own), None);
    }
}
