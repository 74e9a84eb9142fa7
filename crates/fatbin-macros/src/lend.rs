//! `#[derive(Lend)]`: finds a struct's parameters and fields, and writes the two methods.

use crate::emit::fill;
use proc_macro::{Delimiter, Literal, TokenStream, TokenTree};

const IMPLEMENTATION: &str = "
    impl<#> ::fatbin::Lend for #<#> # {
        fn lend<'__lent>(&'__lent self, _to: &mut ::fatbin::Loans<'__lent>) { # }
        fn lend_mut<'__lent>(&'__lent mut self, _to: &mut ::fatbin::Loans<'__lent>) { # }
    }";
const IMPORT: &str = "#[allow(unused_imports)] use ::fatbin::abi::NoMemory as _;";

/// `None` if the item is no struct.
pub fn derive(item: TokenStream) -> Option<TokenStream> {
    let tokens = Vec::from_iter(item);
    let at = tokens.iter().position(|it| is(it, "struct"))?;
    let (name, rest) = tokens[at + 1..].split_first()?;
    let (parameters, rest) = match rest.split_first() {
        Some((open, inside)) if is(open, "<") => {
            let (parameters, rest) = inside.split_at(outermost(inside, ">")?);
            (list(parameters), &rest[1..])
        }
        _ => (Vec::new(), rest),
    };
    let (fields, bounds): (Vec<TokenTree>, _) = match rest {
        [bounds @ .., TokenTree::Group(body)] => {
            let body = Vec::from_iter(body.stream());
            let name = |field: &[TokenTree]| field.get(outermost(field, ":")? - 1).cloned();
            (list(&body).into_iter().filter_map(name).collect(), bounds)
        }
        [TokenTree::Group(body), bounds @ .., _] if body.delimiter() == Delimiter::Parenthesis => {
            let count = list(&Vec::from_iter(body.stream())).len();
            let index = |index| Literal::usize_unsuffixed(index).into();
            ((0..count).map(index).collect(), bounds)
        }
        _ => (Vec::new(), &rest[..rest.len().saturating_sub(1)]),
    };

    let (mut declared, mut named) = (TokenStream::new(), TokenStream::new());
    for parameter in parameters {
        let without_default = &parameter[..outermost(parameter, "=").unwrap_or(parameter.len())];
        let bare =
            &without_default[..outermost(without_default, ":").unwrap_or(without_default.len())];
        let is_lifetime = bare.iter().any(|it| is(it, "'"));
        declared.extend(fill("#,", &[&stream(without_default)]));
        named.extend(fill(
            "#,",
            &[&stream(&bare[bare.len() - 1 - usize::from(is_lifetime)..])],
        ));
    }
    let body = |call| {
        let calls = fields.iter().map(|it| fill(call, &[&it.clone().into()]));
        IMPORT
            .parse()
            .into_iter()
            .chain(calls)
            .collect::<TokenStream>()
    };
    let holes = [
        &declared,
        &name.clone().into(),
        &named,
        &stream(bounds),
        &body("::fatbin::abi::Field(&self.#).lend(_to);"),
        &body("::fatbin::abi::Field(&mut self.#).lend_mut(_to);"),
    ];
    Some(fill(IMPLEMENTATION, &holes))
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

/// Where `mark` first is outside angle brackets.
fn outermost(tokens: &[TokenTree], mark: &str) -> Option<usize> {
    let mut depth = 0_usize;
    (0..tokens.len()).find(|&at| {
        let is_arrow = at > 0 && is(&tokens[at - 1], "-") && is(&tokens[at], ">");
        let is_found = depth == 0 && !is_arrow && is(&tokens[at], mark);
        depth += usize::from(is(&tokens[at], "<"));
        depth = depth.saturating_sub(usize::from(is(&tokens[at], ">") && !is_arrow));
        is_found
    })
}

/// The parts between the commas.
fn list(mut tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let mut parts = Vec::new();
    while !tokens.is_empty() {
        let end = outermost(tokens, ",").unwrap_or(tokens.len());
        parts.push(&tokens[..end]);
        tokens = tokens.get(end + 1..).unwrap_or_default();
    }
    parts
}
