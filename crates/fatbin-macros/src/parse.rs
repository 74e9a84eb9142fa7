//! Reads an expression, and refuses each form that is not listed here.

use crate::known::{self, Function, Method};
use crate::tree::{Expression, Form, Operator};
use crate::{Refusal, Result, emit::fill};
use proc_macro::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};

/// One expression, which a comma may follow.
pub fn whole(tokens: TokenStream) -> Result<Expression> {
    let mut parser = Parser::new(tokens);
    let expression = parser.expression(0)?;
    parser.take(",");
    parser.end().map(|()| expression)
}

fn list(group: &Group) -> Result<Vec<Expression>> {
    let mut parser = Parser::new(group.stream());
    let mut items = Vec::new();
    while parser.peek().is_some() {
        items.push(parser.expression(0)?);
        if !parser.take(",") {
            parser.end()?;
        }
    }
    Ok(items)
}

/// What is handed to code that we do not widen must need no widening.
fn plain(expression: &Expression) -> Result<()> {
    if expression.is_plain() {
        return Ok(());
    }
    Err(Refusal::new(
        expression.span,
        &format!("`{}` in this place", expression.text()),
        "compute it first, as in `let i = size!(row * width)?;`",
    ))
}

fn plain_list(group: &Group) -> Result<Form> {
    list(group)?
        .iter()
        .try_for_each(plain)
        .map(|()| Form::Plain)
}

struct Parser {
    tokens: Vec<TokenTree>,
    at: usize,
}

impl Parser {
    fn new(tokens: TokenStream) -> Self {
        let tokens = tokens.into_iter().collect();
        Self { tokens, at: 0 }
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
            plain(&self.prefixed()?).map(|()| Form::Plain)?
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
                plain(&value).map(|()| Form::Plain)?
            } else if let Some(index) = self.take_group(Delimiter::Bracket) {
                plain(&value).and_then(|()| plain_list(&index))?
            } else if !self.sees("..") && self.take(".") {
                self.member(start, value)?
            } else {
                return Ok(value);
            };
            value = self.finish(start, form);
        }
    }

    fn member(&mut self, start: usize, receiver: Expression) -> Result<Form> {
        // A position in a tuple may have come as a fragment of the user's macro.
        let is_position = matches!(self.peek(), Some(TokenTree::Literal(_)));
        if is_position || self.take_group(Delimiter::None).is_some() {
            self.at += usize::from(is_position);
            return plain(&receiver).map(|()| Form::Plain);
        }
        let dot = self.at - 1;
        let name = self.word()?;
        let callee = self.since(start);
        let arguments = self.take_group(Delimiter::Parenthesis);
        if arguments.is_none() && !self.sees("::") {
            return plain(&receiver).map(|()| Form::Plain);
        }
        match (known::method(&name.to_string()), arguments) {
            (Some(Method::Reads), Some(arguments)) => {
                plain(&receiver).and_then(|()| plain_list(&arguments))
            }
            (Some(Method::Measures), Some(arguments)) => {
                plain(&receiver).and_then(|()| plain_list(&arguments))?;
                Ok(Form::Measure(receiver.written, self.since(dot)))
            }
            (Some(Method::Asks), Some(arguments)) => {
                plain(&receiver).and_then(|()| Self::new(arguments.stream()).question(callee))
            }
            (Some(method), Some(arguments)) => {
                let mut arguments = list(&arguments)?;
                arguments.insert(0, receiver);
                Ok(Form::Call(method, name, arguments))
            }
            _ => Err(Refusal::opaque(
                name.span(),
                &format!("the method `{name}`"),
            )),
        }
    }

    /// Reads `|view| view.len() >= n`, after any plain arguments.
    fn question(&mut self, callee: TokenStream) -> Result<Form> {
        while !self.take("|") {
            plain(&self.expression(0)?)?;
            self.take(",")
                .then_some(())
                .ok_or_else(|| self.surprise())?;
        }
        while !self.take("|") {
            self.peek().ok_or_else(|| self.surprise())?;
            self.at += 1;
        }
        let body = whole(self.tokens[self.at..].iter().cloned().collect())?;
        Ok(Form::Question(callee, self.since(0), body.into()))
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
                    Delimiter::Bracket => plain_list(&group)?,
                    Delimiter::Parenthesis => match <[_; 1]>::try_from(list(&group)?) {
                        Ok([inner]) => return Ok(inner),
                        Err(tuple) => tuple.iter().try_for_each(plain).map(|()| Form::Plain)?,
                    },
                    // A path that came as a fragment of the user's macro: `$t::MAX`.
                    Delimiter::None if self.take("::") => {
                        let mut path = vec![group.to_string()];
                        path.extend(self.path()?);
                        self.named(start, &path)?
                    }
                    _ => return whole(group.stream()),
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

    /// What starts with the path that has just been read.
    fn named(&mut self, start: usize, path: &[String]) -> Result<Form> {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let (name, span) = (path[path.len() - 1], self.tokens[self.at - 1].span());
        if !self.sees("!=") && self.take("!") {
            return match self.take_group(Delimiter::Parenthesis) {
                Some(arguments) if name == "matches" => Self::new(arguments.stream()).matches(),
                _ => Err(Refusal::opaque(span, &format!("the macro `{name}!`"))),
            };
        }
        let end = self.at;
        let Some(arguments) = self.take_group(Delimiter::Parenthesis) else {
            let is_constant = !name.contains(char::is_lowercase);
            return Ok(if is_constant {
                Form::Constant
            } else {
                Form::Plain
            });
        };
        let mut items = list(&arguments)?;
        match (known::function(&path), known::method(name)) {
            (Some(Function::Reads), _) => plain_list(&arguments),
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
        plain(&self.expression(0)?)?;
        while let Some(token) = self.peek() {
            if token.to_string() == "if" {
                return Err(Refusal::opaque(token.span(), "a guard in `matches!`"));
            }
            self.at += 1;
        }
        Ok(Form::Plain)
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

    fn peek(&self) -> Option<&TokenTree> {
        self.tokens.get(self.at)
    }

    /// Whether this punctuation comes next.
    fn sees(&self, text: &str) -> bool {
        let fits = |(index, expected)| match self.tokens.get(self.at + index) {
            Some(TokenTree::Punct(mark)) => {
                mark.as_char() == expected
                    && (index + 1 == text.len() || mark.spacing() == Spacing::Joint)
            }
            _ => false,
        };
        text.chars().enumerate().all(fits)
    }

    fn take(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn take_word(&mut self, text: &str) -> bool {
        let found = matches!(self.peek(), Some(TokenTree::Ident(word)) if word.to_string() == text);
        self.at += usize::from(found);
        found
    }

    fn take_group(&mut self, delimiter: Delimiter) -> Option<Group> {
        match self.peek().cloned() {
            Some(TokenTree::Group(group)) if group.delimiter() == delimiter => {
                self.at += 1;
                Some(group)
            }
            _ => None,
        }
    }

    fn since(&self, start: usize) -> TokenStream {
        // The compiler ignores the invisible brackets around a macro's fragment when it gets them
        // back, so `$e.len()` would lose its grouping.
        let tokens = &self.tokens[start..self.at];
        let grouped = |(index, token): (usize, &TokenTree)| match (token, tokens.get(index + 1)) {
            (TokenTree::Group(group), Some(next))
                if group.delimiter() == Delimiter::None
                    && next.to_string() != ":"
                    && group.stream().into_iter().nth(1).is_some() =>
            {
                fill("(#)", &[&group.stream()])
            }
            _ => token.clone().into(),
        };
        tokens.iter().enumerate().map(grouped).collect()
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
