//! The place where one job runs its tools.

use super::{Context, diagnostics, process};
use crate::{
    Error, ErrorKind, Result, flags,
    paths::{self, Scratch},
    schedule::Grant,
    shell,
};
use std::{
    cell::Cell,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// A fresh folder, so that no earlier output can pass for a tool's own.
pub(crate) struct Workshop<'a> {
    pub context: &'a Context<'a>,
    pub grant: &'a Grant<'a>,
    pub peak_memory: Cell<u64>,
    scratch: Scratch,
    /// The same folder as nvcc is told of it.
    route: PathBuf,
}

impl<'a> Workshop<'a> {
    pub fn new(context: &'a Context<'a>, grant: &'a Grant<'a>) -> Result<Self> {
        let scratch = Scratch::inside(&context.scratch.0)?;
        let route = paths::route(&context.root, &scratch.0);
        Ok(Self {
            context,
            grant,
            peak_memory: Cell::new(0),
            scratch,
            route,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.scratch.0
    }

    /// A file in the folder, as an argument.
    pub fn argument(&self, name: &str) -> Result<String> {
        shell::path(&self.route.join(name))
    }

    /// Writes an input for a tool, and returns it as an argument.
    pub fn provide(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let path = self.folder().join(name);
        fs::write(&path, bytes).map_err(Error::io("write", &path))?;
        self.argument(name)
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = self.context.environment.command(program);
        command.current_dir(&self.context.root);
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, self.folder())));
        command
    }

    pub fn nvcc(&self) -> Command {
        let mut command = self.command(&self.context.toolchain.nvcc);
        command.args(&self.context.toolchain.arguments);
        command
    }

    /// nvcc behind the user's launcher, if there is one.
    pub fn wrapped_nvcc(&self) -> Command {
        let Some(wrapper) = &self.context.wrapper else {
            return self.nvcc();
        };
        // A launcher may start a server that outlives this folder, so it keeps the user's TMPDIR.
        let mut command = self.context.environment.command(wrapper);
        command
            .current_dir(&self.context.root)
            .arg(&self.context.toolchain.nvcc);
        command.args(&self.context.toolchain.arguments);
        command
    }

    /// Runs a tool and returns what it said. `doing` completes "cannot ...".
    pub fn run(&self, command: &mut Command, doing: &str) -> Result<String> {
        let exit = process::run(command, self.folder(), self.grant.cancelled)?;
        self.peak_memory
            .set(self.peak_memory.get().max(exit.peak_memory));
        let prefix = format!("{}{}", self.route.display(), std::path::MAIN_SEPARATOR);
        let said = exit.said.replace(&prefix, "");
        if exit.status.success() {
            Ok(said)
        } else if exit.was_killed() {
            let cause = format!("cannot {doing}: the compiler was killed, probably out of memory");
            Err(Error::new(ErrorKind::OutOfMemory, cause)
                .help("run one compiler at a time with `-j1` or CARGO_BUILD_JOBS=1, or add memory")
                .help("a heavy file takes 3 to 5 GB for each target; splitting it lowers that"))
        } else {
            Err(diagnostics::failure(doing, &exit, &said, self.folder()))
        }
    }

    /// The files with this extension that the tools have left, in name order.
    pub fn left(&self, extension: &str) -> Vec<PathBuf> {
        let mut files = paths::children(self.folder());
        files.retain(|file| file.extension().is_some_and(|it| it == extension));
        files
    }

    /// A tool's product. Its exit status is no proof that there is one.
    pub fn take(&self, name: &Path, doing: &str) -> Result<Vec<u8>> {
        let bytes = fs::read(self.folder().join(name))
            .ok()
            .filter(|bytes| !bytes.is_empty());
        bytes.ok_or_else(|| self.unplanned(doing, &format!("no {} was written", paths::name(name))))
    }

    pub fn unplanned(&self, doing: &str, problem: &str) -> Error {
        let cause = format!(
            "cannot {doing}: the compiler reported success, but its output is not what was \
             planned: {problem}"
        );
        Error::new(ErrorKind::Output, cause).help(match &self.context.wrapper {
            Some(wrapper) => format!(
                "unset FATBIN_WRAPPER: {} may not know this nvcc",
                wrapper.display()
            ),
            None => format!(
                "check the build's flags, {}",
                flags::VARIABLES.join(" and ")
            ),
        })
    }
}
