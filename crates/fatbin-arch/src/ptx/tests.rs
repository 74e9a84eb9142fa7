use super::*;

const SAMPLE: &str = r#"// .entry in_a_comment() { }
.version 8.8
.target sm_100f, debug
.file 1 "a {/*.cu"
.extern .func (.param .b32 out) vprintf (.param .b64 a, .param .b64 b);
.extern .global .align 4 .b8 elsewhere[];
.const .align 4 .b8 weights[16] = {1, 2};
.visible .global .attribute(.managed) .align 8 .u64 count;
.visible .entry declared(.param .u32 n);
.visible .entry k(
    .param .u64 .ptr .global .align 1 k_param_0,
    .param .align 16 .b8 k_param_1[32],
    .param .f32 k_param_2
) .maxntid 128 .pragma "nounroll"; .reqnctapercluster 2, 1, 1
{
    st.global.v2.u32 [%rd1], {%r1, %r2}; // } k_param_0
    ld.param.f32 %f1, [k_param_2];
    { /* } */
}
    ret;
}
.section .debug_info { .b8 1 }
"#;

#[test]
fn declarations_are_read_and_comments_are_not() {
    for text in [
        SAMPLE.to_owned(),
        format!("\u{feff}{}\0\0", SAMPLE.replace('\n', "\r\n")),
    ] {
        let ptx = Ptx::parse(text.as_bytes()).unwrap();
        assert_eq!(format!("{} {}", ptx.isa, ptx.target), "8.8 100f");
        let variables = ptx
            .variables
            .iter()
            .map(|(space, v)| (*space, v.name, v.bytes));
        assert_eq!(
            variables.collect::<Vec<_>>(),
            [
                (Space::Constant, "weights", 16),
                (Space::Global, "count", 8)
            ]
        );
        let [kernel] = &ptx.kernels[..] else {
            panic!("{:?}", ptx.kernels)
        };
        let parameters = kernel
            .parameters
            .iter()
            .map(|p| (p.class, p.bytes, p.align));
        assert_eq!(
            parameters.collect::<Vec<_>>(),
            [
                (Class::Pointer, 8, 8),
                (Class::Bits, 32, 16),
                (Class::Float, 4, 4)
            ]
        );
        assert_eq!(kernel.max_threads, Some([128, 1, 1]));
        assert_eq!(kernel.cluster, Some([2, 1, 1]));
        assert!(!kernel.is_empty);
        assert_eq!(kernel.used_parameters(), [false, false, true]);
    }
}

fn is_empty(body: &str) -> bool {
    let text = format!(
        ".version 8.0 .target sm_80
         .func idle() {{ call.uni idle, (); ret; }}
         .func (.param .b32 r) relay() {{ call.uni store, (); ret; }}
         .func store() {{ st.u32 [%rd1], 1; ret; }}
         .entry k() {{ {body} ret; }}"
    );
    Ptx::parse(text.as_bytes()).unwrap().kernels[0].is_empty
}

#[test]
fn a_body_without_effects_is_empty() {
    for body in [
        "",
        ".reg .b64 %SP; .loc 1 2 3\n$L: cvta.local.u64 %SP, %SPL; st.u32 [%SP+4], %r1;",
        "add.u64 %rd2, %SP, 8; st.u32 [%rd2], 0;",
        "setp.ge.s32 %p1, %r4, %r1; @!%p1 bra $L; bar.sync 0; $L:",
        "{ .param .b32 p; st.param.b32 [p], 1; call.uni idle, (p); }",
    ] {
        assert!(is_empty(body), "{body}");
    }
}

#[test]
fn any_effect_makes_a_body() {
    for body in [
        ".loc 1 2 3\n@%p1 st.global.u32 [%rd1], %r1;",
        "add.u64 %rd2, %SP, 8; ld.u64 %rd2, [%rd2]; st.u32 [%rd2], 0;",
        "{ call.uni (r), relay, (); }",
        "call.uni (r), vprintf, (a, b);",
        "mov.u64 %rd1, %clock64;",
        "trap;",
        "newly.invented %r1;",
    ] {
        assert!(!is_empty(body), "{body}");
    }
}

#[test]
fn text_that_is_cut_off_inside_a_kernel_is_refused() {
    let start = SAMPLE.find("entry k(").unwrap() + "entry".len();
    let end = SAMPLE.find("}\n.section").unwrap();
    for length in 0..SAMPLE.len() {
        let result = Ptx::parse(&SAMPLE.as_bytes()[..length]);
        assert!(
            result.is_err() || !(start..=end).contains(&length),
            "{length}"
        );
    }
}
