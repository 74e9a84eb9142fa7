//! Reads PTX: its target, its kernels and their parameters, and its variables.
//!
//! ```
//! use fatbin_arch::ptx::Ptx;
//!
//! let ptx = Ptx::parse(b".version 8.4 .target sm_90a .entry idle(.param .f32 x) { ret; }")?;
//! assert_eq!(ptx.target.to_string(), "90a");
//! assert_eq!(ptx.kernels[0].parameters[0].bytes, 4);
//! assert!(ptx.kernels[0].is_empty);
//! # Ok::<(), fatbin_arch::code::Unreadable>(())
//! ```

mod argument;
pub mod bounds;
mod declaration;
mod effects;
mod flow;
mod instruction;
pub mod piece;
#[cfg(test)]
mod tests;
mod tokens;
mod value;

pub use declaration::{Class, Declaration};
pub use effects::compare_targets;

use crate::code::{Space, Unreadable};
use crate::{Arch, PtxIsa};
use declaration::{identifier, skip_parentheses};
use effects::Effects;
use flow::{Function, Symbols};
use instruction::is_name;
use std::collections::HashSet;
use tokens::Tokens;
use value::Place;

/// One PTX module, or several that were joined end to end.
#[derive(Clone, Debug)]
pub struct Ptx<'a> {
    /// The first `.version`.
    pub isa: PtxIsa,
    /// The first `.target`.
    pub target: Arch,
    /// The kernels that it defines, in order.
    pub kernels: Vec<Kernel<'a>>,
    /// The variables that it defines, in order.
    pub variables: Vec<(Space, Declaration<'a>)>,
}

/// One `.entry`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel<'a> {
    /// The name that the driver knows it by.
    pub symbol: &'a str,
    /// Its parameters, first to last.
    pub parameters: Vec<Declaration<'a>>,
    /// The largest block that `__launch_bounds__` allows. The limit is the product.
    pub max_threads: Option<[u32; 3]>,
    /// The only block shape allowed, if there is one.
    pub required_threads: Option<[u32; 3]>,
    /// The blocks in a cluster, from `__cluster_dims__`.
    pub cluster: Option<[u32; 3]>,
    /// Whether the driver takes its grid to count clusters and not blocks, as with `__block_size__`.
    pub grid_counts_clusters: bool,
    /// Whether it takes arguments and can do nothing with them, as when `#if` has removed its body
    /// or left a stub. With several targets, [`compare_targets`] completes the answer.
    pub is_empty: bool,
    effects: Effects,
    body: &'a [u8],
}

impl Kernel<'_> {
    /// For each parameter, whether the body mentions it. This reads the whole body.
    pub fn used_parameters(&self) -> Vec<bool> {
        let words: HashSet<_> = Tokens::new(self.body).collect();
        let names = self.parameters.iter().map(|parameter| parameter.name);
        names.map(|name| words.contains(name.as_bytes())).collect()
    }
}

impl<'a> Ptx<'a> {
    /// Reads uncompressed PTX. It checks no more than it needs: whether
    /// the instructions are valid is for the assembler to say.
    pub fn parse(text: &'a [u8]) -> Result<Self, Unreadable> {
        read(Tokens::new(text)).map_err(|problem| Unreadable::new("PTX", problem))
    }
}

fn read(mut tokens: Tokens<'_>) -> Result<Ptx<'_>, &'static str> {
    const CUT_OFF: &str = "it ends inside a pair of braces";
    let tokens = &mut tokens;
    let (mut isa, mut target) = (None, None);
    let (mut kernels, mut variables) = (Vec::new(), Vec::new());
    let mut symbols = Symbols::default();
    let mut previous: &[u8] = b"";
    while let Some(token) = tokens.next() {
        match token {
            b".version" => isa = isa.or(version(tokens)),
            b".target" => target = target.or(tokens.next().and_then(architecture)),
            b".entry" => {
                let mut kernel = entry(tokens).ok_or("a kernel's parameter list is malformed")?;
                if opens_body(tokens, &mut kernel).ok_or("a kernel has no body")? {
                    kernel.body = body(tokens).ok_or(CUT_OFF)?;
                    kernels.push(kernel);
                }
            }
            b".func" => {
                let name = function_name(tokens).ok_or("a function has no name")?;
                let parameters = parameter_names(tokens);
                if opens_body(tokens, &mut Kernel::default()).ok_or("a function has no body")? {
                    let body = body(tokens).ok_or(CUT_OFF)?;
                    symbols
                        .functions
                        .insert(name, Function { parameters, body });
                }
            }
            b".shared" => {
                let name = tokens.find(|token| is_name(token));
                symbols.variables.extend(name.zip(Some(Place::Shared)));
            }
            b".global" | b".const" if previous != b".extern" => {
                let space = match token {
                    b".const" => Space::Constant,
                    _ => Space::Global,
                };
                let variable = declaration::read(tokens).ok_or("a variable is malformed")?;
                symbols
                    .variables
                    .insert(variable.name.as_bytes(), Place::Variable);
                variables.push((space, variable));
            }
            b"{" => tokens.close_braces(1).ok_or(CUT_OFF)?,
            _ => {}
        }
        previous = token;
    }
    for kernel in &mut kernels {
        let parameters = kernel.parameters.iter().map(|it| it.name.as_bytes());
        let function = Function {
            parameters: parameters.collect(),
            body: kernel.body,
        };
        kernel.effects = flow::effects(&function, &kernel.parameters, &symbols);
        kernel.is_empty = kernel.effects.ignore(&kernel.parameters);
    }
    Ok(Ptx {
        isa: isa.ok_or("it has no `.version` line")?,
        target: target.ok_or("it has no `.target sm_XY` line")?,
        kernels,
        variables,
    })
}

fn version(tokens: &mut Tokens<'_>) -> Option<PtxIsa> {
    let major = tokens.number()?;
    let minor = str::from_utf8(tokens.next()?).ok()?.strip_prefix('.')?;
    let minor = minor.parse().ok()?;
    Some(PtxIsa { major, minor })
}

fn architecture(token: &[u8]) -> Option<Arch> {
    str::from_utf8(token).ok()?.parse().ok()
}

fn entry<'a>(tokens: &mut Tokens<'a>) -> Option<Kernel<'a>> {
    let mut kernel = Kernel {
        symbol: identifier(tokens.next()?)?,
        ..Kernel::default()
    };
    if tokens.take_if(b"(") {
        while !tokens.take_if(b")") {
            tokens.take_if(b".param").then_some(())?;
            kernel.parameters.push(declaration::read(tokens)?);
            tokens.take_if(b",");
        }
    }
    Some(kernel)
}

fn function_name<'a>(tokens: &mut Tokens<'a>) -> Option<&'a [u8]> {
    while tokens.take_if(b".attribute") || tokens.peek()? == b"(" {
        skip_parentheses(tokens)?;
    }
    tokens.next()
}

fn parameter_names<'a>(tokens: &mut Tokens<'a>) -> Vec<&'a [u8]> {
    if !tokens.take_if(b"(") {
        return Vec::new();
    }
    let list = tokens.take_while(|&token| token != b")");
    list.filter(|token| is_name(token)).collect()
}

/// Takes a body whose opening brace has been taken.
fn body<'a>(tokens: &mut Tokens<'a>) -> Option<&'a [u8]> {
    let rest = tokens.rest();
    tokens.close_braces(1)?;
    Some(&rest[..rest.len() - tokens.rest().len()])
}

/// Reads the directives before a body. False if there is none, because this only declares it.
fn opens_body(tokens: &mut Tokens<'_>, kernel: &mut Kernel<'_>) -> Option<bool> {
    loop {
        match tokens.next()? {
            b"{" => return Some(true),
            b";" => return Some(false),
            b".maxntid" => kernel.max_threads = Some(dimensions(tokens)?),
            b".reqntid" => kernel.required_threads = Some(dimensions(tokens)?),
            b".reqnctapercluster" => kernel.cluster = Some(dimensions(tokens)?),
            b".blocksareclusters" => kernel.grid_counts_clusters = true,
            b".pragma" => _ = tokens.find(|&token| token == b";")?,
            _ => {}
        }
    }
}

fn dimensions(tokens: &mut Tokens<'_>) -> Option<[u32; 3]> {
    let mut dimensions = [tokens.number()?, 1, 1];
    for dimension in &mut dimensions[1..] {
        if tokens.take_if(b",") {
            *dimension = tokens.number()?;
        }
    }
    Some(dimensions)
}
