//! Writes an expression in the terms of `fatbin::require`.

use crate::known::{Method, is_number};
use crate::tree::{Expression, Form, Operator};
use proc_macro::{Group, Literal, TokenStream, TokenTree};

pub fn widened(expression: &Expression, module: TokenStream, trace: TokenStream) -> TokenStream {
    let mut signed = Vec::new();
    expression.comparisons(&mut |left, operator, right| {
        for (side, bound, below) in [(left, right, "<"), (right, left, ">")] {
            let admits_negatives = match operator.text {
                "!=" => false,
                text => is_negative(bound) || text == below && bound.text() == "0",
            };
            if admits_negatives {
                signed.push((side.text(), bound.text().replacen('-', "", 1)));
            }
        }
    });
    Writer {
        module,
        trace,
        signed,
    }
    .write(expression)
}

/// `-1`, `-limit` or `i32::MIN`.
fn is_negative(side: &Expression) -> bool {
    let text = side.text().replace(' ', "");
    match side.form {
        Form::Negation(_) => true,
        Form::Constant => text.ends_with("::MIN") && text.starts_with('i'),
        _ => false,
    }
}

struct Writer {
    module: TokenStream,
    trace: TokenStream,
    /// The sides that the condition compares with a negative number, which are thus no sizes,
    /// each with that number without its sign.
    signed: Vec<(String, String)>,
}

impl Writer {
    fn write(&self, expression: &Expression) -> TokenStream {
        let (module, written) = (&self.module, &expression.written);
        match &expression.form {
            Form::Integer => fill("#::Wide::of(# as i128)", &[module, written]),
            Form::Constant | Form::Plain(_) => {
                fill("#::Operand::operand(#)", &[module, expression.code()])
            }
            Form::Float => fill("(# as f64)", &[written]),
            Form::Not(inner) => fill("(!#)", &[&self.write(inner)]),
            // An operator would need the type of a float variable before it is inferred.
            Form::Negation(inner) => fill("::core::ops::Neg::neg(#)", &[&self.write(inner)]),
            Form::Binary(left, operator, right) if operator.compares() => {
                self.comparison(left, *operator, right)
            }
            Form::Binary(left, operator, right) => {
                let template = format!("(# {} #)", operator.text);
                fill(&template, &[&self.write(left), &self.write(right)])
            }
            // Only `as` can turn an enum or a pointer into a number.
            Form::Cast(inner, to) if matches!(inner.form, Form::Constant | Form::Plain(_)) => {
                self.cast(inner.code(), to)
            }
            Form::Cast(inner, to) => {
                let parts = [module, to, &self.write(inner), &self.trace, &text(inner)];
                fill("#::convert::<#, _>(#, &#, #)", &parts)
            }
            Form::Call(method, name, arguments) => {
                let mut arguments = arguments.iter().map(|argument| match method {
                    Method::TakesSign => self.signed(argument),
                    Method::Tests => {
                        let parts = [&self.trace, &text(argument), &self.write(argument)];
                        fill("#.checked(#, #)", &parts)
                    }
                    _ => self.write(argument),
                });
                let (receiver, name) = (arguments.next(), TokenTree::from(name.clone()).into());
                let rest = arguments.map(|argument| fill("#,", &[&argument])).collect();
                fill("#.#(#)", &[&receiver.unwrap_or_default(), &name, &rest])
            }
            Form::Question(callee, arguments, body) => fill(
                "#(# -> bool { # })",
                &[callee, arguments, &self.write(body)],
            ),
            Form::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.write(part));
                fill("(if # { # } else { # })", &[&condition, &then, &otherwise])
            }
        }
    }

    fn cast(&self, value: &TokenStream, to: &TokenStream) -> TokenStream {
        let (module, name) = (&self.module, to.to_string());
        // A cast moves an enum that is not `Copy`, so one must do where it can.
        let is_integer = is_number(&name) && !name.starts_with('f');
        let source = if is_integer { "exact" } else { "value" };
        let template = format!(
            "(match # {{ value => {{
                let is_nan = #::Probe(&value).is_nan();
                let exact = value as i128;
                #::Target::cast({source} as #, exact, is_nan)
            }} }})"
        );
        fill(&template, &[value, module, module, to])
    }

    fn comparison(&self, left: &Expression, operator: Operator, right: &Expression) -> TokenStream {
        // Beside a length, a negative value is an error whatever else the condition allows.
        let is_bound = |side: &Expression, other: &Expression| {
            let is_constant = matches!(other.form, Form::Integer | Form::Constant);
            let mut bounds = self.signed.iter().filter(|(it, _)| *it == side.text());
            bounds.any(|(_, bound)| is_constant || bound.trim() == other.text())
        };
        let has_sign = is_negative(left)
            || is_negative(right)
            || is_bound(left, right)
            || is_bound(right, left);
        let side = |side| {
            let value = if has_sign {
                self.signed(side)
            } else {
                self.write(side)
            };
            fill("(#, #)", &[&text(side), &value])
        };
        let template = format!(
            "#.compare(#, #, |left, right| left {} right)",
            operator.text
        );
        fill(&template, &[&self.trace, &side(left), &side(right)])
    }

    fn signed(&self, expression: &Expression) -> TokenStream {
        fill(
            "#::Comparable::signed(#)",
            &[&self.module, &self.write(expression)],
        )
    }
}

fn text(expression: &Expression) -> TokenStream {
    string(&expression.text())
}

pub fn string(text: &str) -> TokenStream {
    TokenTree::from(Literal::string(text)).into()
}

/// The tokens of `template`, with the next of `parts` in place of each `#`.
pub fn fill(template: &str, parts: &[&TokenStream]) -> TokenStream {
    fn replace(tokens: TokenStream, parts: &mut std::slice::Iter<'_, &TokenStream>) -> TokenStream {
        let replaced = tokens.into_iter().map(|token| match token {
            TokenTree::Punct(mark) if mark.as_char() == '#' => {
                TokenStream::clone(parts.next().expect("a part for each mark"))
            }
            TokenTree::Group(group) => {
                let inner = replace(group.stream(), parts);
                TokenTree::from(Group::new(group.delimiter(), inner)).into()
            }
            other => other.into(),
        });
        replaced.collect()
    }
    let template = template.replace('#', " # ");
    replace(
        template.parse().expect("a template is Rust"),
        &mut parts.iter(),
    )
}
