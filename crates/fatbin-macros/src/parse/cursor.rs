//! Steps through the tokens.

use super::Parser;
use crate::emit::fill;
use proc_macro::{Delimiter, Group, Spacing, TokenStream, TokenTree};

impl Parser<'_> {
    pub(super) fn peek(&self) -> Option<&TokenTree> {
        self.tokens.get(self.at)
    }

    /// Whether this punctuation comes next.
    pub(super) fn sees(&self, text: &str) -> bool {
        let fits = |(index, expected)| match self.tokens.get(self.at + index) {
            Some(TokenTree::Punct(mark)) => {
                mark.as_char() == expected
                    && (index + 1 == text.len() || mark.spacing() == Spacing::Joint)
            }
            _ => false,
        };
        text.chars().enumerate().all(fits)
    }

    pub(super) fn take(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    pub(super) fn take_word(&mut self, text: &str) -> bool {
        let found = matches!(self.peek(), Some(TokenTree::Ident(word)) if word.to_string() == text);
        self.at += usize::from(found);
        found
    }

    pub(super) fn take_group(&mut self, delimiter: Delimiter) -> Option<Group> {
        match self.peek().cloned() {
            Some(TokenTree::Group(group)) if group.delimiter() == delimiter => {
                self.at += 1;
                Some(group)
            }
            _ => None,
        }
    }

    pub(super) fn since(&self, start: usize) -> TokenStream {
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
}
