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
    ld.param.u64 %rd1, [k_param_0];
    st.global.v2.u32 [%rd1], {%r1, %r2}; // } k_param_1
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
        assert_eq!(kernel.used_parameters(), [true, false, true]);
    }
}

/// The kernel takes a pointer in `%rd1` and a number in `%r1`.
fn module(body: &str) -> String {
    format!(
        ".version 8.0 .target sm_80 .global .u32 flag; .extern .shared .b8 staged[];
         .func idle() {{ call.uni idle, (); ret; }}
         .func (.param .b32 r) relay(.param .b64 q) {{ ld.param.u64 %rd1, [q]; call.uni store, (%rd1); ret; }}
         .func store(.reg .b64 to) {{ st.u32 [to], 1; ret; }}
         .entry k(.param .u64 p, .param .u32 n) {{
             .local .align 8 .b8 depot[32]; mov.u64 %SPL, depot; cvta.local.u64 %SP, %SPL;
             ld.param.u64 %rd1, [p]; ld.param.u32 %r1, [n]; {body} ret;
         }}"
    )
}

fn is_empty(body: &str) -> bool {
    Ptx::parse(module(body).as_bytes()).unwrap().kernels[0].is_empty
}

#[test]
fn a_body_that_does_nothing_with_its_arguments_is_empty() {
    for body in [
        "",
        ".loc 1 2 3\n$L: st.u64 [%SP+8], %rd1;",
        "add.u64 %rd2, %SP, 8; { call.uni (r), relay, (%rd2); }",
        "setp.ge.s32 %p1, %r4, %r1; @!%p1 bra $L; bar.sync 0; $L:",
        "{ .param .b32 a; st.param.b32 [a], 1; call.uni idle, (a); }",
        "mov.u64 %rd2, staged; st.u64 [%rd2], %rd1; atom.shared::cta.add.u32 %r2, [%r3], 1;",
        "cp.async.ca.shared.global [%r2], [%rd1], 4;",
        "st.u64 [%SP], %rd1; add.u64 %rd2, %SP, 8; st.u32 [%rd2], 7; call (r), vprintf, (a, %rd2);",
        "st.u32 [%SP], %r1; call (r), vprintf, (a, %SP);",
        "setp.eq.u64 %p1, %rd1, 0; @%p1 trap;",
        "st.global.u32 [flag], %r1;",
        "mov.u64 %rd2, %envreg1; atom.add.u32 %r2, [%rd2], 1; call.uni elsewhere, ();",
        "newly.invented %r2, %r1;",
    ] {
        assert!(is_empty(body), "{body}");
    }
}

#[test]
fn any_use_of_the_arguments_makes_a_body() {
    for body in [
        ".loc 1 2 3\n@%p1 st.global.u32 [%rd1], %r1;",
        "st.u64 [%SP+8], %rd1; add.u64 %rd2, %SP, 8; ld.u64 %rd3, [%rd2]; st.u32 [%rd3], 0;",
        "mov.u64 %rd2, %SP; $L: st.u32 [%rd2], 0; mov.u64 %rd2, %rd1; bra $L;",
        "selp.b64 %rd2, %SP, %rd1, %p1; st.u32 [%rd2], 0;",
        "sub.u64 %rd2, %rd1, %SP; add.u64 %rd3, %rd2, %SP; st.u32 [%rd3], 0;",
        "{ .param .b64 a; st.param.b64 [a], %rd1; call.uni (r), relay, (a); }",
        "call.uni elsewhere, (%r1);",
        "st.u64 [%SP], %rd1; call.uni elsewhere, (%SP);",
        "cp.async.bulk.global.shared::cta.bulk_group [%rd1], [%r2], 16;",
        "st.u64 [%SP], %rd1; call (r), vprintf, (a, %SP);",
        "ld.u32 %r2, [%rd1]; setp.eq.u32 %p1, %r2, 0; @%p1 trap;",
        "ld.u32 %r2, [%rd1]; st.global.u32 [flag], %r2;",
        "$L: mov.u64 %rd2, %clock64; setp.lt.u64 %p1, %rd2, %rd1; @%p1 bra $L;",
        "st.shared.u64 [%r2], %rd1; cp.async.bulk.global.shared::cta [flag], [%r2], 16;",
        "newly.invented [%rd1], %r1;",
    ] {
        assert!(!is_empty(body), "{body}");
    }
}

/// The kernel takes `struct { float* out; const int* lens; int n; }` as `p`.
fn is_empty_with_struct(body: &str) -> bool {
    let text = module(body)
        .replace(".param .u64 p, .param .u32 n", ".param .align 8 .b8 p[24]")
        .replace("ld.param.u64 %rd1, [p]; ld.param.u32 %r1, [n];", "");
    Ptx::parse(text.as_bytes()).unwrap().kernels[0].is_empty
}

#[test]
fn each_word_of_a_struct_is_an_argument() {
    for body in [
        "ld.param.u32 %r1, [p+16]; st.u32 [%SP], %r1; call (r), vprintf, (a, %SP);",
        "ld.param.u64 %rd1, [p+8]; ld.u32 %r1, [%rd1]; setp.eq.u32 %p1, %r1, 0; @%p1 trap;",
        "ld.param.u32 %r1, [p+16]; setp.eq.u32 %p1, %r1, 0; @%p1 st.global.u32 [flag], 1;",
        "mov.b64 %rd1, p; ld.param.u32 %r1, [%rd1+16]; st.global.u32 [flag], %r1;",
        "mov.b64 %rd1, p; cvta.param.u64 %rd2, %rd1; add.s64 %rd3, %rd2, 16;
         ld.u32 %r1, [%rd3]; st.global.u32 [flag], %r1;",
        "ld.param.v2.u64 {%rd1, %rd2}, [p]; ld.param.u32 %r1, [p+16];
         st.global.u64 [flag], %rd2; st.global.u32 [flag+8], %r1;",
    ] {
        assert!(is_empty_with_struct(body), "{body}");
    }
    for body in [
        "ld.param.u64 %rd1, [p+8]; st.u32 [%rd1], 1;",
        "mov.b64 %rd1, p; ld.param.u64 %rd2, [%rd1+8]; st.u32 [%rd2], 1;",
        "mov.b64 %rd1, p; add.s64 %rd2, %rd1, %rd9; ld.param.u64 %rd3, [%rd2]; st.u32 [%rd3], 1;",
        "mov.b64 %rd1, p; cvta.param.u64 %rd2, %rd1; cp.async.bulk.tensor.global [%rd2, {%r1}], [%r2];",
        "ld.param.v2.u64 {%rd1, %rd2}, [p]; ld.param.u32 %r1, [p+16];
         st.global.v2.u64 [flag], {%rd1, %rd2}; st.global.u32 [flag+16], %r1;",
    ] {
        assert!(!is_empty_with_struct(body), "{body}");
    }
}

#[test]
fn printing_what_varies_is_a_body_unless_a_pointer_is_ignored() {
    for (value, is_constant) in [
        ("mov.u32 %r2, %tid.x;", false),
        ("ld.global.u32 %r2, [flag];", false),
        ("mov.u32 %r2, 7;", true),
    ] {
        let body = format!("{value} st.u32 [%SP], %r2; call (r), vprintf, (a, %SP);");
        assert!(is_empty(&body), "{body}");
        let text = module(&body).replace(".param .u64 p", ".param .u32 p");
        let kernels = Ptx::parse(text.as_bytes()).unwrap().kernels;
        assert_eq!(kernels[0].is_empty, is_constant, "{body}");
    }
}

#[test]
fn a_target_that_only_reports_is_empty_beside_one_that_writes() {
    let prints = module("st.u64 [%SP], %rd1; call (r), vprintf, (a, %SP);");
    let writes = module("st.u32 [%rd1], 1;");
    let idle = ".version 8.0 .target sm_80 .entry k() { ret; }";
    for (texts, expected) in [
        ([&*prints, &prints], [false, false]),
        ([&prints, &writes], [true, false]),
        ([idle, idle], [false, false]),
        ([&prints, idle], [false, true]),
    ] {
        let mut builds = texts.map(|text| Ptx::parse(text.as_bytes()).unwrap().kernels.remove(0));
        compare_targets(&mut builds);
        assert_eq!(builds.map(|build| build.is_empty), expected);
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
