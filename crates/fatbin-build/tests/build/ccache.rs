//! With the real ccache, and our own cache off.

use crate::project::*;
use std::{fs, process::Command};

#[test]
fn ccache_has_hits_and_none_is_stale() {
    let mut project = Project::with_a_kernel();
    let plain = contents(&project.images());
    let store = project.home.path().join("ccache");
    project
        .set("FATBIN_CACHE", "off")
        .set("FATBIN_WRAPPER", "ccache")
        .set("CCACHE_DIR", &store);
    let build = |project: &Project| {
        fs::remove_dir_all(project.root.join("target")).unwrap();
        let images = contents(&project.images());
        let mut ccache = Command::new("ccache");
        let counts = succeed(ccache.env("CCACHE_DIR", &store).arg("--print-stats"));
        let hits = counts
            .lines()
            .filter_map(|it| it.split_once("_cache_hit\t"));
        (images, hits.map(|it| it.1.parse::<u32>().unwrap()).sum())
    };
    assert!(build(&project) == (plain.clone(), 0));
    assert!(build(&project) == (plain.clone(), 1));
    // Only nvcc's tools read this, so ccache by itself would give the last result.
    project.set("NVVM_FLAGS", "-O0");
    assert_eq!(build(&project).1, 1);
    project.unset("NVVM_FLAGS");
    project.write("cuda/k.cu", KERNEL.replace("= 1", "= 2"));
    assert!(build(&project).0 != plain);
}
