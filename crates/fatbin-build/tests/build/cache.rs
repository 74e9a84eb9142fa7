//! The cache is shared, private and bounded, and no harm to it harms a build.

use crate::project::*;
use fatbin_build::Cache;
use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    thread,
    time::{Duration, SystemTime},
};

const NONE: [&str; 0] = [];

fn entries(project: &Project) -> Vec<PathBuf> {
    fs::read_dir(project.home.path().join("cache/steps"))
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect()
}

#[test]
fn another_project_and_output_folder_share_it() {
    let files = [(
        "cuda/k.cu",
        "#include <cassert>\n__global__ void k(int* x) { assert(x); atomicAdd(x, 1); }",
    )];
    let (mut first, mut second) = (Project::new(&files), Project::new(&files));
    first.set("FATBIN_ARCHS", "80,90");
    second
        .set("FATBIN_ARCHS", "80,90")
        .set("FATBIN_CACHE", first.home.path().join("cache"));
    second.set("OUT_DIR", second.home.path().join("release/out"));
    let (cold, warm) = (
        first.build().try_compile("kernels").unwrap(),
        second.build().try_compile("kernels").unwrap(),
    );
    assert!(
        warm.steps.iter().all(|step| step.why.is_none()),
        "{:?}",
        warm.steps
    );
    assert_eq!(contents(&cold), contents(&warm));
}

#[test]
fn code_that_tells_its_folder_is_not_shared() {
    let files = [(
        "cuda/k.cu",
        "namespace { __global__ void k() {} }\nvoid* keep() { return (void*)k; }",
    )];
    let (first, mut second) = (Project::new(&files), Project::new(&files));
    second.set("FATBIN_CACHE", first.home.path().join("cache"));
    first.images();
    assert_eq!(compiled(&second.images()), ["k.cu 90"]);
    assert_eq!(compiled(&first.images()), NONE);
}

#[test]
fn damaged_entries_are_rebuilt() {
    let project = Project::with_a_kernel();
    let intact = contents(&project.images());
    let damages: [fn(&mut Vec<u8>); 2] = [
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes.truncate(bytes.len() / 2),
    ];
    for damage in damages {
        for entry in entries(&project) {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        let outcome = project.images();
        assert_eq!(
            (compiled(&outcome), contents(&outcome)),
            (vec!["k.cu 90".to_owned()], intact.clone())
        );
    }
}

#[test]
fn an_unusable_cache_is_passed_over_and_builds_stay_incremental() {
    let mut project = Project::with_a_kernel();
    project.set("FATBIN_CACHE", project.root.join("cuda/k.cu/cache"));
    assert_says(&project.images().warnings[0], &["is not used"]);

    let shared = project.home.path().join("shared");
    fs::create_dir_all(shared.join("steps")).unwrap();
    fs::set_permissions(shared.join("steps"), fs::Permissions::from_mode(0o777)).unwrap();
    assert_says(
        &project.set("FATBIN_CACHE", &shared).images().warnings[0],
        &["other users can write"],
    );
    assert_eq!(fs::read_dir(shared.join("steps")).unwrap().count(), 0);

    let outcome = project.set("FATBIN_CACHE", "off").images();
    assert_eq!((compiled(&outcome), outcome.warnings), (vec![], vec![]));
    project
        .unset("FATBIN_CACHE")
        .unset("XDG_CACHE_HOME")
        .set("HOME", "/proc/read-only");
    assert_eq!(project.images().warnings, NONE);
}

#[test]
fn writes_that_start_to_fail_do_not_fail_the_build() {
    let mut project = Project::with_a_kernel();
    let steps = project.home.path().join("cache/steps");
    let wrapper = project.script(
        "spoil",
        &format!("rm -r {0}; touch {0}; exec \"$@\"", steps.display()),
    );
    assert_eq!(
        images_in(&project.set("FATBIN_WRAPPER", wrapper).images().files[0]).len(),
        2
    );
}

#[test]
fn it_is_private_and_bounded_and_clears_only_its_own() {
    let mut project = Project::with_a_kernel();
    project.images();
    let steps = project.home.path().join("cache/steps");
    assert_eq!(
        steps.metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );

    let (unused, abandoned, foreign) = (
        steps.join("a".repeat(64)),
        steps.join("tmp-killed"),
        steps.join("notes.txt"),
    );
    for file in [&unused, &abandoned, &foreign] {
        fs::write(file, vec![0; 1 << 20]).unwrap();
        fs::File::open(file)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(7200))
            .unwrap();
    }
    project.write("cuda/other.cu", KERNEL);
    project.set("FATBIN_CACHE_MIB", "1").images();
    assert!(!unused.exists() && !abandoned.exists());
    assert_eq!(
        compiled(&project.images()),
        NONE,
        "what was used last stays"
    );

    let cache = Cache::of(&project.environment).unwrap().unwrap();
    assert!((1..=cache.limit_bytes()).contains(&cache.usage().bytes));
    cache.clear().unwrap();
    assert_eq!(entries(&project), [foreign]);
}

#[test]
fn concurrent_builds_agree_while_it_is_being_cleared() {
    let project = &Project::with_a_kernel();
    let cache = Cache::of(&project.environment).unwrap().unwrap();
    let results: Vec<_> = thread::scope(|scope| {
        let build = |name| {
            scope.spawn(move || {
                project
                    .build()
                    .fatbinaries(project.root.join(name), |_| ())
                    .unwrap()
            })
        };
        let builds = ["one", "two", "three"].map(build);
        while !builds.iter().all(|it| it.is_finished()) {
            cache.clear().unwrap();
            thread::sleep(Duration::from_millis(20));
        }
        builds
            .into_iter()
            .map(|it| contents(&it.join().unwrap()))
            .collect()
    });
    assert!(results.iter().all(|it| *it == results[0]));
}

#[test]
fn a_header_saved_during_the_compile_is_neither_shipped_stale_nor_cached_wrongly() {
    let mut project = Project::new(&[
        ("cuda/k.cu", "#include \"h.cuh\"\n__global__ void NAME() {}"),
        ("cuda/h.cuh", "#define NAME older\n"),
    ]);
    let body =
        "[ -e saved ] || { touch saved; echo '#define NAME newer' > cuda/h.cuh; }\nexec \"$@\"";
    let wrapper = project.script("editor", body);
    assert!(holds(
        &project.set("FATBIN_WRAPPER", wrapper).images().files[0],
        "newer"
    ));
    project.write("cuda/h.cuh", "#define NAME older\n");
    assert!(holds(&project.images().files[0], "older"));

    let restless = project.script("restless", "echo \"int x$$;\" >> cuda/h.cuh; exec \"$@\"");
    project
        .set("FATBIN_WRAPPER", restless)
        .write("cuda/h.cuh", "#define NAME third\n");
    assert_says(&project.refusal(&project.build()), &["changed during each"]);
}
