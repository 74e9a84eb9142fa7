//! The nvcc commands for one source, and what their failures mean.

use super::{
    appendix, context::Context, diagnostics, recipe::Recipe, text::preprocessed::Preprocessed,
    workshop::Workshop,
};
use crate::{
    Error, ErrorKind, Result,
    config::{Language, Purpose, flags},
    lean::Gather,
    paths,
    plan::gencode,
};
use fatbin_arch::{Arch, Image};
use std::{fs, process::Command};

/// How far nvcc takes a source.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    Text,
    /// The one phase that preprocesses for the host and for every target.
    Dependencies,
    Ptx,
    /// The same as ccache takes it: with `-c`, and no files kept in a folder whose name changes.
    PtxAlone,
    Cubin,
    Object,
}

/// A source with all its flags: for the image of one target, or for an object with all of them.
pub(crate) struct Invocation<'a> {
    pub recipe: &'a Recipe,
    /// The image's.
    arch: Option<Arch>,
    /// The recipe's flags, after those of the step.
    pub flags: Vec<String>,
}

impl<'a> Invocation<'a> {
    pub fn image(context: &Context<'_>, recipe: &'a Recipe, arch: Arch) -> Self {
        // Without a seed, a file that defines nothing external gets the process number in its names.
        let seeds = context.toolchain.takes_a_seed && !flags::has(&recipe.flags, Purpose::Seed);
        let mut flags = Vec::from_iter(seeds.then(|| "--frandom-seed=1".to_owned()));
        flags.extend_from_slice(&recipe.flags);
        Self {
            recipe,
            arch: Some(arch),
            flags,
        }
    }

    pub fn object(context: &Context<'_>, recipe: &'a Recipe) -> Self {
        let mut flags = vec![context.host_flag()];
        if !flags::optimise_the_host(&recipe.flags) {
            flags.push("-O3".to_owned());
        }
        if recipe.language == Language::Cuda {
            flags.extend(recipe.images.gencode_flags());
        }
        flags.extend_from_slice(&recipe.flags);
        Self {
            recipe,
            arch: None,
            flags,
        }
    }

    /// Whether the code may tell which lines it came from.
    pub fn records_lines(&self, context: &Context<'_>) -> bool {
        context.toolchain.records_lines
            || flags::record_lines(&[&context.toolchain.arguments[..], &self.flags].concat())
    }

    /// Completes "cannot ...".
    pub fn doing(&self) -> String {
        let Some(arch) = self.arch else {
            return format!("compile {}", self.recipe.name);
        };
        let reason = self
            .recipe
            .images
            .reason(arch)
            .map(|reason| format!(", chosen because {reason}"));
        format!(
            "compile {} for sm_{arch}{}",
            self.recipe.title,
            reason.unwrap_or_default()
        )
    }

    /// Completes `command` to take the source through `phase`, keeping the files in between.
    pub fn run(
        &self,
        workshop: &Workshop<'_>,
        mut command: Command,
        phase: Phase,
    ) -> Result<String> {
        let (flag, output) = match phase {
            Phase::Text => ("-E", "unit.ii"),
            Phase::Dependencies => ("-M", "unit.d"),
            Phase::Ptx | Phase::PtxAlone => ("-ptx", "unit.ptx"),
            Phase::Cubin => ("-cubin", "unit.cubin"),
            Phase::Object => ("-c", "unit.o"),
        };
        let kind = if flag == "-ptx" {
            Image::ptx
        } else {
            Image::sass
        };
        command.arg(flag).args(self.arch.map(kind).map(gencode));
        command.args(&self.flags).args(&self.recipe.text_arguments);
        match phase {
            Phase::PtxAlone => command.arg("-c"),
            _ => command.args(["--keep", "--keep-dir", &workshop.argument("")?]),
        };
        command.args([&self.recipe.input, "-o", &workshop.argument(output)?]);
        workshop.run(&mut command, &self.doing())
    }

    /// The source's full path, if the compiler can be told of it beside a preprocessed text. Private
    /// names record it, so only then does the text give the same code as the source.
    pub fn origin(&self, context: &Context<'_>) -> Option<String> {
        let input = &self.recipe.input;
        let path = paths::resolve(&context.root.join(input)).ok()?;
        let path = path.to_string_lossy().into_owned();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-+".contains(c);
        let is_plain = input.chars().chain(path.chars()).all(is_plain);
        is_plain.then_some(path)
    }

    /// The command that makes `unit.ptx` of preprocessed `text`, as if from a source with this name
    /// and this full path.
    pub fn of_text(
        &self,
        workshop: &Workshop<'_>,
        text: &[u8],
        [name, path]: [&str; 2],
    ) -> Result<Command> {
        let mut command = workshop.nvcc();
        command
            .arg("-ptx")
            .args(self.arch.map(Image::ptx).map(gencode));
        command.args(&self.flags);
        command.arg(format!(
            "-Xcicc=--orig_src_file_name,{name},--orig_src_path_name,{path}"
        ));
        command.args(["--keep", "--keep-dir", &workshop.argument("")?]);
        command.arg(workshop.provide("unit.cup", text)?);
        command.args(["-o", &workshop.argument("unit.ptx")?]);
        Ok(command)
    }

    /// Returns the text, and what the preprocessor said.
    pub fn preprocess(&self, workshop: &Workshop<'_>) -> Result<(Preprocessed, String)> {
        let phase = match (self.arch, self.recipe.language) {
            (None, Language::Cuda) => Phase::Dependencies,
            _ => Phase::Text,
        };
        let said = self.run(workshop, workshop.nvcc(), phase)?;
        let text = self.kept_text(workshop)?;
        // So that what is kept after a compile is the compile's own.
        for file in workshop.left("ii") {
            fs::remove_file(&file).map_err(Error::io("remove", &file))?;
        }
        Ok((text, said))
    }

    pub fn kept_text(&self, workshop: &Workshop<'_>) -> Result<Preprocessed> {
        let passes = workshop
            .left("ii")
            .iter()
            .map(|file| paths::read(file))
            .collect::<Result<Vec<_>>>()?;
        let mut text = Preprocessed::read(passes.concat());
        if workshop.context.platform.is_msvc() {
            // Its markers do not tell an opened file from one that a `#line` names.
            let named = text.files.into_iter();
            let opened = named.filter(|(file, _)| workshop.context.root.join(file).is_file());
            text.files = opened.gather();
        }
        if !text.has_markers || (text.files.is_empty() && self.recipe.language == Language::Cuda) {
            return Err(workshop.unplanned(
                &self.doing(),
                "the preprocessor did not say which headers it read",
            ));
        }
        Ok(text)
    }

    /// Looks for the cause behind a compiler's error.
    pub fn explain(&self, workshop: &Workshop<'_>, error: Error) -> Error {
        if error.kind() != ErrorKind::Compile {
            return error;
        }
        let (context, said) = (workshop.context, error.to_string());
        let read = self
            .kept_text(workshop)
            .map(|text| text.files)
            .unwrap_or_default();
        for file in diagnostics::files(&said).chain(read.keys().map(String::as_str)) {
            if context.root.join(file).is_file()
                && !context.toolchain.provides(file, true)
                && let Err(misread) = context.examine(file)
            {
                return misread;
            }
        }
        if said.contains(&format!("{}(", appendix::CONSTANTS)) {
            return error.help(
                "each name in `Build::constants` must be a constant at the end of the file, for \
                 every target; write it with its namespaces",
            );
        }
        let is_appendix = |file: &str| file != self.recipe.name && file == self.recipe.input;
        if diagnostics::files(&said).any(is_appendix) {
            return error.help(
                "each name in `Build::instantiate` must be one instance of a kernel template in \
                 the file; write it with its namespaces and all its arguments",
            );
        }
        if said.contains("Unresolved extern function")
            || said.contains("requires separate compilation")
        {
            return error.help("calls between files, and launches from the GPU, need `.rdc(true)`");
        }
        let advice = self
            .recipe
            .images
            .advice(&self.recipe.name, self.arch, &said);
        advice.into_iter().fold(error, Error::help)
    }
}
