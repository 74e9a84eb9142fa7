//! The C++ that follows a source, for the instances and constants that the build script names.

use crate::{Result, config::FileOptions, engine::Key, error};
use std::fmt::Write;

/// Stands for a file in what the compiler says about a constant.
pub(super) const CONSTANTS: &str = "constants of the build script";

/// Empty if nothing is named.
pub(super) fn text(source: &str, options: &FileOptions) -> Result<String> {
    Ok(instances(source, &options.instances)? + &constants(source, &options.constants)?)
}

/// Whether it stays one expression wherever it is put.
fn is_contained(expression: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || "_:<>, *&+-[]().".contains(c);
    let depth = expression.chars().try_fold(0_u32, |depth, c| match c {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => allowed(c).then_some(depth),
    });
    depth == Some(0)
}

/// Taking a template kernel's address instantiates it, without spelling out its parameters.
fn instances(source: &str, kernels: &[String]) -> Result<String> {
    let mut text = String::new();
    for kernel in kernels {
        if !is_contained(kernel) || !kernel.trim_end().ends_with('>') {
            return Err(error!(
                Setting,
                "instantiate has {kernel:?}, which does not name a template's instance"
            )
            .help("write it like \"scale<float, 4>\""));
        }
        let unique = Key::new("instance").part(source).part(kernel).finish();
        let line = format!(
            "void* fatbin_instance_{:.16} = (void*)&{kernel};\n",
            unique.to_string()
        );
        if !text.contains(&line) {
            text.push_str(&line);
        }
    }
    Ok(text)
}

/// These make no code. They put each macro's expansion into the image's own preprocessed text,
/// where the questions about signatures find it and every key covers it.
fn constants(source: &str, names: &[String]) -> Result<String> {
    if names.is_empty() {
        return Ok(String::new());
    }
    // The text decides the file's path, by which nvcc tells the private names of linked sources apart.
    let unique = Key::new("constants").part(source).finish();
    let mut text = format!(
        "// {unique}\n#line 1 \"{CONSTANTS}\"\n\
         template <class fatbin_t> constexpr bool fatbin_is_number(fatbin_t*) {{ return false; }}\n\
         template <class fatbin_t> constexpr bool fatbin_is_number(fatbin_t) \
         {{ return !__is_class(fatbin_t) && !__is_union(fatbin_t); }}\n"
    );
    for (position, name) in names.iter().enumerate() {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let starts_well = name.starts_with(|c: char| (is_word(c) || c == ':') && !c.is_numeric());
        let is_path = match (name.find('<'), name.rfind('>')) {
            (Some(open), Some(close)) if open < close => [&name[..open], &name[close + 1..]],
            _ => [name, ""],
        }
        .iter()
        .all(|part| part.split("::").all(|it| it.chars().all(is_word)));
        if !(starts_well && is_path && is_contained(name)) {
            return Err(
                error!(Setting, "constants has {name:?}, which is not a name")
                    .help("write it like \"TILE\", \"ops::WARPS\" or \"Traits<float>::lanes\""),
            );
        }
        let _ = writeln!(
            text,
            "struct fatbin_constant_{position} {{\n\
             static constexpr auto fatbin_value = {name};\n\
             typedef decltype({name}) fatbin_type;\n\
             static_assert(fatbin_is_number(fatbin_value), \
             \"{name} is not an integer, a float, a bool or an enum's value\");\n}};"
        );
    }
    Ok(text)
}
