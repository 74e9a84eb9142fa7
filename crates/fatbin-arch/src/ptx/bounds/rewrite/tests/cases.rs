//! Small kernels that checks could get wrong, run on three views that lie side by side.

use super::super::frame::MOST_VIEWS;
use super::super::tags::code;
use super::machine::{Trace, run};
use super::programs::{BYTES, SPARE, START, table};
use super::{HEAD, checked};
use crate::ptx::bounds::Tag;
use std::collections::HashSet;

/// `a`, `b` and `c` are the views as they were passed, `ga`, `gb` and `gc` are converted, and `n` is 8.
fn trace(body: &str) -> Trace {
    let (text, manifest) = checked(&format!(
        "{HEAD}.file 1 \"k.cu\"
         .extern .shared .align 16 .b8 dynamic[];
         .entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc, .param .u64 pn) {{
         .reg .pred q; .reg .b32 r<4>; .reg .b64 a, b, c, n, ga, gb, gc, d<4>;
         .shared .b8 fixed[64];
         .loc 1 1 0
         ld.param.u64 a, [pa]; ld.param.u64 b, [pb]; ld.param.u64 c, [pc]; ld.param.u64 n, [pn];
         cvta.to.global.u64 ga, a; cvta.to.global.u64 gb, b; cvta.to.global.u64 gc, c;
         {body} ret; }}"
    ));
    let bytes = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
    let own = [START, START + BYTES, START + 2 * BYTES, 8].map(|it| bytes(&[it]));
    run(&text, &[&own[..], &[bytes(&table(&manifest))]].concat())
}

/// The address that is reported, and whether there is a gap.
fn verdict(body: &str) -> (Option<u64>, bool) {
    let trace = trace(body);
    (trace.finding.map(|it| it.0), trace.has_gap)
}

#[test]
fn a_difference_of_pointers_is_an_index() {
    let either = "setp.eq.u64 q, n, 8; selp.b64 d2, a, c, q; cvta.to.global.u64 d3, d2;";
    let lost = "mul.lo.u64 d2, b, 1;";
    for (before, index, base, start) in [
        ("", "b, a", "gc", START + 2 * BYTES),
        ("", "b, a", "ga", START),
        (either, "b, a", "d3", START),
        (lost, "d2, a", "gc", START + 2 * BYTES),
    ] {
        let sum = format!("{before} sub.s64 d0, {index}; add.s64 d1, {base}, d0;");
        let read = |offset| verdict(&format!("{sum} ld.global.u32 r0, [d1+{offset}];"));
        assert_eq!(read(-4), (None, false), "{sum}");
        assert_eq!(read(0), (Some(start + BYTES), false), "{sum}");
    }
}

#[test]
fn a_sum_of_three_views_is_a_gap() {
    for [p, q, r] in [["gc", "gb", "ga"], ["ga", "gc", "gb"], ["gb", "ga", "gc"]] {
        let body = format!("sub.s64 d0, {q}, {r}; add.s64 d1, {p}, d0; st.global.u32 [d1], 0;");
        assert_eq!(verdict(&body), (None, true), "{body}");
    }
}

#[test]
fn no_two_pairs_of_codes_have_one_sum() {
    let tags = 0..Tag::FIRST_VIEW.0 + MOST_VIEWS as u8;
    let mut sums = HashSet::new();
    for (a, b) in tags.flat_map(|a| (0..=a).map(move |b| (a, b))) {
        assert!(
            sums.insert(code(Tag(a)).wrapping_add(code(Tag(b)))),
            "{a} + {b}"
        );
    }
}

#[test]
fn a_lost_pointer_is_followed_only_until_the_first_bad_access() {
    // The first has no tag at all, and the second has one that is zero at run time.
    for lose in ["", "setp.eq.u64 q, n, 8; selp.b64 d0, d0, gb, q;"] {
        let body = |offset: u64| {
            format!("ld.global.nc.u64 d0, [ga+{offset}]; {lose} st.global.u8 [d0], 1;")
        };
        let (good, bad) = (trace(&body(0)), trace(&body(BYTES)));
        assert!(good.has_gap && good.finding.is_none(), "{lose}");
        assert!(good.accesses[1].1 >> 32 != SPARE >> 32, "{lose}");
        assert_eq!(bad.finding.map(|it| it.0), Some(START + BYTES), "{lose}");
        assert_eq!(bad.accesses[1].1 >> 32, SPARE >> 32, "{lose}");
        assert!(!bad.has_gap, "{lose}");
    }
}

#[test]
fn a_loop_ends_although_its_step_came_from_a_bad_read() {
    for step in [
        "mov.u32 r1, r0;",
        "mov.u32 r1, 0; setp.eq.u32 q, r0, 0; @q bra chosen; mov.u32 r1, 1; chosen:",
    ] {
        let body = format!(
            "ld.global.u32 r0, [ga+{BYTES}]; {step} mov.u32 r2, 0;
             again: add.u32 r2, r2, r1; setp.lt.u32 q, r2, 100; @q bra again;"
        );
        assert_eq!(verdict(&body), (Some(START + BYTES), false), "{step}");
    }
}

#[test]
fn shared_memory_of_either_kind_is_checked_as_what_it_is() {
    let write = |is_dynamic: bool, change: &str, offset: i64| {
        let test = if is_dynamic { "eq" } else { "ne" };
        verdict(&format!(
            "mov.u64 d0, dynamic; mov.u64 d1, fixed; setp.{test}.u64 q, n, 8; selp.b64 d2, d0, d1, q;
             cvt.u32.u64 r0, d2; {change} st.shared.u32 [r0+{offset}], 1;"
        ))
    };
    assert_eq!(write(true, "", 0), (None, false));
    assert_eq!(write(true, "", -4), (Some(-4_i64 as u64), false));
    assert_eq!(write(true, "", 64), (Some(64), false));
    assert_eq!(write(false, "", 60), (None, false));
    assert_eq!(
        write(true, "mul.lo.u32 r1, r0, 1; mov.u32 r0, r1;", -4),
        (None, true)
    );
}

#[test]
fn the_first_misaligned_line_of_a_tile_is_reported() {
    let store = |offset: u64, stride: u64| {
        let head = "wmma.store.d.sync.aligned.row.m8n8k32.global.s32";
        let (found, _) = verdict(&format!("{head} [gb+{offset}], {{r0, r1}}, {stride};"));
        found.map(|it| it - START - BYTES)
    };
    assert_eq!(store(0, 8), None);
    assert_eq!(store(4, 4), Some(4));
    assert_eq!(store(0, 5), Some(20));
    assert_eq!(store(4, 5), Some(4));
}
