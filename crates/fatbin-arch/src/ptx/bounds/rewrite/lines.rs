//! From `.loc` directives to the lines of the user's own files.

use crate::ptx::tokens::Tokens;
use std::collections::HashMap;

/// Where a statement came from.
#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    frame: Option<usize>,
    /// The compiler gives no line to code that it has moved or merged, so this is the one before.
    is_near: bool,
}

#[derive(Clone, Copy)]
struct Frame {
    file: u32,
    line: u32,
    inlined_at: Option<usize>,
}

/// The `.loc` directives of one function.
#[derive(Default)]
pub(super) struct Lines {
    pub current: Line,
    frames: Vec<Frame>,
    /// The latest frame at each file, line and column.
    latest: HashMap<[u32; 3], usize>,
}

impl Lines {
    /// Takes the rest of a `.loc`.
    pub fn read(&mut self, tokens: &mut Tokens<'_>) {
        let rest = tokens.rest();
        tokens.skip_line();
        let directive = &mut Tokens::new(&rest[..rest.len() - tokens.rest().len()]);
        let position = |it: &mut Tokens<'_>| Some([it.number()?, it.number()?, it.number()?]);
        let Some(own) = position(directive).filter(|[_, line, _]| *line > 0) else {
            self.current.is_near = true;
            return;
        };
        directive.find(|&token| token == b"inlined_at");
        let inlined_at = position(directive).map(|caller| match self.latest.get(&caller) {
            Some(&frame) => frame,
            None => self.push(caller, None),
        });
        self.current = Line {
            frame: Some(self.push(own, inlined_at)),
            is_near: false,
        };
    }

    fn push(&mut self, position @ [file, line, _]: [u32; 3], inlined_at: Option<usize>) -> usize {
        self.latest.insert(position, self.frames.len());
        self.frames.push(Frame {
            file,
            line,
            inlined_at,
        });
        self.frames.len() - 1
    }

    /// The innermost and the outermost of the lines that are in `files`.
    pub fn describe(&self, line: Line, files: &HashMap<u32, String>) -> Option<String> {
        let frame = |index: Option<usize>| index.map(|index| self.frames[index]);
        let chain = std::iter::successors(frame(line.frame), |it| frame(it.inlined_at));
        let mut own = chain.filter(|it| it.line > 0 && files.contains_key(&it.file));
        let name = |it: Frame| format!("{}:{}", files[&it.file], it.line);
        let (inner, outer) = (name(own.next()?), own.last().map(name));
        let near = if line.is_near { " or near it" } else { "" };
        Some(match outer.filter(|outer| *outer != inner) {
            Some(outer) => format!("{inner}{near}, called from {outer}"),
            None => format!("{inner}{near}"),
        })
    }
}
