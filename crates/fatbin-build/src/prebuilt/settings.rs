//! The settings that decide the code, as a bundle keeps them, and how two sets of them differ.
//!
//! The wording of each is part of the format. A setting that is not used must add no line.

use super::places::Places;
use crate::{
    Result, bundle,
    config::{FLAG_VARIABLES, Family, FileOptions, Language, Settings, Source, flags},
    error,
    lean::Arrange,
};

/// The calls that decide a plan.
const PLANNING: [&str; 5] = [
    "archs",
    "min_arch",
    "arch_specific",
    "require_toolkit",
    "rdc",
];

/// Those among the settings of a build that decide its plan.
pub(super) fn planning(lines: &[String]) -> impl Iterator<Item = &String> {
    let is_planning = |(name, _)| PLANNING.contains(&name);
    let lines = lines.iter();
    lines.filter(move |it| it.split_once('(').is_some_and(is_planning))
}

pub(super) fn of_build(settings: &Settings) -> Vec<String> {
    // No `..`, so that a new setting has to be given a place.
    let Settings {
        allowed_empty,
        dependencies,
        archs,
        min_arch,
        arch_specific,
        toolkit_requirement,
        rdc,
        // These show in the sources.
        folders: _,
        files: _,
        ptx_files: _,
        excluded: _,
        options: _,
        // For a library.
        headers: _,
        libraries: _,
        // In `refuse_variables`.
        environment: _,
    } = settings;
    let mut lines = Vec::from_iter(allowed_empty.iter().map(|it| call("allow_empty", [it])));
    lines.arrange();
    lines.extend(archs.iter().map(|it| call("archs", [it])));
    lines.extend(min_arch.iter().map(|it| call("min_arch", [it])));
    lines.extend(arch_specific.then(|| "arch_specific(true)".to_owned()));
    let required = toolkit_requirement.iter();
    lines.extend(required.map(|it| call("require_toolkit", [it])));
    lines.extend(rdc.then(|| "rdc(true)".to_owned()));
    lines.extend(dependencies.iter().map(|it| call("include_from", [it])));
    lines
}

pub(super) fn of_source(source: &Source, places: &Places) -> bundle::Source {
    let FileOptions {
        includes,
        defines,
        flags,
        archs,
        // It changes no code.
        denies_spills: _,
        instances,
        constants,
        families,
        // They show in the name, the module and the macros of each variant.
        swept: _,
    } = &source.options;
    let mut lines = vec![call("module", [source.module.join("::")])];
    lines.extend((source.language == Language::Ptx).then(|| "ptx()".to_owned()));
    let includes = includes.iter();
    lines.extend(includes.map(|it| call("include", [places.given(it)])));
    for (name, value) in defines {
        let value = places.text(value.as_deref().unwrap_or("1"));
        lines.push(call("define", [name, &value]));
    }
    let flags = flags::for_any_machine(flags);
    lines.extend(flags.iter().map(|it| call("flag", [places.text(it)])));
    lines.extend(archs.iter().map(|it| call("only_archs", [it])));
    lines.extend(instances.iter().map(|it| call("instantiate", [it])));
    lines.extend(constants.iter().map(|it| call("constants", [it])));
    for Family { name, kernels } in families {
        lines.push(call("family", [name].into_iter().chain(kernels)));
    }
    bundle::Source {
        name: source.variant.of(&places.given(&source.path)),
        settings: lines,
    }
}

/// Not by `Debug`, whose escapes change between releases of Rust.
fn call(name: &str, arguments: impl IntoIterator<Item: AsRef<str>>) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let arguments = Vec::from_iter(arguments.into_iter().map(|it| quoted(it.as_ref())));
    format!("{name}({})", arguments.join(", "))
}

/// A bundle has the code that the build script asks for, and none that a variable has changed.
pub(super) fn refuse_variables(settings: &Settings) -> Result<()> {
    let environment = &settings.environment;
    if settings.debugging()?.is_on() {
        let asked = environment.text("FATBIN_DEBUG").unwrap_or_default();
        return Err(error!(
            Prebuilt,
            "FATBIN_DEBUG is {asked:?}, but prebuilt images have no bounds checks and no debug \
             information"
        )
        .help("unset FATBIN_DEBUG"));
    }
    let flags = flags::for_any_machine(&flags::complete(environment, &[])?);
    if flags.is_empty() {
        return Ok(());
    }
    let set = FLAG_VARIABLES.into_iter();
    let set = error::list(set.filter(|it| environment.text(it).is_some()));
    Err(error!(
        Prebuilt,
        "the flags `{}` come from {set}, but prebuilt images have only those of the build script",
        flags.join(" ")
    )
    .help(format!("unset {set}")))
}

/// Each as a phrase, such as `rdc(true) is new`.
pub(super) fn differences(stored: &[String], now: &[String]) -> Vec<String> {
    let gone = stored.iter().filter(|it| !now.contains(it));
    let new = now.iter().filter(|it| !stored.contains(it));
    let mut found = Vec::from_iter(gone.map(|it| format!("{it} is gone")));
    found.extend(new.map(|it| format!("{it} is new")));
    if found.is_empty() && stored != now {
        found.push("the order of the settings changed".to_owned());
    }
    found
}

/// The sources that came and went.
pub(super) fn other_sources(stored: &[bundle::Source], now: &[bundle::Source]) -> Vec<String> {
    let [stored, now] = [stored, now].map(|sources| {
        let mut names = Vec::from_iter(sources.iter().map(|it| it.name.clone()));
        names.arrange();
        names
    });
    differences(&stored, &now)
}

/// A setting that changed for many sources is told once.
pub(super) fn other_settings(stored: &[bundle::Source], now: &[bundle::Source]) -> Vec<String> {
    let mut found = Vec::<(String, &str, usize)>::new();
    for source in now {
        let before = stored.iter().filter(|it| it.name == source.name);
        for difference in before.flat_map(|it| differences(&it.settings, &source.settings)) {
            match found.iter_mut().find(|it| it.0 == difference) {
                Some((.., others)) => *others += 1,
                None => found.push((difference, &source.name, 0)),
            }
        }
    }
    let told = found.iter().map(|(what, first, others)| match others {
        0 => format!("{what} for {first}"),
        _ => format!("{what} for {first} and {others} more"),
    });
    told.collect()
}
