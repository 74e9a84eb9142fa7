//! The ledger on a simulated GPU, which runs its streams in any order that their waits allow.

use super::Access::{Read, Write};
use super::*;
use fastrand::Rng;

/// A stream, and how many of its steps come before the point.
type Point = (usize, usize);

enum Step {
    Wait(Point),
    /// A write stores its `number`. A read must find what a sequential program would.
    Work {
        work: Use<usize>,
        number: u32,
        expected: Vec<u32>,
    },
}

struct Gpu {
    ledger: Ledger<usize, Point>,
    streams: Vec<Vec<Step>>,
    ran: Vec<usize>,
    memory: Vec<u32>,
    sequential: Vec<u32>,
    writes: u32,
}

const BYTES: u64 = 256;

fn use_of(stream: usize, bytes: Range<u64>, access: Access) -> Use<usize> {
    Use {
        stream,
        bytes,
        access,
        can_mark: true,
    }
}

impl Gpu {
    fn new(streams: usize) -> Self {
        let mut gpu = Self {
            ledger: Ledger::new(0, 0..BYTES, Access::Write),
            streams: (0..streams).map(|_| Vec::new()).collect(),
            ran: vec![0; streams],
            memory: vec![0; BYTES as usize],
            sequential: vec![0; BYTES as usize],
            writes: 0,
        };
        gpu.queue(use_of(0, 0..BYTES, Write));
        gpu
    }

    /// Enters a use as a submit does, and tells what it waits for.
    fn enter(&mut self, new: &Use<usize>) -> (Option<Ticket>, Vec<Point>) {
        let mut waits = Vec::new();
        if self.ledger.sole_user(&(0..BYTES)) == Some(&new.stream) {
            return (None, waits);
        }
        self.ledger
            .tidy(|end| matches!(end, End::Mark(&(it, steps)) if self.ran[it] >= steps));
        let ticket = self.ledger.enter(new.clone(), |end| {
            waits.push(match end {
                End::Mark(&point) => point,
                End::Stream(&other) => (other, self.streams[other].len()),
            });
            Ok::<_, ()>(waits.last().copied())
        });
        self.streams[new.stream].extend(waits.iter().copied().map(Step::Wait));
        (ticket.unwrap(), waits)
    }

    fn queue(&mut self, work: Use<usize>) -> Point {
        let bytes = &mut self.sequential[work.bytes.start as usize..work.bytes.end as usize];
        let (stream, expected) = (work.stream, bytes.to_vec());
        if work.access == Write {
            self.writes += 1;
            bytes.fill(self.writes);
        }
        let number = self.writes;
        self.streams[stream].push(Step::Work {
            work,
            number,
            expected,
        });
        (stream, self.streams[stream].len())
    }

    /// A whole submit. It gives the end of the work, and what that waits for.
    fn submit(&mut self, stream: usize, bytes: Range<u64>, access: Access) -> (Point, Vec<Point>) {
        let work = use_of(stream, bytes, access);
        let (ticket, waits) = self.enter(&work);
        let end = self.queue(work);
        ticket.inspect(|&ticket| self.ledger.mark(ticket, &end));
        (end, waits)
    }

    fn finish(&mut self, stream: usize, seed: u64) {
        self.run_to((stream, self.streams[stream].len()), seed);
    }

    /// Other streams run only as far as this one waits for them, so it overtakes all that it may.
    fn run_to(&mut self, (stream, steps): Point, seed: u64) {
        while self.ran[stream] < steps {
            match &self.streams[stream][self.ran[stream]] {
                &Step::Wait(point) => self.run_to(point, seed),
                Step::Work {
                    work,
                    number,
                    expected,
                } => {
                    let bytes = &mut self.memory[work.bytes.start as usize..][..expected.len()];
                    assert!(bytes == expected, "seed {seed}: {work:?} ran out of turn");
                    if work.access == Write {
                        bytes.fill(*number);
                    }
                }
            }
            self.ran[stream] += 1;
        }
    }
}

/// Work is queued long after it was entered, and marked later still or never, as other threads
/// would do it. Meanwhile only its borrow keeps conflicting uses away.
fn random_program(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let (streams, longest) = (random.usize(2..6), [2, 32, BYTES][random.usize(..3)]);
    let (reads, loyalty) = (random.u8(1..10), [1, 8, 400][random.usize(..3)]);
    let pace = [2, 20, 200][random.usize(..3)];
    let grain = [1, BYTES / 4, BYTES][random.usize(..3)];
    let (mut gpu, mut stream) = (Gpu::new(streams), 0);
    let mut borrowed: Vec<(Use<usize>, Option<Ticket>, Option<Point>)> = Vec::new();
    for left in (0..1000).rev() {
        if random.u32(..loyalty) == 0 {
            stream = random.usize(..streams);
        }
        let start = grain * random.u64(..BYTES / grain);
        let bytes = match random.u8(..30) {
            0 => 0..BYTES,
            _ => start..BYTES.min(start + random.u64(1..=longest).next_multiple_of(grain)),
        };
        let access = if random.u8(..10) < reads { Read } else { Write };
        let new = Use {
            can_mark: random.u8(..8) > 0,
            ..use_of(stream, bytes, access)
        };
        let conflicts = |held: &Use<usize>| {
            held.access.max(access) == Write && !overlap(&held.bytes, &new.bytes).is_empty()
        };
        if !borrowed.iter().any(|(held, ..)| conflicts(held)) {
            let (ticket, _) = gpu.enter(&new);
            borrowed.push((new, ticket, None));
        }
        while !borrowed.is_empty() && (left == 0 || random.u8(..4) > 0) {
            match borrowed.swap_remove(random.usize(..borrowed.len())) {
                (work, ticket, None) => {
                    borrowed.push((work.clone(), ticket, Some(gpu.queue(work))))
                }
                (_, Some(ticket), Some(end)) if random.u8(..20) > 0 => {
                    gpu.ledger.mark(ticket, &end)
                }
                _ => {}
            }
        }
        if random.u8(..pace) == 0 {
            gpu.finish(random.usize(..streams), seed);
        }
        assert!(gpu.ledger.claims.len() <= 3 * streams * CLAIMS_PER_STREAM);
    }
    (0..streams).for_each(|stream| gpu.finish(stream, seed));
    assert_eq!(gpu.memory, gpu.sequential, "seed {seed}");
}

#[test]
fn random_programs_get_what_sequential_ones_would() {
    (0..300).for_each(random_program);
}

#[test]
fn streams_wait_only_where_uses_conflict() {
    let gpu = &mut Gpu::new(3);
    let (written, waits) = gpu.submit(0, 10..20, Write);
    assert_eq!(waits, []);
    assert_eq!(gpu.submit(1, 0..100, Read).1, [written]);
    let (first, waits) = gpu.submit(1, 0..100, Read);
    assert_eq!(waits, [], "it has waited already");
    gpu.submit(0, 100..200, Write);
    let (second, waits) = gpu.submit(2, 0..100, Read);
    assert_eq!(
        waits,
        [written],
        "not for the other reader, or for later work"
    );
    let (rewritten, waits) = gpu.submit(0, 0..100, Write);
    assert_eq!(waits, [first, second]);
    assert_eq!(gpu.submit(1, 0..50, Write).1, [rewritten]);
    assert_eq!(gpu.submit(2, 50..100, Write).1, [rewritten]);
}

#[test]
fn the_halves_of_one_buffer_take_turns() {
    let (gpu, halves) = (&mut Gpu::new(2), [0..128, 128..BYTES]);
    let mut computed = [None; 2];
    for round in 0..1000 {
        let half = || halves[round % 2].clone();
        let (uploaded, waits) = gpu.submit(0, half(), Write);
        assert_eq!(waits, Vec::from_iter(computed[round % 2]));
        let (end, waits) = gpu.submit(1, half(), Read);
        assert_eq!(waits, [uploaded]);
        computed[round % 2] = Some(end);
        assert!(gpu.ledger.claims.len() <= 6);
    }
}

#[test]
fn memory_settles_where_it_stays_and_more_slowly_the_next_time() {
    let gpu = &mut Gpu::new(2);
    for (stream, marked_uses) in [(1, SETTLING), (0, 16 * SETTLING)] {
        let mut uses = 0;
        while gpu.ledger.sole_user(&(0..BYTES)) != Some(&stream) {
            gpu.submit(stream, 0..BYTES, Write);
            uses += 1;
        }
        assert_eq!(uses, marked_uses + 1);
    }
}

#[test]
fn readers_that_have_ended_do_not_pile_up() {
    let gpu = &mut Gpu::new(1000);
    for stream in 0..1000 {
        gpu.submit(stream, 0..BYTES, Read);
        gpu.finish(stream, 0);
        assert!(gpu.ledger.claims.len() <= FEW);
    }
}

#[test]
fn a_failed_wait_is_tried_again() {
    let gpu = &mut Gpu::new(2);
    let failed = gpu
        .ledger
        .enter(use_of(1, 0..BYTES, Write), |_| Err("lost"));
    assert_eq!(failed.err(), Some("lost"));
    assert_eq!(gpu.submit(1, 0..BYTES, Write).1, [(0, 1)]);
}
