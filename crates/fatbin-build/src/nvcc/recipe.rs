//! From one source and its settings to the arguments of nvcc.

use super::{appendix, context::Context, spills};
use crate::{
    Result,
    config::{Family, Language, Source, Variant, flags, shell},
    engine::{Digest, Key},
    error, paths,
    plan::Images,
    scan,
};
use std::{fmt::Write, path::Path};

/// How one source is compiled, whatever the target.
pub(crate) struct Recipe {
    /// The source, as nvcc and the user see it.
    pub name: String,
    /// What reports call it, which tells variants apart.
    pub title: String,
    pub language: Language,
    pub module: Vec<String>,
    pub variant: Variant,
    pub images: Images,
    pub constants: Vec<String>,
    pub families: Vec<Family>,
    /// Flags that may change what the compiler makes of a text.
    pub flags: Vec<String>,
    /// The file that nvcc is given: the source, or our appendix to it.
    pub input: String,
    /// Arguments that act through the preprocessed text alone.
    pub(super) text_arguments: Vec<String>,
    /// The same without the paths of our generated files, which differ between output folders.
    pub text_settings: Digest,
    /// Where headers are looked for, apart from the toolkit's and the compiler's own folders.
    pub search: Vec<String>,
    /// Every macro that comes from outside the source, as a directive.
    pub(super) macros: String,
}

impl Recipe {
    /// `headers` are included before the source. With `one_command`, nvcc itself is told of all
    /// the targets.
    pub fn new(
        context: &Context<'_>,
        source: &Source,
        images: Images,
        headers: &[std::path::PathBuf],
        one_command: bool,
    ) -> Result<Self> {
        let name = shell::path(&source.path)?;
        // nvcc puts the resolved path on a command line too.
        shell::path(&paths::resolve(&context.root.join(&source.path))?)?;
        context.examine(&name)?;
        let options = &source.options;
        let mut flags = context.flags(options)?;
        flags.extend(spills::denial(options, &flags));
        let is_bound = !one_command && source.language == Language::Cuda;
        if !is_bound && !options.constants.is_empty() || one_command && !options.families.is_empty()
        {
            return Err(error!(
                Setting,
                "{name} has `constants` or a `family`, which this build cannot bind"
            )
            .help("they are for the .cu files of `compile`; a `library` binds what its `header` declares"));
        }

        let (mut arguments, mut search) = (Vec::new(), context.search.clone());
        for folder in context.includes.iter().chain(&options.includes) {
            let folder = paths::within(&context.root, folder);
            paths::resolve(&context.root.join(&folder))?;
            arguments.extend(["-I".to_owned(), shell::listed_path(&folder)?]);
            search.push(shell::path(&folder)?);
        }
        search.extend(flags::include_folders(&flags));
        // Noted now, so that a folder which takes the place of one of them is told from it.
        let listed = context.toolchain.search.iter().flatten();
        for folder in search.iter().chain(listed) {
            context.files.folder(folder);
        }

        let mut prelude = String::new();
        for (name, value) in &options.defines {
            match definition(name, value.as_deref().unwrap_or("1"))? {
                Definition::Argument(argument) => arguments.push(argument),
                Definition::Directive(directive) => prelude.push_str(&directive),
            }
        }
        let list = images.arch_list();
        if list.contains(',') && !one_command {
            // Libraries such as CUB put this list in kernel names, which all images must share.
            let _ = write!(
                prelude,
                "#undef __CUDA_ARCH_LIST__\n#define __CUDA_ARCH_LIST__ {list}\n"
            );
        }
        let appendix = appendix::text(&name, options)?;
        let mut forced = headers
            .iter()
            .map(|it| paths::within(&context.root, it))
            .collect::<Vec<_>>();
        let text_settings = Key::new("text settings")
            .parts(&arguments)
            .parts([&prelude, &appendix])
            .parts(
                forced
                    .iter()
                    .map(|path| path.as_os_str().as_encoded_bytes()),
            )
            .finish();

        let given = flags::macros(&[&flags[..], &arguments].concat());
        let given = given.iter().chain(&context.toolchain.macros);
        let macros = String::from_iter(given.map(|it| format!("#define {it}\n"))) + &prelude;

        let mut input = name.clone();
        if !prelude.is_empty() {
            forced.insert(0, context.generate("settings.h", &prelude)?);
        }
        if !appendix.is_empty() {
            forced.push(source.path.clone());
            input = shell::path(&context.generate("instances.cu", &appendix)?)?;
        }
        for header in &forced {
            arguments.extend(["-include".to_owned(), shell::listed_path(header)?]);
        }
        if source.language == Language::Cuda
            && Path::new(&input).extension().is_none_or(|it| it != "cu")
        {
            arguments.push("-x=cu".to_owned());
        }
        Ok(Self {
            title: source.variant.of(&name),
            name,
            language: source.language,
            module: source.module.clone(),
            variant: source.variant.clone(),
            images,
            constants: options.constants.clone(),
            families: options.families.clone(),
            flags,
            input,
            text_arguments: arguments,
            text_settings,
            search,
            macros,
        })
    }

    pub fn denies_spills(&self) -> bool {
        self.flags.iter().any(|it| it == spills::DENIAL)
    }
}

enum Definition {
    /// Seen by nvcc's own first header too, which macros such as `NDEBUG` must be.
    Argument(String),
    /// For text that would not survive nvcc's splitting and its shell.
    Directive(String),
}

fn definition(name: &str, value: &str) -> Result<Definition> {
    let word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let (identifier, parameters) = name.split_once('(').unwrap_or((name, ")"));
    let parameters = parameters
        .strip_suffix(')')
        .map(|list| list.replace([',', ' ', '.'], ""));
    let starts_well = identifier.starts_with(|c: char| !c.is_ascii_digit());
    let refuse = |problem: &str, next_step: &str| {
        Err(error!(Setting, "define({name:?}, {value:?}) {problem}").help(next_step))
    };
    if !(starts_well && word(identifier) && parameters.is_some_and(|list| word(&list))) {
        return refuse(
            "does not name a macro",
            "give the name and the value apart: define(\"N\", \"4\")",
        );
    }
    if value.contains(['\n', '\r', '\0'])
        || value.trim_end().ends_with('\\')
        || opens_a_comment(value)
    {
        return refuse(
            "would reach past its own line",
            "remove the line break, last backslash or open comment",
        );
    }
    Ok(
        match identifier == name && word(&value.replace(['.', '+', '-'], "")) {
            true => Definition::Argument(format!("-D{name}={value}")),
            false => Definition::Directive(format!("#define {name} {value}\n")),
        },
    )
}

/// Whether a `/*` outside any string is left unclosed.
fn opens_a_comment(value: &str) -> bool {
    let (mut rest, mut quote) = (value.as_bytes(), None);
    loop {
        rest = match (rest, quote) {
            ([], _) => return false,
            ([b'\\', _, tail @ ..], Some(_)) => tail,
            ([b'/', b'*', tail @ ..], None) => match scan::find(tail, b"*/") {
                Some(end) => &tail[end + 2..],
                None => return true,
            },
            ([mark @ (b'"' | b'\''), tail @ ..], _) if quote.is_none_or(|open| open == *mark) => {
                quote = quote.xor(Some(*mark));
                tail
            }
            ([_, tail @ ..], _) => tail,
        };
    }
}
