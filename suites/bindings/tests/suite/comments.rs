//! A kernel's doc comment is its rustdoc. The library's doctests, rustdoc and clippy check the
//! hostile one in `generics.cu` too.

use crate::project::Project;
use fatbin_build::{Build, Work};
use std::fs;

/// The documentation of the item that starts with `item`.
fn docs(rust: &str, item: &str) -> String {
    let lines = rust[..rust.find(item).unwrap()].trim_end().lines().rev();
    let lines = lines.skip_while(|it| it.contains("#[derive"));
    let mut lines = Vec::from_iter(lines.map_while(|it| it.trim().strip_prefix("///")));
    lines.reverse();
    lines.join("\n") + "\n"
}

#[test]
fn a_comment_stays_text_and_goes_to_its_own_kernel() {
    let rust = include_str!(concat!(env!("OUT_DIR"), "/kernels.rs"));
    crate::assert_snapshot("comment.txt", &docs(rust, "pub struct Scale["));
    for (item, start) in [
        ("pub type ScaleF32<'a> =", " Sets `y`"),
        ("pub struct ScaleI32<", " Writes one element more.\n"),
        ("pub type AddF32<", " Adds two numbers.\n"),
        ("pub type AddI16<", " The arguments of"),
    ] {
        assert!(docs(rust, item).starts_with(start), "{}", docs(rust, item));
    }
}

#[test]
fn an_edit_to_a_comment_changes_the_rustdoc_and_compiles_nothing() {
    let source = "/// Own.\nstatic __global__ void own() {}\n#include \"k.cuh\"\n";
    let project = Project::new(&[("k.cu", source), ("k.cuh", "")]);
    let build = |header: &str| {
        fs::write(project.out_dir().join("../cuda/k.cuh"), header).unwrap();
        let mut build = Build::new();
        build.environment(project.environment("75")).dir("cuda");
        let steps = build.try_compile("kernels").unwrap().steps;
        let rust = fs::read_to_string(project.out_dir().join("kernels.rs")).unwrap();
        (rust, steps.iter().any(|it| it.work == Work::Built))
    };
    let (rust, has_compiled) = build("/// Old.\n__global__ void k() {}\n");
    assert!(
        has_compiled && docs(&rust, "pub struct K ").starts_with(" Old.\n"),
        "{rust}"
    );

    let new = "/**\n * New,\n * and \u{202e}longer.\r```\n */\n__global__ void k() {}\n";
    let (rust, has_compiled) = build(new);
    assert!(
        !has_compiled && docs(&rust, "pub struct K ").starts_with(" New,\n and"),
        "{rust}"
    );
    assert!(
        docs(&rust, "pub struct Own ").starts_with(" Own.\n"),
        "{rust}"
    );
    project.check("").unwrap();
    assert_eq!(
        build(&format!("\u{feff}{}", new.replace('\n', "\r\n"))),
        (rust, false)
    );
}

#[test]
fn a_code_block_can_start_and_end_in_the_middle_of_a_line() {
    let source = "/// @code f(x) @endcode
/// Then \\code{.cpp} g(x);
/// h(x); \\endcode and more, but not `@code` or @coded.
/// @endcode
/// ```i(x)```
/// Last.
__global__ void k() {}";
    let rust = Project::new(&[("k.cu", source)]).build("75").unwrap().rust;
    let expected = r" ```text
 f(x)
 ```
 Then
 ```text
 g(x);
 h(x);
 ```
 and more, but not `@code` or @coded.

 @endcode
 \`\`\`i(x)\`\`\`
 Last.
";
    let found = docs(&rust, "pub struct K ");
    assert!(found.starts_with(expected), "{found}");
}
