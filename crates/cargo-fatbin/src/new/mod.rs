//! `cargo fatbin new`: a project with one kernel, its contract and its tests.

mod origin;

use crate::failure::{Context, Exit, Result};
use crate::output::{status, warn};
use origin::Origin;
use std::{fs, path::Path, path::PathBuf};

/// Each file, and its text. `cargo package` would leave out a Cargo.toml and hidden files, so
/// those are stored under other names.
const TEMPLATE: [(&str, &str); 9] = [
    ("Cargo.toml", include_str!("../../template/Cargo.toml.in")),
    (".gitignore", "/target/\n/compile_commands.json\n/.cache/\n"),
    (
        ".cargo/config.toml",
        include_str!("../../template/config.toml"),
    ),
    ("README.md", include_str!("../../template/README.md")),
    ("build.rs", include_str!("../../template/build.rs")),
    (
        "cuda/saxpy.cu",
        include_str!("../../template/cuda/saxpy.cu"),
    ),
    ("src/lib.rs", include_str!("../../template/src/lib.rs")),
    ("src/main.rs", include_str!("../../template/src/main.rs")),
    (
        "tests/saxpy.rs",
        include_str!("../../template/tests/saxpy.rs"),
    ),
];

/// Names that Rust, cargo or the project's own code has taken.
const RESERVED: &str = "abstract alloc as async await become box break build const continue core \
    crate deps do dyn else enum examples extern false final fn for gen if impl in incremental let \
    loop macro match mod move mut override priv proc_macro pub ref return self Self static std \
    struct super test trait true try type typeof unsafe unsized use virtual where while yield \
    fatbin fatbin_arch fatbin_build fatbin_sys";

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The folder to create; its last part names the package
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// Depend on the fatbin checkout in this folder [default: where this tool came from]
    #[arg(long, value_name = "FOLDER", conflicts_with = "git")]
    path: Option<PathBuf>,
    /// Depend on the fatbin repository at this address
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// With --git: the commit or tag to use
    #[arg(long, requires = "git")]
    rev: Option<String>,
}

pub fn run(args: &Args) -> Result {
    let folder = &args.folder;
    if folder.symlink_metadata().is_ok() {
        return Err(Exit::Usage.because(format!(
            "{} already exists\nhelp: choose another name; nothing was changed",
            folder.display()
        )));
    }
    let name = package_name(folder)?;
    let origin = match (&args.path, args.git.clone()) {
        (Some(path), _) => Origin::in_folder(path)?,
        (_, Some(url)) => Origin::Git {
            url,
            rev: args.rev.clone(),
        },
        _ => Origin::of_this_tool()?,
    };
    let values = [
        ("name", name.to_owned()),
        ("crate", name.replace('-', "_")),
        ("fatbin", origin.dependency("fatbin")?),
        ("fatbin-build", origin.dependency("fatbin-build")?),
        ("patches", origin.patches()?),
    ];
    write(folder, &values).cannot(format_args!("create {}", folder.display()))?;
    status("Created", format_args!("{name} in {}", folder.display()));
    std::env::set_current_dir(folder).cannot(format_args!("enter {}", folder.display()))?;
    if let Err(failure) = crate::compile_commands::of_template() {
        let cause = failure.message.lines().next().unwrap_or_default();
        warn(format_args!(
            "an editor will not understand cuda/ yet: {cause}\n\
             help: once the project builds, run `cargo fatbin compile-commands` in it"
        ));
    }
    status(
        "Next",
        "go there, and run `cargo fatbin doctor` and `cargo run`",
    );
    Ok(())
}

fn package_name(folder: &Path) -> Result<&str> {
    let name = folder.file_name().unwrap_or_default();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let problem = match name.to_str() {
        Some(name)
            if RESERVED
                .split(' ')
                .any(|word| word == name.replace('-', "_")) =>
        {
            "Rust, cargo or fatbin has taken it"
        }
        Some(name)
            if name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(is_allowed) =>
        {
            return Ok(name);
        }
        _ => "it must start with a letter, and have only ASCII letters, digits, - and _",
    };
    Err(Exit::Usage.because(format!(
        "{name:?} cannot name a package: {problem}\nhelp: try a name like my-kernels"
    )))
}

fn write(folder: &Path, values: &[(&str, String)]) -> std::io::Result<()> {
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    fs::create_dir(folder)?;
    let written = TEMPLATE.iter().try_for_each(|(path, text)| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, fill(text, values))
    });
    // The folder is ours, and half a project would block the next try.
    written.inspect_err(|_| _ = fs::remove_dir_all(folder))
}

/// Replaces each `@key@` in one pass, so that a value is never searched for keys.
fn fill(text: &str, values: &[(&str, String)]) -> String {
    let value = |key: &str| values.iter().find(|(name, _)| *name == key);
    let parts = text
        .split('@')
        .enumerate()
        .map(|(index, part)| match index % 2 {
            0 => part,
            _ => &value(part).expect("the template uses only known keys").1,
        });
    parts.collect()
}
