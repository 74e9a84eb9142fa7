//! The place where one job runs its tools.

use super::{context::Context, diagnostics, products, spills};
use crate::{
    Error, Result,
    config::{FLAG_VARIABLES, shell},
    engine::{Digest, Grant, process},
    error,
    paths::{self, Scratch},
    plan::gencode,
};
use fatbin_arch::{Arch, Image};
use std::{
    cell::{Cell, RefCell},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// The room that must be left after a tool has run: more than it frees by removing its temporary
/// files. If it gave no reason for a failure, those may have been large.
const ROOM: usize = 128 << 10;
const ROOM_AFTER_A_MYSTERY: usize = 16 << 20;

/// A fresh folder, so that no earlier output can pass for a tool's own.
pub(crate) struct Workshop<'a> {
    pub context: &'a Context<'a>,
    pub grant: &'a Grant<'a>,
    pub peak_memory: Cell<u64>,
    scratch: Scratch,
    /// The same folder as nvcc is told of it.
    route: PathBuf,
    /// The files in it that no tool wrote.
    provided: RefCell<Vec<PathBuf>>,
}

impl<'a> Workshop<'a> {
    pub fn new(context: &'a Context<'a>, grant: &'a Grant<'a>) -> Result<Self> {
        let scratch = Scratch::inside(&context.scratch.0)?;
        let route = shell::temporary(&paths::route(&context.root, &scratch.0));
        Ok(Self {
            context,
            grant,
            peak_memory: Cell::new(0),
            scratch,
            route,
            provided: RefCell::default(),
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
        self.provided.borrow_mut().push(path);
        self.argument(name)
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = self.in_the_root(program);
        let temporary = shell::temporary(self.folder());
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, &temporary)));
        command
    }

    fn in_the_root(&self, program: &Path) -> Command {
        let mut command = self.context.environment.command(program);
        command.current_dir(&self.context.root);
        let search_path = &self.context.toolchain.host.search_path;
        command.envs(search_path.iter().map(|path| ("PATH", path)));
        command
    }

    pub fn nvcc(&self) -> Command {
        let mut command = self.command(&self.context.toolchain.nvcc);
        command.args(&self.context.toolchain.arguments);
        command
    }

    /// nvcc behind the user's launcher, if there is one.
    pub fn wrapped_nvcc(&self) -> Command {
        // Its own cache would not see an edit to a file of options.
        let is_safe = self.context.toolchain.named.is_empty();
        match self.context.wrapper.as_ref() {
            Some(wrapper) if is_safe && !is_ccache(wrapper) => self.behind(wrapper),
            _ => self.nvcc(),
        }
    }

    /// nvcc behind the user's launcher if that is ccache, which stores one file of a compile and
    /// none that is kept beside it. It knows nothing of nvcc's tools, so it is told our `key`.
    pub fn nvcc_behind_ccache(&self, key: Digest) -> Option<Command> {
        let mut command = self.behind(self.context.wrapper.as_ref().filter(|it| is_ccache(it))?);
        command.env("CCACHE_COMPILERCHECK", format!("string:{key}"));
        Some(command)
    }

    fn behind(&self, wrapper: &Path) -> Command {
        // A launcher may start a server that outlives this folder, so it keeps the user's TMPDIR.
        let mut command = self.in_the_root(wrapper);
        command.arg(&self.context.toolchain.nvcc);
        command.args(&self.context.toolchain.arguments);
        command
    }

    /// Runs a tool and returns what it said, if all that it wrote is whole. `doing` completes "cannot ...".
    pub fn run(&self, command: &mut Command, doing: &str) -> Result<String> {
        // The assembler then only checks the PTX, and refuses to tune what was compiled with -G.
        if command.get_args().any(|it| it == "-ptx") {
            command.env_remove("PTXAS_FLAGS").env_remove("OCG_FLAGS");
        }
        let exit = process::run(command, self.folder(), self.grant.cancelled)?;
        self.peak_memory
            .set(self.peak_memory.get().max(exit.peak_memory));
        let prefix = format!("{}{}", self.route.display(), std::path::MAIN_SEPARATOR);
        let mut said = exit.said.replace(&prefix, "");
        let spills = spills::check(command, &mut said, doing);
        paths::require_room(self.folder(), ROOM, doing)?;
        self.notice_other_tools();
        if exit.status.success() {
            self.check_products(doing).and(spills).map(|()| said)
        } else if diagnostics::was_killed(&exit) {
            Err(error!(
                OutOfMemory,
                "cannot {doing}: the compiler was killed, probably out of memory"
            )
            .help("run one compiler at a time with `-j1` or CARGO_BUILD_JOBS=1, or add memory")
            .help("a heavy file takes 3 to 5 GB for each target; splitting it lowers that"))
        } else {
            if !said.contains("error") {
                paths::require_room(self.folder(), ROOM_AFTER_A_MYSTERY, doing)?;
            }
            Err(diagnostics::failure(doing, &exit, &said, self.folder()))
        }
    }

    /// Every key rests on the compilers and their files of options as they were at the start.
    fn notice_other_tools(&self) {
        let Context {
            toolchain,
            files,
            cache,
            ..
        } = self.context;
        let programs = toolchain.programs.iter().filter_map(|it| it.to_str());
        let mut all = programs.chain(toolchain.named.iter().map(String::as_str));
        if all.any(|path| files.changed(path)) {
            cache.seal();
        }
    }

    /// The files in between count too: a cubin can be whole, and made of half the PTX.
    fn check_products(&self, doing: &str) -> Result<()> {
        for file in paths::children(self.folder()) {
            if let Some(is_whole) = products::test_for(&file)
                && !self.provided.borrow().contains(&file)
                && !is_whole(&paths::read(&file)?)
            {
                paths::require_room(self.folder(), ROOM_AFTER_A_MYSTERY, doing)?;
                let problem = format!("{} is cut off or malformed", paths::name(&file));
                let folder = self.context.scratch.0.parent().unwrap_or(self.folder());
                let next_step =
                    format!("if the disk of {} was full, build again", folder.display());
                return Err(self.unplanned(doing, &problem).help(next_step));
            }
        }
        Ok(())
    }

    /// The files with this extension that the tools have left, in name order.
    pub fn left(&self, extension: &str) -> Vec<PathBuf> {
        let mut files = paths::children(self.folder());
        files.retain(|file| file.extension().is_some_and(|it| it == extension));
        files
    }

    /// A tool's product. Its exit status is no proof that there is one.
    pub fn take(&self, name: impl AsRef<Path>, doing: &str) -> Result<Vec<u8>> {
        let name = name.as_ref();
        let bytes = fs::read(self.folder().join(name))
            .ok()
            .filter(|bytes| !bytes.is_empty());
        bytes.ok_or_else(|| self.unplanned(doing, &format!("no {} was written", paths::name(name))))
    }

    /// Runs nvcc for one `output`, which it returns with what nvcc said.
    pub fn make(&self, mut nvcc: Command, output: &str, doing: &str) -> Result<(Vec<u8>, String)> {
        let said = self.run(nvcc.args(["-o", &self.argument(output)?]), doing)?;
        Ok((self.take(output, doing)?, said))
    }

    /// Turns PTX into a cubin, which it returns with what the assembler said.
    pub fn assemble(
        &self,
        ptx: &[u8],
        arch: Arch,
        flags: &[String],
        doing: &str,
    ) -> Result<(Vec<u8>, String)> {
        let mut command = self.nvcc();
        command
            .args(["-cubin", &gencode(Image::sass(arch))])
            .args(flags);
        command.arg(self.provide("unit.ptx", ptx)?);
        self.make(command, "unit.cubin", doing)
    }

    pub fn unplanned(&self, doing: &str, problem: &str) -> Error {
        error!(
            Output,
            "cannot {doing}: the compiler reported success, but its output is not what was \
             planned: {problem}"
        )
        .help(match &self.context.wrapper {
            Some(wrapper) => format!(
                "unset FATBIN_WRAPPER: {} may not know this nvcc",
                wrapper.display()
            ),
            None => format!("check the build's flags, {}", FLAG_VARIABLES.join(" and ")),
        })
    }
}

fn is_ccache(wrapper: &Path) -> bool {
    wrapper.file_stem().is_some_and(|it| it == "ccache")
}
