//! Keeps checks from changing how a product is rounded.
//!
//! The assembler fuses a `mul` and an `add` that name no rounding, unless a branch, a call or a
//! guarded instruction lies between them. Checks add those.

use super::Body;
use super::statement::{Class, Statement};
use super::writer::{Writer, emit};
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Products {
    /// For a statement, the products that only it uses. They are made just before it.
    moved: HashMap<usize, Vec<usize>>,
    /// For each statement, whether it is such a product.
    is_moved: Vec<bool>,
    /// For each statement, whether some other product is on its way to a sum there.
    pub is_pending: Vec<bool>,
}

impl Products {
    pub fn find(body: &Body<'_>) -> Self {
        let statements = &body.statements;
        let mut mentions = vec![0_usize; body.registers.len()];
        for register in statements
            .iter()
            .flat_map(|it| it.sources().chain(it.written()))
        {
            mentions[register] += 1;
        }
        let mut products = Self {
            is_moved: vec![false; statements.len()],
            is_pending: vec![false; statements.len()],
            ..Self::default()
        };
        // The registers that hold a product of this stretch, each with its `mul`.
        let mut open = HashMap::<usize, usize>::new();
        let mut plain_since = 0;
        let mut labels = body.labels.iter().map(|&(_, at)| at).peekable();
        for (index, it) in statements.iter().enumerate() {
            while labels.next_if_eq(&index).is_some() {
                open.clear();
            }
            if it.guard.is_some() || matches!(it.opcode(), "bra" | "brx" | "call") {
                open.clear();
                continue;
            }
            if !is_plain(it) {
                plain_since = index;
            }
            let used = Vec::from_iter(it.sources().filter_map(|it| Some((it, *open.get(&it)?))));
            let is_sum = matches!(it.opcode(), "add" | "sub") && is_unrounded(it);
            for &(register, product) in used.iter().filter(|_| is_sum) {
                if mentions[register] == 2
                    && product >= plain_since
                    && register >= body.formal_registers
                    && statements[product].written().eq([register])
                    && bits(body, &statements[product]).is_some()
                {
                    products.is_moved[product] = true;
                    products.moved.entry(index).or_default().push(product);
                } else {
                    products.is_pending[product..index].fill(true);
                }
            }
            let product = match it.opcode() {
                "mul" if is_unrounded(it) => Some(index),
                "mov" | "neg" => used.iter().map(|it| it.1).min(),
                _ => None,
            };
            for register in it.written() {
                open.remove(&register);
                open.extend(product.map(|product| (register, product)));
            }
        }
        products
            .moved
            .values_mut()
            .for_each(|it| it.sort_unstable());
        products
    }
}

/// Whether a product may move past it. The assembler makes branches of some others, such as `div`,
/// and fuses nothing across those or a fence.
fn is_plain(it: &Statement<'_>) -> bool {
    let plain = "ld ldu st atom red mov cvt cvta add sub mul mad fma neg abs min max \
        shl shr and or xor not prmt bfe bfi setp selp";
    let orders = [".acquire", ".release", ".acq_rel"];
    plain.split(' ').any(|opcode| opcode == it.opcode())
        && !orders.iter().any(|order| it.has(order))
}

fn is_unrounded(it: &Statement<'_>) -> bool {
    it.has_floats() && ![".rn", ".rz", ".rm", ".rp"].iter().any(|mode| it.has(mode))
}

/// The size of a product and of its two factors.
fn bits(body: &Body<'_>, it: &Statement<'_>) -> Option<u32> {
    match body.class(it.term(0)?)? {
        Class::Integer(bits) | Class::Float(bits) => it.term(1).and(it.term(2)).map(|_| bits),
        _ => None,
    }
}

impl Writer<'_, '_> {
    /// Declares where the factors wait, since their own registers may change or leave their scope.
    pub fn declare_factors(&mut self) {
        for (index, it) in self.body.statements.iter().enumerate() {
            if self.products.is_moved[index]
                && let Some(bits) = bits(self.body, it)
            {
                emit!(self, ".reg .b{bits} #factor{index}_1, #factor{index}_2");
            }
        }
    }

    /// Makes the products that the statement at `index` uses. If it is one that is made later, this
    /// keeps its factors and tells so.
    pub fn move_products(&mut self, index: usize) -> bool {
        let statements = &self.body.statements;
        for product in self.products.moved.remove(&index).unwrap_or_default() {
            let it = &statements[product];
            let (head, result) = (it.head, it.term(0).map_or("", |it| it.text));
            let [left, right] = [1, 2].map(|operand| match it.term(operand) {
                Some(term) if term.register().is_none() => term.text.to_owned(),
                _ => format!("#factor{product}_{operand}"),
            });
            emit!(self, "{head} {result}, {left}, {right}");
        }
        let it = &statements[index];
        let Some(bits) = bits(self.body, it).filter(|_| self.products.is_moved[index]) else {
            return false;
        };
        for operand in [1, 2] {
            if let Some(term) = it.term(operand).filter(|it| it.register().is_some()) {
                let factor = term.text;
                emit!(self, "mov.b{bits} #factor{index}_{operand}, {factor}");
            }
        }
        true
    }
}
