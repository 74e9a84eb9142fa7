//! `FATBIN_DEBUG=bounds`. The suite of that name runs what it makes.

use crate::project::{Project, assert_says, compiled, contents, holds};
use fastrand::Rng;
use fatbin_build::{Build, Step, Work};

/// Statements for a random body, each after the oldest target that has it. `P` and `Q` become
/// 64-bit registers, `S` a shared address, and `R` a number.
const STATEMENTS: [(u32, &str); 40] = [
    (75, "add.s64 P, Q, P;"),
    (75, "sub.s64 P, Q, P;"),
    (75, "mad.wide.s32 P, R, 4, Q;"),
    (75, "and.b64 P, Q, P;"),
    (75, "xor.b64 P, Q, 0x40;"),
    (75, "not.b64 P, Q;"),
    (75, "max.u64 P, Q, P;"),
    (75, "selp.b64 P, Q, 0, q;"),
    (75, "cvta.to.global.u64 P, Q;"),
    (75, "cvta.shared.u64 P, dynamic;"),
    (75, "cvta.local.u64 P, frame;"),
    (75, "mov.u64 P, variable;"),
    (75, "cvt.u32.u64 S, P;"),
    (75, "setp.lt.u64 q, P, Q;"),
    (
        75,
        "{ .reg .b32 a, b; mov.b64 {a, b}, P; shfl.sync.idx.b32 b|q, b, R, 31, -1; mov.b64 Q, {a, b}; }",
    ),
    (75, "ld.param.u64 P, [many+8];"),
    (75, "ld.global.nc.v2.u64 {p0, p1}, [Q+16];"),
    (75, "ld.u64 P, [P+-8];"),
    (75, "ld.global.u32 R, [Q]; ld.global.u32 R, [Q+4];"),
    (75, "st.v2.b64 [P], {p2, p3};"),
    (75, "st.local.u64 [frame+8], P;"),
    (75, "ld.local.u64 P, [frame];"),
    (75, "st.shared.u64 [S], P;"),
    (75, "ld.shared.u64 P, [dynamic+8];"),
    (75, "ld.shared.u32 R, [s0]; ld.shared.u32 R, [s0+4];"),
    (
        75,
        "{ .reg .b16 h; .reg .f64 f; ld.shared.u8 h, [S]; ld.global.f64 f, [P + 2*8]; st.f64 [Q], f; }",
    ),
    (75, "atom.global.cas.b64 P, [Q], P, Q;"),
    (75, "atom.shared.add.u32 R, [S], R;"),
    (
        75,
        "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {r0, r1}, [S];",
    ),
    (
        75,
        "wmma.load.a.sync.aligned.col.m16n16k16.s8 {r0, r1}, [P], R;",
    ),
    (
        75,
        "{ .param .b64 a; st.param.b64 [a], P; .param .b64 b; call (b), pass, (a); ld.param.b64 Q, [b]; }",
    ),
    (
        75,
        "{ .param .b64 a; .param .b64 b; mov.u64 Q, pass; st.param.b64 [a], P; t: .callprototype (.param .b64 _) _ (.param .b64 _); call (b), Q, (a), t; }",
    ),
    (75, "call stop;"),
    (75, "prefetch.global.L2 [P];"),
    (80, "cp.async.ca.shared.global [S], [P], 8, R;"),
    (80, "cp.async.cg.shared.global.L2::128B [S], [P], 16, q;"),
    (80, "mbarrier.init.shared.b64 [S], 1;"),
    (
        90,
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [S], [P], R, [S];",
    ),
    (
        90,
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [P], [S], 64;",
    ),
    (90, "stmatrix.sync.aligned.m8n8.x1.shared.b16 [S], {r0};"),
];

fn statement(random: &mut Rng, target: u32) -> String {
    let known = Vec::from_iter(STATEMENTS.iter().filter(|it| it.0 <= target));
    let text = known[random.usize(..known.len())].1;
    let guard = ["", "", "@q ", "@!q "][random.usize(..4)];
    let fill = |text: String, (mark, name): (&str, &str)| {
        text.replace(mark, &format!("{name}{}", random.u32(..4)))
    };
    let marks = [("P", "p"), ("Q", "p"), ("S", "s"), ("R", "r")];
    let text = marks.into_iter().fold(text.to_owned(), fill);
    format!("{}{text}\n", if text.starts_with('{') { "" } else { guard })
}

fn module(seed: u64, target: u32) -> String {
    let mut random = Rng::with_seed(seed);
    let mut body = |start: &str| {
        let mut text = format!(
            "{{ .reg .pred q; .reg .b32 r<4>, s<4>; .reg .b64 p<4>; .local .align 8 .b8 frame[16];
             {start} mov.u32 s0, dynamic; mov.u32 r0, %tid.x; setp.eq.u32 q, r0, 3;\n"
        );
        for label in 0..5 {
            let inner = String::from_iter((0..3).map(|_| statement(&mut random, target)));
            text += &match random.u32(..3) {
                0 => format!("@q bra label{label};\n{inner}label{label}:\n"),
                1 => format!("label{label}:\n{inner}@q bra label{label};\n"),
                _ => inner,
            };
        }
        text + "ret; }\n"
    };
    let start = "ld.param.u64 p0, [one]; ld.param.u64 p1, [many];";
    let parameters = "(.param .u64 one, .param .align 8 .b8 many[24])";
    let kernels = (0..4).map(|index| format!(".entry kernel{index}{parameters} {}", body(start)));
    let kernels = String::from_iter(kernels);
    format!(
        ".version 8.0\n.target sm_{target}\n.address_size 64
         .extern .shared .align 16 .b8 dynamic[]; .global .u64 variable;
         .func stop .noreturn {{ exit; }}
         .func (.param .b64 to) pass(.param .b64 from) {{ .reg .b64 p; ld.param.b64 p, [from]; st.u32 [p], 1; st.param.b64 [to], p; ret; }}
         .visible .func helper{parameters} {}{kernels}",
        body(start)
    )
}

fn of_ptx(project: &Project) -> Build {
    let mut build = Build::new();
    build.environment(project.environment.clone()).ptx("k.ptx");
    build
}

#[test]
#[expect(clippy::disallowed_methods, reason = "it is no setting of a build")]
fn random_ptx_still_assembles_with_checks() {
    let modules = std::env::var("BOUNDS_MODULES").map_or(3, |it| it.parse().unwrap());
    let mut project = Project::new(&[]);
    for (seed, target) in (0..modules).zip([90, 75, 80].into_iter().cycle()) {
        project.write("k.ptx", module(seed, target));
        project
            .set("FATBIN_DEBUG", "bounds")
            .set("FATBIN_ARCHS", format!("{target}-real"));
        let built = project.try_images(&of_ptx(&project));
        let outcome = built.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(holds(&outcome.files[0], "kernel kernel3 "), "seed {seed}");
    }
}

#[test]
fn a_kernel_may_have_a_name_that_the_checks_use_too() {
    let kernel = |name| {
        format!(
            ".entry {name}(.param .u64 p) {{ .reg .b64 d; ld.param.u64 d, [p];
             ld.u64 d, [d]; st.u32 [d], 1; ret; }}\n"
        )
    };
    let kernels = ["note", "search", "found", "done"].map(kernel).concat();
    let ptx = format!(".version 8.0\n.target sm_75\n.address_size 64\n{kernels}");
    let mut project = Project::new(&[("k.ptx", &ptx)]);
    project.set("FATBIN_DEBUG", "bounds");
    let outcome = project.try_images(&of_ptx(&project)).unwrap();
    assert!(holds(&outcome.files[0], "kernel note "));
}

#[test]
fn an_instruction_whose_address_is_not_understood_stops_the_build() {
    // No compiler writes `mapa` so.
    let ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.shared .u32 table[4];\n\
               .entry k(.param .u64 p) { .reg .b32 r; .reg .b64 d; ld.param.u64 d, [p];\n\
               mapa.shared::cluster.u32 r, table[1], 0; st.u32 [d], r; ret; }";
    let mut project = Project::new(&[("k.ptx", ptx)]);
    project.try_images(&of_ptx(&project)).unwrap();
    project.set("FATBIN_DEBUG", "bounds");
    let refusal = project.refusal(&of_ptx(&project));
    assert_says(
        &refusal,
        &["k.ptx:6", "takes an address", "without `bounds`"],
    );
}

#[test]
fn the_checks_are_one_more_step_and_leave_nothing_behind() {
    let mut project = Project::with_a_kernel();
    let plain = contents(&project.images());
    project.set("FATBIN_DEBUG", "lineinfo").images();

    let checked = project.set("FATBIN_DEBUG", "bounds").images();
    assert_eq!(compiled(&checked), [""; 0]);
    assert!(matches!(
        (checked.steps[1].step, checked.steps[1].work),
        (Step::Bounds(_), Work::Built)
    ));
    assert!(holds(&checked.files[0], "Write 4 4\n0 cuda/k.cu:1\n"));
    let checked = contents(&checked);

    let combined = project.set("FATBIN_DEBUG", "lineinfo, bounds").images();
    assert!(combined.steps.iter().all(|it| it.work == Work::Reused));
    assert!(contents(&combined) == checked);
    assert!(contents(&project.unset("FATBIN_DEBUG").images()) == plain);
}
