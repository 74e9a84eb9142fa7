//! Reads calls of methods, functions and macros.
//!
//! A name does not tell whose function it is. Each call that is run as it is written therefore
//! gets a check, which compiles only if the function is the one that the name is listed for.

use super::{Parser, plain, plain_list, whole};
use crate::known::{self, Family, Function, Method};
use crate::tree::{Expression, Form, Operator};
use crate::{Refusal, Result, emit::fill};
use proc_macro::{Delimiter, Ident, Span, TokenStream, TokenTree};

impl Parser<'_> {
    /// What follows a dot.
    pub(super) fn member(&mut self, receiver: Expression) -> Result<Form> {
        let start = self.at;
        let field = |name| Ok(Form::Plain(fill("(#).#", &[plain(&receiver)?, &name])));
        // A position in a tuple may have come as a fragment of the user's macro.
        let is_position = matches!(self.peek(), Some(TokenTree::Literal(_)));
        if is_position || self.take_group(Delimiter::None).is_some() {
            self.at += usize::from(is_position);
            return field(self.since(start));
        }
        let name = self.word()?;
        let word = self.since(start);
        let arguments = self.take_group(Delimiter::Parenthesis);
        if arguments.is_none() && !self.sees("::") {
            return field(word);
        }
        if word.to_string() == "unwrap_or" && may_report_overflow(receiver.written.clone()) {
            let what = "the method `unwrap_or` here, where it would hide an overflow";
            return Err(Refusal::new(
                name.span(),
                what,
                "write the arithmetic out, or use `?`",
            ));
        }
        let callee = |family| Ok(fill("#.#", &[&self.of_family(family, &receiver)?, &word]));
        match (known::method(&name.to_string()), arguments) {
            (Some(Method::Reads(family)), Some(arguments)) => {
                let callee = callee(family)?;
                let arguments = plain_list(&self.inside(&arguments).list()?)?;
                Ok(Form::Plain(fill("#(#)", &[&callee, &arguments])))
            }
            (Some(Method::Asks(family)), Some(arguments)) => {
                self.inside(&arguments).question(callee(family)?)
            }
            (Some(method), Some(arguments)) => {
                let mut arguments = self.inside(&arguments).list()?;
                arguments.insert(0, receiver);
                Ok(Form::Call(method, name, arguments))
            }
            _ => Err(Refusal::opaque(
                name.span(),
                &format!("the method `{name}`"),
            )),
        }
    }

    /// The code of `value`, which compiles only if its type is of `family`.
    fn of_family(&self, family: Family, value: &Expression) -> Result<TokenStream> {
        let borrow = if family.is_consumed() { "" } else { "&" };
        let template = format!("#::known({borrow}(#), #::family::{family:?})");
        Ok(fill(&template, &[self.module, plain(value)?, self.module]))
    }

    /// Reads `|view| view.len() >= n`, after any plain arguments.
    fn question(&mut self, callee: TokenStream) -> Result<Form> {
        let mut arguments = Vec::new();
        while !self.sees("|") {
            arguments.push(self.expression(0)?);
            self.take(",")
                .then_some(())
                .ok_or_else(|| self.surprise())?;
        }
        let start = self.at;
        self.take("|");
        while !self.take("|") {
            self.peek().ok_or_else(|| self.surprise())?;
            self.at += 1;
        }
        let body = whole(
            self.tokens[self.at..].iter().cloned().collect(),
            self.module,
        )?;
        if body.is_number() || arguments.iter().any(Expression::is_number) {
            return Err(gives_a_number(body.span));
        }
        let head = fill("# #", &[&plain_list(&arguments)?, &self.since(start)]);
        Ok(Form::Question(callee, head, body.into()))
    }

    /// What starts with the path that has just been read.
    pub(super) fn named(&mut self, start: usize, path: &[String]) -> Result<Form> {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let (name, span) = (path[path.len() - 1], self.tokens[self.at - 1].span());
        let (end, callee) = (self.at, self.since(start));
        if !self.sees("!=") && self.take("!") {
            return match (&path[..], self.take_group(Delimiter::Parenthesis)) {
                (["matches"] | ["std" | "core", "matches"], Some(arguments)) => {
                    self.inside(&arguments).matches()
                }
                ([.., "size"], Some(arguments)) => {
                    let template = "({ let #::Genuine = #!(@genuine); #!(#) })";
                    let parts = [self.module, &callee, &callee, &arguments.stream()];
                    Ok(Form::Plain(fill(template, &parts)))
                }
                _ => Err(Refusal::opaque(span, &format!("the macro `{name}!`"))),
            };
        }
        let Some(arguments) = self.take_group(Delimiter::Parenthesis) else {
            let is_constant = !name.contains(char::is_lowercase);
            return Ok(if is_constant {
                Form::Constant
            } else {
                Form::Plain(callee)
            });
        };
        let mut items = self.inside(&arguments).list()?;
        match (known::function(&path), known::method(name)) {
            (Some(Function::Reads(home)), _) => {
                let template = format!("#::standard((#, ::core::{home}::{name})).0(#)");
                let parts = [self.module, &callee, &plain_list(&items)?];
                Ok(Form::Plain(fill(&template, &parts)))
            }
            (Some(Function::Tries), _) if items.len() == 1 => {
                let number = self.of_family(Family::Number, &items[0])?;
                Ok(Form::Plain(fill("#(#)", &[&callee, &number])))
            }
            (Some(Function::Converts), _) if items.len() == 1 => {
                // All but the `::from`.
                let owner = self.tokens[start..end - 3].iter().cloned().collect();
                Ok(Form::Cast(items.remove(0).into(), owner))
            }
            (Some(Function::Method), Some(method @ (Method::Computes | Method::TakesSign)))
                if !items.is_empty() =>
            {
                Ok(Form::Call(method, Ident::new(name, span), items))
            }
            _ => Err(Refusal::opaque(span, &format!("the function `{name}`"))),
        }
    }

    /// Reads the arguments of `matches!`. A pattern computes nothing, but a guard could.
    fn matches(&mut self) -> Result<Form> {
        let value = self.expression(0)?;
        let (value, start) = (plain(&value)?, self.at);
        while let Some(token) = self.peek() {
            if token.to_string() == "if" {
                return Err(Refusal::opaque(token.span(), "a guard in `matches!`"));
            }
            self.at += 1;
        }
        let pattern = self.tokens[start..].iter().cloned().collect();
        Ok(Form::Plain(fill(
            "::core::matches!(# #)",
            &[value, &pattern],
        )))
    }
}

/// Refuses `option.map_or(..) >= n`, for which the compiler's own errors would be of no help.
pub(super) fn refuse_question_as_number(
    left: &Expression,
    operator: Operator,
    right: &Expression,
) -> Result<()> {
    let takes_numbers = operator.computes() || operator.text.starts_with(['<', '>']);
    for (side, other) in [(left, right), (right, left)] {
        if matches!(side.form, Form::Question(..)) && (takes_numbers || other.is_number()) {
            return Err(gives_a_number(side.span));
        }
    }
    Ok(())
}

fn gives_a_number(span: Span) -> Refusal {
    let next_step = "compare inside it, as in `bias.is_some_and(|bias| bias.len() >= n)`";
    Refusal::new(span, "a closure that gives a number", next_step)
}

/// Whether a `None` or an `Err` from this code may stand for a number that was too large.
fn may_report_overflow(code: TokenStream) -> bool {
    let mut previous = String::new();
    code.into_iter().any(|token| {
        if let TokenTree::Group(group) = &token {
            return may_report_overflow(group.stream());
        }
        let word = token.to_string();
        let is_size = previous == "size" && word == "!";
        previous = word;
        is_size || previous == "try_from" || known::reports_overflow(&previous)
    })
}
