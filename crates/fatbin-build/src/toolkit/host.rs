//! Choosing the C++ compiler that nvcc works with. It preprocesses device code too.

use super::{
    dry_run::{DryRun, no_host_compiler},
    for_target::ForTarget,
    installation::Toolkit,
};
use crate::{
    Result,
    config::{Environment, Platform, Purpose, flags, shell},
    engine::answer,
    error, paths,
};
use std::{
    env,
    ffi::OsString,
    fmt, fs,
    path::{Path, PathBuf},
};

/// The C++ compiler that nvcc uses.
#[derive(Clone, Debug)]
pub struct HostCompiler {
    /// Where it is.
    pub path: PathBuf,
    /// The first line of its version banner.
    pub version: String,
    choice: Choice,
    /// What the variables for the target platform tell it, as flags of nvcc.
    flags: Vec<String>,
    /// The `PATH` that nvcc needs to run it, if the user's will not do.
    pub(crate) search_path: Option<OsString>,
}

#[derive(Clone, Debug)]
enum Choice {
    NvccDefault,
    Flag,
    Variable(String),
    Platform,
    OlderThan(u32),
}

impl HostCompiler {
    /// The arguments that make nvcc use it.
    pub(super) fn arguments(&self) -> Result<Vec<String>> {
        let named = match self.choice {
            Choice::NvccDefault | Choice::Flag => Vec::new(),
            _ => ccbin(&self.path)?,
        };
        Ok([named, self.flags.clone()].concat())
    }
}

impl fmt::Display for HostCompiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {} (", self.version, self.path.display())?;
        match &self.choice {
            Choice::NvccDefault => f.write_str("nvcc's default)"),
            Choice::Flag => f.write_str("set by -ccbin)"),
            Choice::Variable(name) => write!(f, "set by {name})"),
            Choice::Platform => f.write_str("the target platform's compiler)"),
            Choice::OlderThan(gcc) => write!(f, "the default, gcc {gcc}, is too new for nvcc)"),
        }
    }
}

pub(super) fn choose(
    toolkit: &Toolkit,
    environment: &Environment,
    platform: &Platform,
    user_flags: &[String],
    rdc: bool,
) -> Result<(HostCompiler, DryRun)> {
    let for_target = ForTarget::of(environment, platform);
    let (mut choice, named) = preferred(environment, platform, user_flags, for_target.as_ref())?;
    let flags = for_target.map_or(Ok(Vec::new()), |it| it.flags(named.as_deref()))?;
    let flagged = flags::values(user_flags, Purpose::HostCompiler).last();
    let search_path = (named.as_deref().or(flagged.map(Path::new)))
        .filter(|_| platform.is_msvc())
        .and_then(|compiler| leading_to(compiler, environment));
    let environment = &environment.clone().with_path(search_path.as_ref());
    let rehearse = |compiler: Option<&Path>| {
        let named = compiler.map(ccbin).transpose()?.unwrap_or_default();
        DryRun::of(
            toolkit,
            environment,
            &[&named, &flags, user_flags].concat(),
            rdc,
        )
    };
    let mut dry_run = rehearse(named.as_deref())?;

    let overridden = flags::has(user_flags, Purpose::AnyHostCompiler);
    if let Some((found, limit)) = dry_run.gcc_major().zip(newest_gcc(&dry_run))
        && found > limit
        && !overridden
    {
        let older = (6..=limit)
            .rev()
            .find_map(|major| environment.which(format!("g++-{major}")));
        let Some(older) = older.filter(|_| matches!(choice, Choice::NvccDefault)) else {
            let (version, compiler) = (toolkit.version(), dry_run.host_compiler.display());
            return Err(error!(
                HostCompiler,
                "CUDA {version} works with gcc {limit} and older, but the C++ compiler, \
                 {compiler}, is gcc {found}"
            )
            .help(format!(
                "install g++-{limit}; it is found on PATH, or by NVCC_CCBIN"
            ))
            .help(toolkit_for_gcc(found)));
        };
        dry_run = rehearse(Some(&older))?;
        choice = Choice::OlderThan(found);
    }

    let path = dry_run
        .which(&dry_run.host_compiler)
        .unwrap_or(dry_run.host_compiler.clone());
    // cl.exe has no --version, but prints its banner before it complains.
    let banner = answer(environment.command(&path).arg("--version")).unwrap_or_else(|said| said);
    let version = banner.lines().next().unwrap_or_default().to_owned();
    Ok((
        HostCompiler {
            path,
            version,
            choice,
            flags,
            search_path,
        },
        dry_run,
    ))
}

fn preferred(
    environment: &Environment,
    platform: &Platform,
    flags: &[String],
    for_target: Option<&ForTarget>,
) -> Result<(Choice, Option<PathBuf>)> {
    if flags::has(flags, Purpose::HostCompiler) {
        return Ok((Choice::Flag, None));
    }
    for variable in ["NVCC_CCBIN", "CUDAHOSTCXX"] {
        if let Some(compiler) = environment.text(variable) {
            let is_folder = environment.root()?.join(&compiler).is_dir();
            if compiler.contains(' ') && !is_folder && environment.which(&compiler).is_none() {
                return Err(error!(
                    HostCompiler,
                    "{variable} is {compiler:?}, which is not the path of a C++ compiler"
                )
                .help("name one program; a launcher belongs in FATBIN_WRAPPER, and a flag in NVCC_APPEND_FLAGS"));
            }
            return Ok((Choice::Variable(variable.to_owned()), Some(compiler.into())));
        }
    }
    let Some(for_target) = for_target else {
        return Ok((Choice::NvccDefault, None));
    };
    if let Some((variable, compiler)) = for_target.compiler() {
        return Ok((
            Choice::Variable(variable.to_owned()),
            Some(compiler.to_owned()),
        ));
    }
    let compiler = platform
        .cc()
        .try_get_compiler()
        .map_err(|error| no_host_compiler(&error.to_string()))?;
    Ok((Choice::Platform, Some(compiler.path().to_owned())))
}

/// `PATH` with the folder of `compiler` first. Even with `-ccbin`, nvcc runs the cl.exe that is there.
fn leading_to(compiler: &Path, environment: &Environment) -> Option<OsString> {
    let program = environment.which(compiler);
    let folder = program
        .as_deref()
        .and_then(Path::parent)
        .unwrap_or(compiler);
    let rest = env::split_paths(environment.ambient("PATH").unwrap_or_default());
    env::join_paths([folder.to_owned()].into_iter().chain(rest)).ok()
}

fn ccbin(compiler: &Path) -> Result<Vec<String>> {
    // nvcc quotes the compiler's folder, but not its name.
    flags::check_text(&paths::name(compiler), "the name of the C++ compiler")?;
    Ok(vec!["-ccbin".to_owned(), shell::path(compiler)?])
}

fn toolkit_for_gcc(gcc: u32) -> String {
    let release = match gcc {
        ..=14 => "12.9",
        15 => "13.0",
        16 => "13.5",
        _ => return format!("no CUDA release that fatbin knows of works with gcc {gcc}"),
    };
    format!("or use CUDA {release} or later: `cargo fatbin setup {release}`")
}

/// The toolkit states its own limit, as `#if __GNUC__ > 13`.
fn newest_gcc(dry_run: &DryRun) -> Option<u32> {
    let header = dry_run
        .includes
        .iter()
        .find_map(|folder| fs::read(folder.join("crt/host_config.h")).ok())?;
    let header = String::from_utf8_lossy(&header);
    header
        .split_once("#if __GNUC__ > ")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}
