//! An expression in the forms that are accepted.

use crate::known::Method;
use proc_macro::{Ident, Span, TokenStream};

pub struct Expression {
    pub form: Form,
    /// The user's own tokens.
    pub written: TokenStream,
    pub span: Span,
}

pub enum Form {
    Integer,
    Float,
    /// Another literal, or a name in capitals.
    Constant,
    /// Any other value that is only read: a variable, a field, an element, a length.
    /// It holds the user's tokens, with a check around each receiver and function in them.
    Plain(TokenStream),
    Not(Box<Expression>),
    Negation(Box<Expression>),
    Binary(Box<Expression>, Operator, Box<Expression>),
    Cast(Box<Expression>, TokenStream),
    /// The receiver is the first of the arguments.
    Call(Method, Ident, Vec<Expression>),
    /// Plain tokens up to the method's name, its arguments up to the closure's body, and that body.
    Question(TokenStream, TokenStream, Box<Expression>),
    /// The condition, and the two values.
    If(Box<[Expression; 3]>),
}

#[derive(Clone, Copy)]
pub struct Operator {
    pub text: &'static str,
    /// The higher binds tighter.
    pub rank: u8,
}

impl Operator {
    const COMPARISON: u8 = 3;
    const SHIFT: u8 = 7;

    /// None comes before a longer one that starts with it.
    #[rustfmt::skip]
    const ALL: [(&str, u8); 18] = [
        ("||", 1), ("&&", 2), ("<<", 7), (">>", 7),
        ("==", 3), ("!=", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
        ("|", 4), ("^", 5), ("&", 6), ("+", 8), ("-", 8), ("*", 9), ("/", 9), ("%", 9),
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::ALL
            .into_iter()
            .map(|(text, rank)| Self { text, rank })
    }

    /// Whether it is for numbers only.
    pub fn computes(self) -> bool {
        self.rank >= Self::SHIFT
    }

    pub fn compares(self) -> bool {
        self.rank == Self::COMPARISON
    }
}

impl Expression {
    /// Whether it needs no widening, because nothing in them can wrap.
    pub fn is_plain(&self) -> bool {
        match &self.form {
            Form::Integer | Form::Float | Form::Constant | Form::Plain(_) => true,
            Form::Negation(inner) => matches!(inner.form, Form::Integer | Form::Float),
            _ => false,
        }
    }

    /// What is run for a plain expression.
    pub fn code(&self) -> &TokenStream {
        match &self.form {
            Form::Plain(code) => code,
            _ => &self.written,
        }
    }

    /// Whether its form alone shows that it is no condition.
    pub fn is_number(&self) -> bool {
        match &self.form {
            Form::Integer | Form::Float | Form::Negation(_) | Form::Cast(..) => true,
            Form::Binary(_, operator, _) => operator.computes(),
            Form::Call(method, ..) => *method != Method::Tests,
            _ => false,
        }
    }

    pub fn text(&self) -> String {
        match &self.form {
            Form::Negation(inner) if inner.is_plain() => format!("-{}", inner.text()),
            _ => self.written.to_string(),
        }
    }

    /// Calls `visit` on each comparison that it is made of.
    pub fn comparisons(&self, visit: &mut dyn FnMut(&Self, Operator, &Self)) {
        let parts = match &self.form {
            Form::Integer | Form::Float | Form::Constant | Form::Plain(_) => Vec::new(),
            Form::Not(it) | Form::Negation(it) | Form::Cast(it, _) | Form::Question(.., it) => {
                vec![&**it]
            }
            Form::Binary(left, operator, right) => {
                if operator.compares() {
                    visit(left, *operator, right);
                }
                vec![&**left, right]
            }
            Form::Call(.., arguments) => arguments.iter().collect(),
            Form::If(parts) => parts.iter().collect(),
        };
        parts.into_iter().for_each(|part| part.comparisons(visit));
    }
}
