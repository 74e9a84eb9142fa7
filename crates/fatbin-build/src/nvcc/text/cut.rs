//! Deals a text's kernels out into pieces. A piece is the whole text without the bodies of the other
//! kernels, and of the functions that only they call. So an edit to a body changes few pieces.
//!
//! A mark takes the place of each such body. If the compiler's output for a kernel has one, the
//! text was misread, and the file is compiled whole.

use super::{declarations, preprocessed::Preprocessed, reach::Reach};
use crate::engine::{Digest, Key, record};
use fatbin_arch::ptx::piece::ELSEWHERE;

/// Each piece pays for reading the headers again, and each edit for the other kernels in its piece.
const KERNELS_IN_A_PIECE: usize = 3;
const MOST_PIECES: usize = 48;

pub(crate) struct Cut {
    pub text: Vec<u8>,
    /// Where each body starts and ends.
    bodies: Vec<(u64, u64)>,
    /// There is none if the text defines fewer than two kernels.
    pub pieces: Vec<Share>,
}
record!(Cut: text, bodies, pieces);

/// What one piece has of the text.
pub(crate) struct Share {
    /// Of all in it that can change the code.
    pub digest: Digest,
    /// For each body.
    keeps: Vec<bool>,
}
record!(Share: digest, keeps);

impl Cut {
    /// `is_own` tells the user's files from the toolkit's and the system's.
    pub fn of(text: &Preprocessed, is_own: &dyn Fn(&str) -> bool) -> Self {
        let reach = Reach::of(&text.bytes, &text.spans(is_own));
        let ranges = reach.bodies.iter().map(|it| &it.range);
        let mut cut = Self {
            text: text.bytes.clone(),
            bodies: ranges.map(|it| (it.start as u64, it.end as u64)).collect(),
            pieces: Vec::new(),
        };
        let kernels = (0..cut.bodies.len()).filter(|&at| reach.bodies[at].is_kernel);
        let kernels = Vec::from_iter(kernels);
        let count = match kernels.len() {
            0 | 1 => return cut,
            kernels => kernels.div_ceil(KERNELS_IN_A_PIECE).clamp(2, MOST_PIECES),
        };
        let keeps_lines = text.depends_on_layout();
        let digest = |bytes: Vec<u8>| match keeps_lines {
            true => Digest::of(&bytes),
            false => Preprocessed::read(bytes).digest(false),
        };
        let outline = digest(cut.with(&vec![false; cut.bodies.len()]));
        let bodies = reach.bodies.iter();
        let bodies = Vec::from_iter(bodies.map(|it| digest(text.bytes[it.range.clone()].to_vec())));
        for number in 0..count {
            // Neighbours tend to cost alike, so they go to different pieces.
            let keeps = reach.from(kernels[number..].chunks(count).map(|it| it[0]).collect());
            let mut key = Key::new("piece").part(outline);
            for (at, body) in bodies.iter().enumerate().filter(|(at, _)| keeps[*at]) {
                key = key.part(at.to_le_bytes()).part(body);
            }
            let digest = key.finish();
            cut.pieces.push(Share { digest, keeps });
        }
        cut
    }

    pub fn piece(&self, number: usize) -> Vec<u8> {
        self.with(&self.pieces[number].keeps)
    }

    fn with(&self, keeps: &[bool]) -> Vec<u8> {
        // A function that ended without its result would let the optimiser drop the mark.
        let mark = format!("for (;;) asm volatile(\"{ELSEWHERE}\");");
        let (mut result, mut copied) = (Vec::with_capacity(self.text.len()), 0);
        for (&(start, end), &is_kept) in self.bodies.iter().zip(keeps) {
            let (start, end) = (start as usize, end as usize);
            // A kernel that cannot be emptied is in every piece, which is noticed.
            if !is_kept && let Some(rest) = declarations::emptied(&self.text[start..end]) {
                result.extend_from_slice(&self.text[copied..start]);
                result.extend_from_slice(mark.as_bytes());
                result.extend_from_slice(&rest);
                copied = end;
            }
        }
        result.extend_from_slice(&self.text[copied..]);
        result
    }
}
