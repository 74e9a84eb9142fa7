//! The nvcc commands of a unit, and what their failures mean.

use super::{
    Context, Product, Recipe, Unit, Workshop, diagnostics, preprocessed::Preprocessed,
    records::Answer,
};
use crate::{
    Error, ErrorKind, Result, Step, Work, flags, library::hollow, nvcc::assembler, paths,
    plan::gencode, sources::Language,
};
use fatbin_arch::{Arch, Image};
use std::{fs, path::Path, process::Command};

pub(super) struct Compiled {
    pub answer: Answer,
    pub work: Work,
    /// The files that the host compiler read apart from the text. `None` if there may be some,
    /// and it cannot be asked.
    pub embedded: Option<Vec<String>>,
}

impl Unit<'_> {
    pub(super) fn flags(context: &Context<'_>, recipe: &Recipe, step: Step) -> Vec<String> {
        let owned = |flags: &[&str]| Vec::from_iter(flags.iter().map(|&flag| flag.to_owned()));
        // Without a seed, a file that defines nothing external gets the process number in its names.
        let seeds = context.toolchain.takes_a_seed && !flags::has(&recipe.flags, "frandom-seed");
        let seed = owned(if seeds { &["--frandom-seed=1"] } else { &[] });
        match step {
            Step::Image(_) => [seed, recipe.flags.clone()].concat(),
            _ => {
                let mut all = crate::library::host_flags(context);
                all.extend((!flags::has(&recipe.flags, "O optimize")).then(|| "-O3".to_owned()));
                if recipe.language == Language::Cuda {
                    all.extend(recipe.images.gencode_flags());
                }
                [all, recipe.flags.clone()].concat()
            }
        }
    }

    fn arch(&self) -> Option<Arch> {
        match self.step {
            Step::Image(arch) => Some(arch),
            _ => None,
        }
    }

    fn doing(&self) -> String {
        let Some(arch) = self.arch() else {
            return format!("compile {}", self.recipe.name);
        };
        let reason = self
            .recipe
            .images
            .reason(arch)
            .map(|reason| format!(", chosen because {reason}"));
        format!(
            "compile {} for sm_{arch}{}",
            self.recipe.name,
            reason.unwrap_or_default()
        )
    }

    /// Completes `command` to take the source through `phase`, keeping the files in between.
    fn run(
        &self,
        workshop: &Workshop<'_>,
        mut command: Command,
        phase: &str,
        output: &str,
    ) -> Result<String> {
        let kind = if phase == "-ptx" {
            Image::ptx
        } else {
            Image::sass
        };
        command.arg(phase).args(self.arch().map(kind).map(gencode));
        command.args(&self.flags).args(&self.recipe.text_arguments);
        command.args(["--keep", "--keep-dir", &workshop.argument("")?]);
        command.args([&self.recipe.input, "-o", &workshop.argument(output)?]);
        workshop.run(&mut command, &self.doing())
    }

    /// Returns the text, and what the preprocessor said.
    pub(super) fn preprocess(&self, workshop: &Workshop<'_>) -> Result<(Preprocessed, String)> {
        let said = match (self.step, self.recipe.language) {
            // This is the one phase that preprocesses for the host and for every target.
            (Step::Object, Language::Cuda) => {
                self.run(workshop, workshop.nvcc(), "-M", "unit.d")?
            }
            _ => self.run(workshop, workshop.nvcc(), "-E", "unit.ii")?,
        };
        let text = self.kept_text(workshop)?;
        // So that what is kept after a compile is the compile's own.
        for file in workshop.left("ii") {
            fs::remove_file(&file).map_err(Error::io("remove", &file))?;
        }
        Ok((text, said))
    }

    pub(super) fn kept_text(&self, workshop: &Workshop<'_>) -> Result<Preprocessed> {
        let passes = workshop
            .left("ii")
            .iter()
            .map(|file| paths::read(file))
            .collect::<Result<Vec<_>>>()?;
        let mut text = Preprocessed::read(passes.concat());
        if workshop.context.platform.is_msvc() {
            // Its markers do not tell an opened file from one that a `#line` names.
            text.files
                .retain(|file, _| workshop.context.root.join(file).is_file());
        }
        if !text.has_markers || (text.files.is_empty() && self.recipe.language == Language::Cuda) {
            return Err(workshop.unplanned(
                &self.doing(),
                "the preprocessor did not say which headers it read",
            ));
        }
        Ok(text)
    }

    /// `earlier` is the text that the preprocessor gave a moment ago. With one, this stops at the
    /// PTX to ask the cache. That would cost a first build a few percent, and a wrapper does its
    /// own staging.
    pub(super) fn compile(
        &self,
        workshop: &Workshop<'_>,
        earlier: Option<&Preprocessed>,
    ) -> Result<Compiled> {
        let (cache, doing) = (&workshop.context.cache, self.doing());
        let built = |product, said: &str| {
            let answer = Answer {
                product,
                warnings: diagnostics::messages(said),
            };
            Compiled {
                answer,
                work: Work::Built,
                embedded: Some(Vec::new()),
            }
        };
        let Some(arch) = self.arch() else {
            // A wrapper would neither pass on the assembler's list, nor see an edit to such a file.
            let may_embed = earlier.is_some_and(Preprocessed::may_embed);
            let direct = workshop.context.wrapper.is_none() || may_embed;
            let asks = direct && workshop.context.toolchain.has_gnu_assembler;
            let mut command = if direct {
                workshop.nvcc()
            } else {
                workshop.wrapped_nvcc()
            };
            command.args(asks.then_some(assembler::ASK));
            command.args(
                (workshop.grant.slots > 1).then(|| format!("--threads={}", workshop.grant.slots)),
            );
            let said = self.run(workshop, command, "-c", "unit.o")?;
            let object = workshop.take(Path::new("unit.o"), &doing)?;
            let hollow = hollow::survey(workshop, &doing)?;
            return Ok(Compiled {
                embedded: self.embedded(workshop, earlier)?,
                ..built(Product::new(object, hollow), &said)
            });
        };
        if earlier.is_none() || self.records_lines || workshop.context.wrapper.is_some() {
            let said = self.run(workshop, workshop.wrapped_nvcc(), "-cubin", "unit.cubin")?;
            let (cubin, ptx) = (workshop.take_cubin(&doing)?, self.take_ptx(workshop, arch)?);
            let compiled = built(Product::new(cubin, ptx), &said);
            self.remember_assembly(workshop, &compiled.answer);
            return Ok(compiled);
        }

        let said = self.run(workshop, workshop.nvcc(), "-ptx", "unit.ptx")?;
        let ptx = self.take_ptx(workshop, arch)?;
        let mut warnings = diagnostics::messages(&said);
        warnings.retain(|warning| !is_from_assembler(warning));
        let (mut answer, work) = match Answer::load(cache, self.ptx_key(&ptx)) {
            Some(answer) => (answer, Work::SamePtx),
            None => {
                let (cubin, said) = workshop.assemble(&ptx, arch, &self.flags, &doing)?;
                let answer = built(Product::new(cubin, ptx), &said).answer;
                self.remember_assembly(workshop, &answer);
                (answer, Work::Built)
            }
        };
        answer.warnings.splice(..0, warnings);
        Ok(Compiled {
            answer,
            work,
            embedded: Some(Vec::new()),
        })
    }

    fn embedded(
        &self,
        workshop: &Workshop<'_>,
        earlier: Option<&Preprocessed>,
    ) -> Result<Option<Vec<String>>> {
        let root = &workshop.context.root;
        let may_embed = || match earlier {
            Some(text) => Ok(text.may_embed()),
            None => self.kept_text(workshop).map(|text| text.may_embed()),
        };
        let Ok(list) = fs::read(workshop.folder().join(assembler::LIST)) else {
            return Ok((!may_embed()?).then(Vec::new));
        };
        let mut files = assembler::listed(&String::from_utf8_lossy(&list));
        files.retain(|file| {
            paths::resolve(&root.join(file)).is_ok_and(|it| !it.starts_with(workshop.folder()))
        });
        // It always lists the source's bare name, which is a file if the source is in the root.
        let source = paths::name(Path::new(&self.recipe.name));
        if files.contains(&source) && !may_embed()? {
            files.retain(|file| *file != source);
        }
        // Only a compile straight from the source takes a precompiled header, and in silence.
        let plain = earlier.filter(|_| self.recipe.language != Language::Cuda);
        let headers = plain.into_iter().flat_map(|text| text.files.keys());
        let precompiled = headers.map(|header| format!("{header}.gch"));
        files.extend(precompiled.filter(|it| root.join(it).is_file()));
        Ok(Some(files))
    }

    fn remember_assembly(&self, workshop: &Workshop<'_>, answer: &Answer) {
        let key = self.ptx_key(&answer.product.text);
        answer.store_filtered(&workshop.context.cache, key, is_from_assembler);
    }

    fn take_ptx(&self, workshop: &Workshop<'_>, arch: Arch) -> Result<Vec<u8>> {
        let file = workshop.left("ptx").pop().unwrap_or("unit.ptx".into());
        let ptx = workshop.take(&file, &self.doing())?;
        let head = String::from_utf8_lossy(&ptx[..ptx.len().min(4096)]).into_owned();
        let target = head
            .lines()
            .find_map(|line| line.strip_prefix(".target ")?.split(',').next());
        match target.map(str::trim).unwrap_or("no target") {
            target if target.parse() == Ok(arch) => Ok(ptx),
            other => Err(workshop.unplanned(&self.doing(), &format!("the PTX is for {other}"))),
        }
    }

    /// Looks for the cause behind a compiler's error.
    pub(super) fn explain(&self, workshop: &Workshop<'_>, error: Error) -> Error {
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
        let archs = self.recipe.images.archs();
        let lacks_feature = said.contains(".target");
        let older_than_others =
            archs.len() > 1 && (self.arch().is_none() || self.arch() != archs.last().copied());
        let mut error = error;
        if said.contains("Unresolved extern function")
            || said.contains("requires separate compilation")
        {
            return error.help("calls between files, and launches from the GPU, need `.rdc(true)`");
        }
        if lacks_feature || older_than_others {
            error = error
                .help("if the file needs a newer GPU, say so in the build script: `.min_arch(80)`");
        }
        if said.contains("not supported on .target")
            || (older_than_others && archs.iter().any(|it| !it.is_plain()))
        {
            let name = &self.recipe.name;
            error = error.help(format!(
                "if it is for one GPU only: `.file_with({name:?}, |f| f.only_archs(\"90a\"))`"
            ));
        }
        error
    }
}

fn is_from_assembler(warning: &str) -> bool {
    warning.starts_with("ptxas")
}

impl Workshop<'_> {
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
        command.args([
            &self.provide("unit.ptx", ptx)?,
            "-o",
            &self.argument("unit.cubin")?,
        ]);
        let said = self.run(&mut command, doing)?;
        Ok((self.take_cubin(doing)?, said))
    }

    pub fn take_cubin(&self, doing: &str) -> Result<Vec<u8>> {
        let cubin = self.take(Path::new("unit.cubin"), doing)?;
        match cubin.starts_with(b"\x7fELF") {
            true => Ok(cubin),
            false => Err(self.unplanned(doing, "the cubin is not an ELF file")),
        }
    }
}
