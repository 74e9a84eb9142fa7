//! Under the real cargo: when the build script runs, and what the user sees.

use crate::project::*;
use std::{fs, path::Path, process::Command, sync::Mutex};

/// The packages share the workspace's output folder, to reuse its compiled dependencies.
pub struct Workspace {
    pub project: Project,
    pub variables: Vec<(&'static str, String)>,
}

pub struct Run {
    pub succeeded: bool,
    pub said: String,
}

impl Workspace {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Project::new(files);
        let top = Path::new(env!("CARGO_MANIFEST_DIR"));
        project.write(
            "Cargo.toml",
            format!("[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n[workspace.dependencies]\nfatbin-build.path = {top:?}\n"),
        );
        project.write(
            "Cargo.lock",
            fs::read(top.join("../../Cargo.lock")).unwrap(),
        );
        let cache = project.home.path().join("cache").display().to_string();
        let variables = vec![
            ("NVCC", TOOLKIT.nvcc().display().to_string()),
            ("FATBIN_CACHE", cache),
            ("FATBIN_ARCHS", "90".into()),
        ];
        Self { project, variables }
    }

    /// `build` continues `Build::new().dir("cuda")`; `manifest` continues `[package]`.
    pub fn package(&self, name: &str, manifest: &str, build: Option<&str>) {
        let needs = build.map_or(
            "",
            |_| "[build-dependencies]\nfatbin-build.workspace = true\n",
        );
        let text = format!("[package]\nname = {name:?}\nedition = \"2021\"\n{manifest}\n{needs}");
        self.project
            .write(&format!("crates/{name}/Cargo.toml"), text);
        if let Some(build) = build {
            let script =
                format!("fn main() {{ fatbin_build::Build::new().dir(\"cuda\"){build}; }}");
            self.project
                .write(&format!("crates/{name}/build.rs"), script);
        }
    }

    pub fn cargo(&self, arguments: &[&str]) -> Run {
        // One at a time, so that no run reports waiting for another's lock.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .current_dir(&self.project.root)
            .args(["--offline", "--color=never"])
            .args(arguments);
        cargo.env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap(),
        );
        let output = cargo.envs(self.variables.iter().cloned()).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Run {
            succeeded: output.status.success(),
            said,
        }
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> String {
        let Run { succeeded, said } = self.cargo(arguments);
        assert!(succeeded, "{said}");
        said
    }
}

#[test]
fn the_script_runs_when_it_must_and_only_then() {
    let main = "fn main() { println!(\"{:?}\", [cfg!(fatbin_target = \"90\"), cfg!(fatbin_target_from = \"86\"), cfg!(fatbin_toolkit_from = \"12.0\")]); }";
    let mut workspace = Workspace::new(&[
        ("crates/watched/src/main.rs", main),
        (
            "crates/watched/cuda/k.cu",
            "#include \"../../../common/h.cuh\"\n__global__ void k(int* x) { *x = VALUE; }",
        ),
        ("common/h.cuh", "#define VALUE 1\n"),
    ]);
    workspace.package("watched", "", Some(".compile(\"kernels\")"));
    workspace.variables.push(("FATBIN_LOG", "1".into()));
    let script_ran = |said: &str| said.contains("build-script-build`");
    assert_says(
        &workspace.succeed(&["run"]),
        &[
            "[true, true, true]",
            "sm_90: FATBIN_ARCHS names it",
            "[sm_90]: built in",
        ],
    );

    // An editor's environment differs from the terminal's in these.
    let path = format!("{}:/editor", env!("PATH"));
    workspace.variables.extend([
        ("PATH", path),
        ("VIRTUAL_ENV", "/editor".into()),
        ("CONDA_PREFIX", "/editor".into()),
    ]);
    workspace
        .project
        .write("crates/watched/src/main.rs", format!("{main}\n"));
    assert!(!script_ran(&workspace.succeed(&["build", "-v"])));

    workspace.project.write("common/h.cuh", "#define VALUE 2\n");
    let said = workspace.succeed(&["build", "-v"]);
    assert!(script_ran(&said));
    assert_says(&said, &["common/h.cuh changed"]);
    workspace
        .project
        .write("crates/watched/cuda/new.cu", KERNEL);
    assert_says(
        &workspace.succeed(&["build"]),
        &["cuda/k.cu [sm_90]: reused", "cuda/new.cu [sm_90]: built"],
    );
    fs::remove_file(workspace.project.root.join("crates/watched/cuda/new.cu")).unwrap();
    assert!(!workspace.succeed(&["build"]).contains("new.cu"));
    workspace.variables.push(("FATBIN_ARCHS", "80".into()));
    assert_says(&workspace.succeed(&["run"]), &["[false, false, true]"]);

    workspace
        .project
        .write("common/h.cuh", "#define VALUE missing\n");
    let Run { succeeded, said } = workspace.cargo(&["build"]);
    assert!(!succeeded && !said.contains("panicked"), "{said}");
    assert_eq!(
        said.matches("/crates/watched/cuda/k.cu:2: error").count(),
        1,
        "{said}"
    );
    let beside_sources = fs::read_dir(workspace.project.root.join("crates/watched/cuda")).unwrap();
    assert_eq!(beside_sources.count(), 1);
}

#[test]
fn the_script_runs_when_a_link_is_turned_or_a_missing_header_appears() {
    let source = "#include <a.h>\n#include <b.h>\n#include \"../../../common/c.h\"\n";
    let mut workspace = Workspace::new(&[
        ("crates/linked/src/lib.rs", ""),
        ("crates/linked/cuda/k.cu", &format!("{source}{KERNEL}")),
        ("crates/linked/1/include/a.h", "// one"),
        ("crates/linked/2/include/a.h", "// two"),
        ("crates/linked/last/b.h", ""),
        ("old/a.h", "// old"),
        ("common/.keep", ""),
        ("versions/1.h", "// one"),
        ("versions/2.h", "// two"),
    ]);
    let flags = r#".flag("-I.,first,current/include,last").compile("kernels")"#;
    workspace.package("linked", "", Some(flags));
    workspace.variables.push(("FATBIN_LOG", "1".into()));
    let project = &workspace.project;
    project.link("crates/linked/current", "1");
    project.link("common/c.h", "../versions/1.h");
    // A walk down from `last` comes to cargo's output.
    project.link(
        "crates/linked/last/output",
        env!("CARGO_TARGET_TMPDIR").trim_end_matches("tmp"),
    );
    let runs = || {
        workspace
            .succeed(&["build", "-v"])
            .contains("build-script-build`")
    };
    assert!(runs() && !runs());

    // Every file that comes into play is older than the last run.
    for (link, target) in [
        ("crates/linked/current", "2"),
        ("common/c.h", "../versions/2.h"),
        ("crates/linked/first", "../../old"),
    ] {
        project.link(link, target);
        assert!(runs(), "{link} was not noticed");
        assert!(!runs(), "after {link}, the script runs every time");
    }
    let [old, new] = ["versions/1.h", "crates/linked/b.h"].map(|it| project.root.join(it));
    fs::rename(old, new).unwrap();
    assert!(runs() && !runs());
}

#[test]
fn a_script_that_went_on_without_a_toolkit_runs_again_after_an_install() {
    let mut workspace = Workspace::new(&[
        ("crates/patient/src/lib.rs", ""),
        ("crates/patient/cuda/k.cu", KERNEL),
    ]);
    // No toolkit is new enough, wherever this machine may have one.
    let fallback = r#".require_toolkit(">=99").try_compile("kernels").unwrap_err()"#;
    workspace.package("patient", "", Some(fallback));
    let data = workspace.project.root.join("data");
    let unset = ["NVCC", "CUDACXX", "CUDA_PATH", "CUDA_HOME"].map(|it| (it, String::new()));
    workspace.variables.extend(unset);
    let home = ("XDG_DATA_HOME", data.display().to_string());
    workspace.variables.push(home);
    let runs = || {
        workspace
            .succeed(&["build", "-v"])
            .contains("build-script-build`")
    };
    assert!(runs() && !runs());
    for release in ["12.9", "13.0"] {
        fs::create_dir_all(data.join("fatbin/toolkits").join(release)).unwrap();
        assert!(runs(), "{release} was not noticed");
        assert!(!runs(), "after {release}, the script runs every time");
    }
}
