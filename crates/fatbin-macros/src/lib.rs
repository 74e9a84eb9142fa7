//! The parser behind `fatbin::require!` and `fatbin::size!`, and the derive of `fatbin::Lend`. Use those.
//!
//! It is a procedural macro because no other kind can see into an expression that a user's macro
//! hands on. Every user compiles it, so it has no dependencies.
#![forbid(unsafe_code)]

mod emit;
mod known;
mod lend;
mod parse;
mod tree;

use proc_macro::{Span, TokenStream};

/// Takes `fatbin`'s path, a trace's name and an expression, and gives the widened expression.
#[doc(hidden)]
#[proc_macro]
pub fn widen(input: TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let (root, trace) = (tokens.next(), tokens.next());
    let module = emit::fill("#::require", &[&root.into_iter().collect()]);
    let tree = parse::whole(tokens.collect(), &module);
    let widened = tree.map(|tree| emit::widened(&tree, module, trace.into_iter().collect()));
    widened.unwrap_or_else(Refusal::into_error)
}

/// Lends each field of a struct, but for those marked `#[lend(skip)]`.
#[proc_macro_derive(Lend, attributes(lend))]
pub fn lend(item: TokenStream) -> TokenStream {
    let message = "`Lend` can be derived only for a struct: write its two methods for this type";
    let refusal = || Refusal {
        span: Span::call_site(),
        message: message.into(),
    };
    lend::derive(item).unwrap_or_else(|| refusal().into_error_item())
}

type Result<T> = std::result::Result<T, Refusal>;

/// A form that is not on the list.
struct Refusal {
    span: Span,
    message: String,
}

impl Refusal {
    fn new(span: Span, what: &str, next_step: &str) -> Self {
        let message = format!("`require!` and `size!` cannot check {what}: {next_step}");
        Self { span, message }
    }

    /// For what may hide arithmetic.
    fn opaque(span: Span, what: &str) -> Self {
        let next_step = "write sizes out with `+`, `-`, `*` and `/`, which cannot wrap here. If it \
                         hides no arithmetic, give its value a name with `let` first";
        Self::new(span, what, next_step)
    }

    fn into_error(self) -> TokenStream {
        let error = emit::fill("::core::compile_error!(#)", &[&emit::string(&self.message)]);
        let place = |mut token: proc_macro::TokenTree| {
            token.set_span(self.span);
            token
        };
        error.into_iter().map(place).collect()
    }

    fn into_error_item(self) -> TokenStream {
        emit::fill("#;", &[&self.into_error()])
    }
}
