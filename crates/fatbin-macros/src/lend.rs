//! `#[derive(Lend)]`: finds a struct's parameters and fields, and writes the two methods.

use crate::emit::fill;
use proc_macro::{Delimiter, Group, Literal, TokenStream, TokenTree};

const IMPLEMENTATION: &str = "
    impl<#> ::fatbin::Lend for #<#> where # {
        fn lend<'__lent>(&'__lent self, _to: &mut ::fatbin::Loans<'__lent>) { # }
        fn lend_mut<'__lent>(&'__lent mut self, _to: &mut ::fatbin::Loans<'__lent>) { # }
    }";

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
    let (body, is_tuple, clause) = match rest {
        [clause @ .., TokenTree::Group(body)] => (body.stream(), false, clause),
        [TokenTree::Group(body), clause @ .., _] => (body.stream(), true, clause),
        _ => (TokenStream::new(), false, rest.split_last()?.1),
    };

    let [
        mut declared,
        mut named,
        mut bounds,
        mut shared,
        mut exclusive,
    ] = [(); 5].map(|()| TokenStream::new());
    let mut names = Vec::new();
    for parameter in parameters {
        let without_default = before(parameter, "=");
        let bare = before(without_default, ":");
        let is_lifetime = bare.iter().any(|it| is(it, "'"));
        let name = &bare[bare.len() - 1 - usize::from(is_lifetime)..];
        declared.extend(fill("#,", &[&stream(without_default)]));
        named.extend(fill("#,", &[&stream(name)]));
        names.extend((!is_lifetime).then(|| name[0].to_string()));
    }
    let (body, own_names) = (Vec::from_iter(body), [name.to_string(), "Self".into()]);
    for (index, field) in list(&body).into_iter().enumerate() {
        let (attributes, field) = split_attributes(field);
        if attributes.iter().any(is_skip) {
            continue;
        }
        let (name, ty) = match is_tuple {
            true => (Literal::usize_unsuffixed(index).into(), field),
            false => (field.first()?.clone(), field.get(2..)?),
        };
        let (name, ty) = (TokenStream::from(name), stream(ty));
        // The bound of a field that holds the struct's own kind would go round.
        if mentions(ty.clone(), &names) && !mentions(ty.clone(), &own_names) {
            bounds.extend(fill("#: ::fatbin::Lend,", &[&ty]));
        }
        shared.extend(fill(
            "<# as ::fatbin::Lend>::lend(&self.#, _to);",
            &[&ty, &name],
        ));
        exclusive.extend(fill(
            "<# as ::fatbin::Lend>::lend_mut(&mut self.#, _to);",
            &[&ty, &name],
        ));
    }
    bounds.extend(clause.iter().skip(1).cloned());
    let name = name.clone().into();
    let holes = [&declared, &name, &named, &bounds, &shared, &exclusive];
    Some(fill(IMPLEMENTATION, &holes))
}

/// A field's attributes, and what follows them and its visibility.
fn split_attributes(field: &[TokenTree]) -> (&[TokenTree], &[TokenTree]) {
    let pairs = field.chunks(2).take_while(|pair| is(&pair[0], "#"));
    let (attributes, rest) = field.split_at(2 * pairs.count());
    let is_scope = |group: &Group| {
        let first = group.stream().into_iter().next();
        first.is_some_and(|it| {
            ["crate", "super", "self", "in"]
                .iter()
                .any(|word| is(&it, word))
        })
    };
    let rest = match rest {
        [word, TokenTree::Group(scope), rest @ ..] if is(word, "pub") && is_scope(scope) => rest,
        // A macro's `$vis` comes in invisible brackets.
        [first, rest @ ..]
            if matches!(first.to_string().split('(').next(), Some("pub" | ""))
                && !is_tuple(first) =>
        {
            rest
        }
        _ => rest,
    };
    (attributes, rest)
}

fn is_tuple(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Parenthesis)
}

fn is_skip(attribute: &TokenTree) -> bool {
    attribute.to_string().replace(' ', "") == "[lend(skip)]"
}

fn mentions(tokens: TokenStream, names: &[String]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), names),
        other => names.contains(&other.to_string()),
    })
}

fn before<'a>(tokens: &'a [TokenTree], mark: &str) -> &'a [TokenTree] {
    &tokens[..outermost(tokens, mark).unwrap_or(tokens.len())]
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
