//! Random pointer arithmetic, run with checks and without.

use super::machine::{Trace, run};
use super::{HEAD, checked};
use crate::ptx::bounds::{Entry, Manifest, Table};
use fastrand::Rng;
use std::fmt::Write;

/// Three views that lie side by side. The first is only read.
pub const START: u64 = 0x7f00_0000_0000;
pub const BYTES: u64 = 256;
pub const SPARE: u64 = 0x6000_0000_0000;
/// The kernel's fourth parameter.
const NUMBER: u64 = 8;

/// `p0` to `p3` are pointers, and the writer keeps the view of each in `v0` to `v3` by plain
/// assignment. It stores that before each access, so a trace tells what the access should be in.
struct Program {
    random: Rng,
    text: String,
    statements: usize,
}

impl Program {
    fn write(seed: u64) -> String {
        let mut program = Self {
            random: Rng::with_seed(seed),
            text: String::new(),
            statements: 0,
        };
        for (pointer, view) in [0, 1, 2, 1].into_iter().enumerate() {
            let convert = ["mov.u64", "cvta.to.global.u64"][program.random.usize(..2)];
            let _ = writeln!(
                program.text,
                "ld.param.u64 a{pointer}, [view{view}]; {convert} b{pointer}, a{pointer};
                 add.s64 p{pointer}, b{pointer}, 96; mov.u64 v{pointer}, {view};"
            );
        }
        (0..10).for_each(|_| program.step(true));
        format!(
            "{HEAD}.file 1 \"k.cu\"
             .entry k(.param .u64 view0, .param .u64 view1, .param .u64 view2, .param .u64 number) {{
             .reg .pred q, all; .reg .b32 r; .reg .b64 n, d, p<4>, v<4>, a<4>, b<4>, t<99>;
             ld.param.u64 n, [number]; mov.u32 r, 1; setp.eq.u32 q, r, 1;\n{} ret; }}",
            program.text
        )
    }

    fn step(&mut self, may_branch: bool) {
        let [to, from, other] = [(); 3].map(|()| self.random.usize(..4));
        let (step, guard) = (
            4 * self.random.i64(-12..=16),
            ["", "", "@q ", "@!q "][self.random.usize(..4)],
        );
        self.statements += 1;
        let (label, copy) = (self.statements, format!("{guard}mov.u64 v{to}, v{from};"));
        let text = match self.random.u32(..16) {
            0 => format!("{guard}add.s64 p{to}, p{from}, {step}; {copy}"),
            1 => format!("{guard}add.s64 p{to}, n, p{from}; {copy}"),
            2 => format!("{guard}sub.s64 p{to}, p{from}, n; {copy}"),
            3 => format!("{guard}and.b64 p{to}, p{from}, -32; {copy}"),
            4 => format!(
                "selp.b64 p{to}, p{from}, p{other}, q; selp.b64 v{to}, v{from}, v{other}, q;"
            ),
            5 => format!("sub.s64 d, p{from}, p{other}; {guard}add.s64 p{to}, d, p{other}; {copy}"),
            6 => format!(
                "neg.s64 d, p{other}; add.s64 d, d, p{from}; {guard}add.s64 p{to}, p{other}, d; {copy}"
            ),
            7 => format!(
                "setp.le.u64 q, p{from}, p{other}; min.u64 p{to}, p{from}, p{other}; selp.b64 v{to}, v{from}, v{other}, q;"
            ),
            8 => format!("{{ .reg .b64 p{to}; mov.u64 p{to}, 5; setp.lt.u32 q, r, 8000000; }}"),
            9 | 10 if may_branch => {
                let _ = writeln!(
                    self.text,
                    "@{}q bra skip{label};",
                    ["", "!"][self.random.usize(..2)]
                );
                (0..3).for_each(|_| self.step(false));
                format!("skip{label}:")
            }
            11 => self.access(guard, from, &format!("st.global.u32 [p{from}+{step}], r")),
            // Through a register that nothing else mentions.
            12 => {
                let load = self.access("", from, &format!("ld.global.u32 r, [t{label}]"));
                format!("add.s64 t{label}, p{from}, {step};{load}")
            }
            // At the edge of a view, on either side.
            13 => {
                let edge = [0, 252, 0, 252, -4, 256][self.random.usize(..6)];
                let load = self.access("", to, &format!("ld.global.u32 r, [p{to}]"));
                format!("add.s64 p{to}, b2, {edge}; mov.u64 v{to}, 2;{load} add.s64 p{to}, b2, 96;")
            }
            14 => {
                let load = format!("ld.global.u32 r, [p{from}]");
                let [first, second] = [(); 2].map(|()| self.access("", from, &load));
                format!("{first} add.s64 p{from}, p{from}, {step};{second}")
            }
            _ => String::from_iter((0..self.random.u32(1..4)).map(|_| {
                let offset = 4 * self.random.i64(-20..30) + i64::from(self.random.u32(..40) == 0);
                self.access(guard, from, &format!("ld.global.u32 r, [p{from}+{offset}]"))
            })),
        };
        let _ = writeln!(self.text, "{text}");
    }

    /// Odd lines say which view the access on the next line is meant for.
    fn access(&mut self, guard: &str, pointer: usize, access: &str) -> String {
        self.statements += 1;
        let line = 2 * self.statements;
        format!(
            "\n.loc 1 {} 0\n{guard}st.global.u64 [{SPARE}], v{pointer};\n.loc 1 {line} 0\n{guard}{access};",
            line - 1
        )
    }
}

fn entry(view: u64) -> Entry {
    let base = START + view * BYTES;
    Entry {
        base,
        read_end: base + BYTES,
        write_end: if view == 0 { base } else { base + BYTES },
        view: view + 1,
    }
}

pub fn table(manifest: &Manifest) -> Vec<u64> {
    let kernel = &manifest.kernels[0];
    let views = kernel.words.iter().map(|it| match it.parameter {
        view @ ..3 => entry(view as u64),
        _ => Entry::OPEN,
    });
    let entries = Vec::from_iter([Entry::OPEN; 3].into_iter().chain(views));
    let mut words = vec![SPARE + 4096; size_of::<Table>() / 8];
    words[std::mem::offset_of!(Table, entries) / 8] = entries.len() as u64;
    words.extend(
        entries
            .iter()
            .flat_map(|it| [it.base, it.read_end, it.write_end, it.view]),
    );
    words
}

/// The line, the address and the view of the first access that is bad.
fn first_bad(plain: &Trace) -> Option<(usize, u64, u64)> {
    plain.accesses.chunks(2).find_map(|pair| {
        let (view, (line, address, stored)) = (pair[0].2?, pair[1]);
        let it = entry(view);
        let end = if stored.is_some() {
            it.write_end
        } else {
            it.read_end
        };
        let is_good = it.base <= address && address + 4 <= end && address % 4 == 0;
        (!is_good).then_some((line, address, view))
    })
}

#[test]
fn the_first_bad_access_is_reported_and_without_one_nothing_changes() {
    let programs = std::env::var("BOUNDS_PROGRAMS").map_or(300, |it| it.parse().unwrap());
    let (mut bad, mut flattened, mut runs) = (0, 0, 0);
    for seed in 0..programs {
        let text = Program::write(seed);
        let (rewritten, manifest) = checked(&text);
        let bytes = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
        let own = [START, START + BYTES, START + 2 * BYTES, NUMBER].map(|it| bytes(&[it]));
        let table = table(&manifest);
        let plain = run(&text, &own);
        let found = run(&rewritten, &[&own[..], &[bytes(&table)]].concat());
        flattened += usize::from(rewritten.contains("and.pred %fatbin_runs"));
        runs += usize::from(manifest.sites.iter().any(|it| it.parts.len() > 1));

        let Some((line, address, view)) = first_bad(&plain) else {
            assert_eq!(
                (found.finding, &found.accesses),
                (None, &plain.accesses),
                "seed {seed}:\n{text}"
            );
            continue;
        };
        bad += 1;
        let is_allowed =
            |at: u64| (START + BYTES..START + 3 * BYTES).contains(&at) || at >> 32 == SPARE >> 32;
        let mut stores = found.accesses.iter().filter(|it| it.2.is_some());
        assert!(stores.all(|it| is_allowed(it.1)), "seed {seed}:\n{text}");

        // Reads that share a check are reported when the first of them is made.
        let (lowest, site_and_tag) = found
            .finding
            .unwrap_or_else(|| panic!("seed {seed}:\n{text}"));
        let site = &manifest.sites[site_and_tag as usize >> 8];
        let reported = table[size_of::<Table>() / 8 + 4 * (site_and_tag as usize & 255) + 3];
        let is_it = |(distance, source): &(u32, String)| {
            (lowest + u64::from(*distance), source, reported)
                == (address, &format!("k.cu:{line}"), view + 1)
        };
        let is_earlier_run =
            site.parts.len() > 1 && site.parts[0].1[5..].parse::<usize>().unwrap() < line;
        assert!(
            site.parts.iter().any(is_it) || is_earlier_run,
            "seed {seed}: {site:?}\n{text}"
        );
    }
    let share = |count: usize| count as f64 / programs as f64;
    let shares = [bad, flattened, runs].map(share);
    assert!(
        shares.iter().all(|it| (0.05..0.8).contains(it)),
        "{shares:?}"
    );
}
