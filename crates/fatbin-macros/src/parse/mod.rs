//! Reads an expression, and refuses each form that is not listed here.

mod calls;
mod cursor;

use crate::tree::{Expression, Form, Operator};
use crate::{Refusal, Result, emit::fill};
use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

/// One expression, which a comma may follow. `module` is the path of `fatbin::require`.
pub fn whole(tokens: TokenStream, module: &TokenStream) -> Result<Expression> {
    let mut parser = Parser::new(tokens, module);
    let expression = parser.expression(0)?;
    parser.take(",");
    parser.end().map(|()| expression)
}

/// The code of what is handed to something that we do not widen, which must need no widening.
fn plain(expression: &Expression) -> Result<&TokenStream> {
    if expression.is_plain() {
        return Ok(expression.code());
    }
    Err(Refusal::new(
        expression.span,
        &format!("`{}` in this place", expression.text()),
        "compute it first, as in `let i = size!(row * width)?;`",
    ))
}

/// The same for several, with a comma after each.
fn plain_list(items: &[Expression]) -> Result<TokenStream> {
    items
        .iter()
        .map(|item| Ok(fill("#,", &[plain(item)?])))
        .collect()
}

struct Parser<'a> {
    tokens: Vec<TokenTree>,
    at: usize,
    module: &'a TokenStream,
}

impl<'a> Parser<'a> {
    fn new(tokens: TokenStream, module: &'a TokenStream) -> Self {
        let tokens = tokens.into_iter().collect();
        Self {
            tokens,
            at: 0,
            module,
        }
    }

    fn inside(&self, group: &Group) -> Self {
        Self::new(group.stream(), self.module)
    }

    fn list(mut self) -> Result<Vec<Expression>> {
        let mut items = Vec::new();
        while self.peek().is_some() {
            items.push(self.item()?);
            if !self.take(",") {
                self.end()?;
            }
        }
        Ok(items)
    }

    /// An expression, or a range with plain ends.
    fn item(&mut self) -> Result<Expression> {
        let start = self.at;
        let mut code = TokenStream::new();
        if !self.sees("..") {
            let first = self.expression(0)?;
            if !self.sees("..") {
                return Ok(first);
            }
            code.extend([plain(&first)?.clone()]);
        }
        let dots = self.at;
        _ = self.take("..=") || self.take("..");
        code.extend([self.since(dots)]);
        if self.peek().is_some() && !self.sees(",") {
            code.extend([plain(&self.expression(0)?)?.clone()]);
        }
        Ok(self.finish(start, Form::Plain(fill("(#)", &[&code]))))
    }

    fn expression(&mut self, least_rank: u8) -> Result<Expression> {
        let start = self.at;
        let mut left = self.prefixed()?;
        loop {
            let operator = Operator::all().find(|operator| self.sees(operator.text));
            let form = match operator {
                Some(operator) if operator.rank >= least_rank => {
                    self.take(operator.text);
                    let right = self.expression(operator.rank + 1)?;
                    calls::refuse_question_as_number(&left, operator, &right)?;
                    Form::Binary(left.into(), operator, right.into())
                }
                None if self.take_word("as") => {
                    let start = self.at;
                    if self.take_group(Delimiter::None).is_none() {
                        self.path()?;
                    }
                    Form::Cast(left.into(), self.since(start))
                }
                _ => return Ok(left),
            };
            left = self.finish(start, form);
        }
    }

    fn prefixed(&mut self) -> Result<Expression> {
        let start = self.at;
        let form = if self.take("!") {
            Form::Not(self.prefixed()?.into())
        } else if self.take("-") {
            Form::Negation(self.prefixed()?.into())
        } else if self.take("*") || self.take("&") {
            let mark = self.since(start);
            Form::Plain(fill("(# #)", &[&mark, plain(&self.prefixed()?)?]))
        } else {
            return self.suffixed();
        };
        Ok(self.finish(start, form))
    }

    fn suffixed(&mut self) -> Result<Expression> {
        let start = self.at;
        let mut value = self.primary()?;
        loop {
            let form = if self.take("?") {
                Form::Plain(fill("#?", &[plain(&value)?]))
            } else if let Some(index) = self.take_group(Delimiter::Bracket) {
                let mut inside = self.inside(&index);
                let index = inside.item()?;
                inside.end()?;
                Form::Plain(fill("(#)[#]", &[plain(&value)?, plain(&index)?]))
            } else if !self.sees("..") && self.take(".") {
                self.member(value)?
            } else {
                return Ok(value);
            };
            value = self.finish(start, form);
        }
    }

    fn primary(&mut self) -> Result<Expression> {
        let start = self.at;
        let form = match self.peek().cloned() {
            Some(TokenTree::Literal(literal)) => {
                self.at += 1;
                literal_form(&literal.to_string())
            }
            Some(TokenTree::Group(group)) => {
                self.at += 1;
                match group.delimiter() {
                    Delimiter::Bracket => {
                        Form::Plain(fill("[#]", &[&plain_list(&self.inside(&group).list()?)?]))
                    }
                    Delimiter::Parenthesis => match <[_; 1]>::try_from(self.inside(&group).list()?)
                    {
                        Ok([inner]) => return Ok(inner),
                        Err(tuple) => Form::Plain(fill("(#)", &[&plain_list(&tuple)?])),
                    },
                    // A path that came as a fragment of the user's macro: `$t::MAX`.
                    Delimiter::None if self.take("::") => {
                        let mut path = vec![group.to_string()];
                        path.extend(self.path()?);
                        self.named(start, &path)?
                    }
                    _ => return whole(group.stream(), self.module),
                }
            }
            _ if self.take_word("if") => self.branches()?,
            _ => {
                let path = self.path()?;
                self.named(start, &path)?
            }
        };
        Ok(self.finish(start, form))
    }

    fn branches(&mut self) -> Result<Form> {
        let (condition, then) = (self.expression(0)?, self.primary()?);
        self.take_word("else")
            .then_some(())
            .ok_or_else(|| self.surprise())?;
        Ok(Form::If(Box::new([condition, then, self.primary()?])))
    }

    /// Gives the names between the `::`, of which there is at least one.
    fn path(&mut self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if self.sees("<") {
            let start = self.at + 1;
            self.skip_angles()?;
            let owner = self.tokens[start..self.at - 1].iter().cloned();
            names.push(TokenStream::from_iter(owner).to_string());
        } else {
            self.take("::");
            names.push(self.word()?.to_string());
        }
        while self.take("::") {
            match self.sees("<") {
                true => self.skip_angles()?,
                false => names.push(self.word()?.to_string()),
            }
        }
        Ok(names)
    }

    /// Arithmetic among generic arguments is the compiler's, which refuses an overflow.
    fn skip_angles(&mut self) -> Result<()> {
        let mut depth = 0;
        loop {
            self.peek().ok_or_else(|| self.surprise())?;
            depth += i32::from(self.sees("<")) - i32::from(self.sees(">"));
            self.at += if self.sees("->") { 2 } else { 1 };
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn word(&mut self) -> Result<Ident> {
        const KEYWORDS: [&str; 14] = [
            "match", "unsafe", "loop", "while", "for", "let", "const", "async", "await", "move",
            "return", "break", "continue", "mut",
        ];
        match self.peek().cloned() {
            Some(TokenTree::Ident(word)) if !KEYWORDS.contains(&&*word.to_string()) => {
                self.at += 1;
                Ok(word)
            }
            _ => Err(self.surprise()),
        }
    }

    fn finish(&self, start: usize, form: Form) -> Expression {
        Expression {
            form,
            written: self.since(start),
            span: self.tokens[start].span(),
        }
    }

    fn end(&self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.surprise()))
    }

    fn surprise(&self) -> Refusal {
        match self.peek() {
            Some(token) => {
                Refusal::opaque(token.span(), &format!("an expression with `{token}` here"))
            }
            None => {
                let span = self
                    .tokens
                    .last()
                    .map_or(Span::call_site(), TokenTree::span);
                Refusal::new(span, "an expression that ends early", "complete it")
            }
        }
    }
}

fn literal_form(text: &str) -> Form {
    let digits = text.trim_end_matches("size");
    let is_float = !text.starts_with("0x") && digits.contains(['.', 'e', 'E', 'f']);
    match (
        text.starts_with(|first: char| first.is_ascii_digit()),
        is_float,
    ) {
        (true, false) => Form::Integer,
        (true, true) => Form::Float,
        (false, _) => Form::Constant,
    }
}
