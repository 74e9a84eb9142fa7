mod cases;
mod machine;
mod programs;

use super::super::{Action, Manifest};
use super::{Refusal, Surroundings, Unit, rewrite};
use crate::ImageKind;

const HEAD: &str = ".version 8.4\n.target sm_90\n.address_size 64\n";

struct Anywhere;

impl Surroundings for Anywhere {
    fn registers(&self, _: &str) -> Option<u32> {
        Some(32)
    }

    fn own_file(&self, path: &str) -> Option<String> {
        (!path.starts_with("/toolkit")).then(|| path.to_owned())
    }
}

fn attempt(text: &str) -> Result<Vec<u8>, Refusal> {
    let unit = Unit {
        name: "k.ptx",
        ptx: text.as_bytes(),
    };
    rewrite(&[unit], &Anywhere).map(|mut all| all.remove(0))
}

fn checked(text: &str) -> (String, Manifest) {
    let rewritten = attempt(text).unwrap();
    let manifest = Manifest::of(ImageKind::Ptx, &rewritten).unwrap().unwrap();
    (String::from_utf8(rewritten).unwrap(), manifest)
}

/// Its body is on line 7, and `p` is its pointer.
fn kernel(body: &str) -> String {
    format!(
        "{HEAD}.extern .shared .b8 dynamic[]; .global .u32 variable;
         .entry k(.param .u64 y) {{ .reg .b64 p, d; .reg .b32 s, r<8>; .reg .pred q;
         ld.param.u64 p, [y]; mov.u32 s, dynamic;\n{body}\nret; }}"
    )
}

#[test]
fn each_access_is_listed_with_its_size() {
    use Action::{Atomic, Read, Write};
    let expected: [(&str, &[(Action, u32)]); 10] = [
        (
            "ld.global.nc.L1::no_allocate.v4.b32 {r0, r1, r2, r3}, [p];",
            &[(Read, 16)],
        ),
        (
            "{ .reg .b16 h; @!q st.volatile.u8 [p + 2*3], h; }",
            &[(Write, 1)],
        ),
        ("red.global.add.noftz.bf16x2 [p], r0;", &[(Atomic, 4)]),
        ("atom.acq_rel.gpu.cas.b64 d, [p], d, d;", &[(Atomic, 8)]),
        (
            "cp.async.ca.shared.global [s], [p], 8;",
            &[(Write, 8), (Read, 8)],
        ),
        (
            "cp.async.cg.shared.global.L2::cache_hint [s], [p], 16, d;",
            &[(Write, 16), (Read, 16)],
        ),
        (
            "cp.async.cg.shared.global [s], [p], 16, r0;",
            &[(Write, 16), (Read, 1)],
        ),
        ("ld.shared::cta.u32 r0, [dynamic+4];", &[(Read, 4)]),
        ("ld.global.u32 r0, [variable]; prefetch.global.L2 [p];", &[]),
        ("// st.u32 [p], r0;\n/* st.u32 [p], r0; */", &[]),
    ];
    for (body, expected) in expected {
        let (text, manifest) = checked(&kernel(body));
        let sites = Vec::from_iter(manifest.sites.iter().map(|it| (it.action, it.bytes)));
        assert_eq!(sites, expected, "{body}");
        assert!(!text.contains("call __fatbin_gap"), "{body}");
    }
}

#[test]
fn what_cannot_be_checked_is_left_as_it_is_and_flagged() {
    for body in [
        "tex.1d.v4.s32.s32 {r0, r1, r2, r3}, [p, {r4}];",
        "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [variable, {r0}], [s];",
        "ld.shared::cluster.u32 r0, [s];",
        "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r0, r1}, d, d, q, 1, 1, 0, 0;",
        "multimem.st.global.u32 [p], r0;",
    ] {
        let (text, manifest) = checked(&kernel(body));
        let last = body.rsplit("; ").next().unwrap();
        assert!(
            text.contains(last) && text.contains("call __fatbin_gap"),
            "{body}"
        );
        assert_eq!(manifest.sites, [], "{body}");
    }
}

#[test]
fn an_unknown_instruction_is_refused_exactly_if_it_takes_an_address() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let word = String::from_iter([
            "z".into(),
            String::from_iter((0..4).map(|_| random.lowercase())),
        ]);
        let head = match random.u32(..3) {
            0 => format!("{word}.global.u32"),
            1 => format!("ld.{word}.u32"),
            _ => format!("atom.global.{word}.b32"),
        };
        let before = ["", "@q ", "{ .reg .b64 p; ", "label: @!q "][random.usize(..4)];
        let after = if before.starts_with('{') { " }" } else { "" };
        let address = ["[p]", "[p+8]", "[variable]", "variable[1]", "[p, {r1}]"][random.usize(..5)];
        let refusal =
            attempt(&kernel(&format!("{before}{head} r0, {address};{after}"))).unwrap_err();
        assert_eq!(refusal.source, "k.ptx:7");
        assert!(
            refusal
                .problem
                .contains(&format!("{head} r0, {address}` takes an address")),
            "{refusal}"
        );
        attempt(&kernel(&format!("{before}{head} r0, p;{after}"))).unwrap();
    }
}

#[test]
fn a_line_is_the_users_own_with_the_kernels_if_it_was_inlined() {
    let body = ".loc 1 20 5
        st.u32 [p], 0;
        .loc 2 7 1, function_name f, inlined_at 1 20 5
        .loc 3 99 1, function_name g, inlined_at 2 7 1
        st.u16 [p], 0;
        .loc 1 21 5
        .loc 1 0 0
        st.u8 [p], 0;";
    let files = ".file 1 \"k.cu\"\n.file 2 \"\\303\\244.cuh\"\n.file 3 \"/toolkit/atomic.hpp\"";
    let (_, manifest) = checked(&format!("{}\n{files}", kernel(body)));
    let sources = Vec::from_iter(manifest.sites.iter().map(|it| &it.parts[0].1));
    assert_eq!(
        sources,
        [
            "k.cu:20",
            "ä.cuh:7, called from k.cu:20",
            "k.cu:21 or near it"
        ]
    );
}

#[test]
fn a_kernel_keeps_its_parameters_if_the_gpu_may_launch_it_or_they_are_full() {
    let text = format!(
        "{HEAD}.entry child() {{ ret; }} .entry full(.param .b8 bytes[32700]) {{ ret; }}
         .entry parent() {{ .reg .b64 d; mov.u64 d, child; ret; }}"
    );
    let (_, manifest) = checked(&text);
    assert_eq!(
        Vec::from_iter(manifest.kernels.iter().map(|it| &it.symbol)),
        ["parent"]
    );
}

#[test]
fn damaged_text_never_panics_and_checked_text_is_refused() {
    let text = kernel(
        "{ .param .b64 a; st.param.b64 [a], p; call k, (a); } @q bra l; ld.global.u32 r0, [p+4]; l: /* ä */",
    );
    let mut random = fastrand::Rng::with_seed(2);
    let mut refused = 0;
    for _ in 0..1000 {
        let mut bytes = text.clone().into_bytes();
        let at = random.usize(HEAD.len()..bytes.len());
        match random.bool() {
            true => bytes[at] = *random.choice(b"[]{}(),;:@!.<|\"\xc3 0").unwrap(),
            false => _ = bytes.drain(at..bytes.len().min(at + random.usize(1..9))),
        }
        refused += usize::from(attempt(&String::from_utf8_lossy(&bytes)).is_err());
    }
    assert!((100..1000).contains(&refused), "{refused}");
    let refusal = attempt(&checked(&text).0).unwrap_err();
    assert_eq!(refusal.to_string(), "k.ptx: it has bounds checks already");
}

#[test]
fn no_guard_comes_between_a_product_and_its_sums() {
    let (read, shared) = ("ld.global.f32 r3, [p];", "ld.shared.f32 r3, [s];");
    for body in [
        format!("mul.f32 r0, r1, r2; {read} sub.f32 r4, r0, r3;"),
        format!("{{ mul.f16x2 r0, r1, r2; }} {shared} {{ add.f16x2 r4, r3, r0; }}"),
        format!("mul.f32 r0, r1, r2; neg.f32 r5, r0; {read} add.f32 r4, r5, r3;"),
        format!("mul.f32 r0, r1, r2; add.f32 r5, r0, r1; {read} add.f32 r4, r0, r3;"),
        "mul.f32 r0, r1, r2; ld.u64 d, [p]; ld.f32 r3, [d]; add.f32 r4, r0, r3;".to_owned(),
    ] {
        let (text, _) = checked(&kernel(&body));
        assert_eq!(text.matches("mul.f").count(), 1, "{body}");
        let between = &text[text.find("mul.f").unwrap()..text.find(" r4, ").unwrap()];
        assert!(!between.contains('@'), "{body}: {between}");
    }
}

#[test]
fn a_product_stays_if_it_is_rounded_or_its_sum_is_beyond_a_branch() {
    for body in [
        "mul.rn.f32 r0, r1, r2; ld.global.f32 r3, [p]; add.f32 r4, r0, r3;",
        "mul.f32 r0, r1, r2; ld.global.f32 r3, [p]; div.rn.f32 r3, r3, r1; add.f32 r4, r0, r3;",
        "mul.f32 r0, r1, r2; ld.global.f32 r3, [p]; membar.gl; add.f32 r4, r0, r3;",
        "mul.f32 r0, r1, r2; again: ld.global.f32 r3, [p]; add.f32 r4, r0, r3; @q bra again;",
    ] {
        let (text, _) = checked(&kernel(body));
        assert!(text.find(".f32 r0, r1, r2").unwrap() < text.find("ld.global.f32").unwrap());
    }
}
