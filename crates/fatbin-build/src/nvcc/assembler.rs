//! The files that the host's assembler reads for `.incbin` and `.include`, which no preprocessed
//! text shows.

/// Makes GNU as list them in [`LIST`]. nvcc's shell expands the variable, so the name of the
/// folder can be anything.
pub(crate) const ASK: &str = r#"-Xcompiler=-Xassembler,--MD=\"$TMPDIR\"/assembler.d"#;
pub(crate) const LIST: &str = "assembler.d";

/// The files in a rule for make.
pub(crate) fn listed(rule: &str) -> Vec<String> {
    let files = rule.split_once(':').unwrap_or_default().1;
    let files = files.replace("\\\n", " ").replace("\\ ", "\0");
    let unescape = |file: &str| file.replace('\0', " ").replace("$$", "$");
    files.split_whitespace().map(unescape).collect()
}
