//! What a compiler prints because a flag asks for it, such as the registers of `-Xptxas -v`.

use super::diagnostics;

/// Whether a message is known to be no error and no warning, whatever words it has.
pub(super) fn is_information(message: &str) -> bool {
    let starts = ["#$ ", "ptxas info", "nvlink info", "remark: "];
    starts.iter().any(|start| message.starts_with(start))
}

/// Joins a step's reports under a `heading`, after its warnings. A warning is shown once for all
/// targets, but two kernels can well have the same line in a report. What the assembler says is about
/// one target, and names no source.
pub(crate) fn gathered(heading: &str, messages: Vec<String>) -> Vec<String> {
    let is_about_the_code = |message: &str| {
        diagnostics::location(message).is_some()
            || ["warning", "note: "].iter().any(|it| message.contains(it))
    };
    let (reports, mut warnings): (Vec<_>, Vec<_>) = messages.into_iter().partition(|it| {
        is_information(it) || diagnostics::is_from_assembler(it) || !is_about_the_code(it)
    });
    warnings.extend((!reports.is_empty()).then(|| format!("{heading}:\n{}", reports.join("\n"))));
    warnings
}
