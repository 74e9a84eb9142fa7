//! Follows a kernel's arguments through its body and the functions that it calls.
//!
//! The order of instructions is ignored: a register stands for all that is ever put in it, and the
//! code is read again until nothing is new. Most kernels are settled by their first store.

use super::Declaration;
use super::argument::Words;
use super::effects::Effects;
use super::instruction::{Instruction, integer, is_name, is_special};
use super::tokens::Tokens;
use super::value::{Place, Stack, Value};
use std::collections::{HashMap, HashSet};

/// Calls that nest deeper are read later, which spares our own stack.
const DEEPEST: usize = 100;

/// A `.func` or an `.entry`.
pub(super) struct Function<'a> {
    pub parameters: Vec<&'a [u8]>,
    pub body: &'a [u8],
}

/// What the instructions of a module can name.
#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub functions: HashMap<&'a [u8], Function<'a>>,
    pub variables: HashMap<&'a [u8], Place>,
}

pub(super) fn effects<'a>(
    kernel: &Function<'a>,
    declared: &[Declaration<'_>],
    symbols: &Symbols<'a>,
) -> Effects {
    let mut flow = Flow {
        symbols,
        frames: vec![Frame::new(kernel)],
        frame_of: HashMap::new(),
        current: 0,
        depth: 0,
        stack: Stack::default(),
        shared: None,
        effects: Effects::default(),
        has_news: true,
    };
    for (name, words) in kernel.parameters.iter().zip(Words::of_each(declared)) {
        let argument = Value {
            from: words.all(),
            place: if words.are_several() {
                Place::Argument(words, 0)
            } else {
                Place::Outside
            },
            ..Value::default()
        };
        flow.set(name, argument);
    }
    while std::mem::take(&mut flow.has_news) && !flow.effects.writes_buffer {
        let mut index = 0;
        while index < flow.frames.len() {
            flow.read_function(index);
            index += 1;
        }
    }
    flow.effects
}

struct Flow<'s, 'a> {
    symbols: &'s Symbols<'a>,
    /// The kernel's, then one for each function that it reaches.
    frames: Vec<Frame<'s, 'a>>,
    frame_of: HashMap<&'a [u8], usize>,
    current: usize,
    depth: usize,
    stack: Stack,
    shared: Option<Value>,
    effects: Effects,
    has_news: bool,
}

struct Frame<'s, 'a> {
    function: &'s Function<'a>,
    values: HashMap<&'a [u8], Option<Value>>,
    /// The `.param` variables of the call that is being prepared. Every call reuses their names.
    passing: HashMap<&'a [u8], Option<Value>>,
    arrays: HashSet<&'a [u8]>,
    result: Option<Value>,
}

impl<'s, 'a> Frame<'s, 'a> {
    fn new(function: &'s Function<'a>) -> Self {
        Self {
            function,
            values: HashMap::new(),
            passing: HashMap::new(),
            arrays: HashSet::new(),
            result: None,
        }
    }
}

impl<'a> Flow<'_, 'a> {
    fn read_function(&mut self, index: usize) {
        let caller = std::mem::replace(&mut self.current, index);
        self.depth += 1;
        let mut tokens = Tokens::new(self.frames[index].function.body);
        let mut instruction = Instruction::default();
        while !self.effects.writes_buffer && instruction.read(&mut tokens).is_some() {
            self.step(&instruction);
        }
        self.depth -= 1;
        self.current = caller;
    }

    fn step(&mut self, instruction: &Instruction<'a>) {
        if let Some(guard) = instruction.guard {
            self.test(self.get(guard));
        }
        match instruction.opcode {
            [b'.', ..] => self.declare(instruction),
            b"call" => self.call(instruction),
            b"trap" | b"brkpt" => self.effects.stops = true,
            b"brx" => self.test(self.all(&instruction.operands)),
            b"nanosleep" => {
                self.effects.waits = true;
                self.test(self.all(&instruction.operands));
            }
            // The cache is one more variable that later launches see.
            b"prefetch" | b"prefetchu" => {
                let address = self.all(&instruction.operands);
                self.store(address.at(Place::Variable), 0, Value::default());
            }
            b"bra" | b"fence" => {}
            _ => match instruction.split_at_address() {
                Some(parts) => self.access(instruction, parts),
                // With no address, it can only change registers.
                None => self.compute(instruction),
            },
        }
    }

    fn declare(&mut self, instruction: &Instruction<'a>) {
        let Some(&name) = instruction.operands.iter().find(|token| is_name(token)) else {
            return;
        };
        let frame = &mut self.frames[self.current];
        let place = match instruction.opcode {
            b".param" => {
                frame.passing.insert(name, None);
                return;
            }
            b".shared" => Place::Shared,
            // Compilers write one array for a whole frame.
            b".local" => {
                frame.arrays.insert(name);
                let start = self.current as u64 * Stack::FRAME;
                Place::Stack((frame.arrays.len() == 1).then_some(start))
            }
            _ => return,
        };
        self.set(name, Value::default().at(place));
    }

    fn compute(&mut self, instruction: &Instruction<'a>) {
        let (results, sources) = instruction.split_first();
        let value = match (instruction.opcode, sources) {
            (b"mov", [b"%clock" | b"%clock64" | b"%globaltimer" | b"%globaltimer_lo"]) => {
                self.effects.waits = true;
                self.all(sources)
            }
            // The address of a parameter, which is not what the parameter holds.
            (b"mov", [name]) if self.frames[self.current].function.parameters.contains(name) => {
                match self.get(name) {
                    of_struct @ Value {
                        place: Place::Argument(..),
                        ..
                    } if self.current == 0 => of_struct,
                    other => other.at(Place::Anywhere),
                }
            }
            (b"cvta", _) if instruction.has(b".shared") => self.all(sources).at(Place::Shared),
            (b"mov" | b"cvta", [name]) => self.get(name),
            (b"add", [a, _, b]) => self.get(a).plus(self.get(b), integer(b)),
            (b"selp", [a, _, b, _, condition]) => {
                let choice = self.get(a).or(self.get(b));
                choice.with(self.get(condition)).at(choice.place)
            }
            (b"setp", _) => self.all(sources).at(Place::Outside),
            _ => self.all(sources),
        };
        self.set_all(results, value);
    }

    fn access(&mut self, instruction: &Instruction<'a>, parts: [&[&'a [u8]]; 3]) {
        let [results, address, sources] = parts;
        let reads_only = match instruction.opcode {
            b"ld" | b"ldu" | b"ldmatrix" | b"tex" | b"tld4" | b"txq" | b"suld" | b"suq" => true,
            b"wmma" => instruction.has(b".load"),
            _ => false,
        };
        let (name, mut pointer) = match *address {
            [name] => (name, self.get(name)),
            [name, [b'+'], offset] => {
                (name, self.get(name).plus(self.get(offset), integer(offset)))
            }
            [name, ..] => (name, self.get(name).plus(self.all(&address[1..]), None)),
            [] => return,
        };
        pointer.place = match (instruction.space(), pointer.place) {
            (Some(b".param"), _) if reads_only => {
                return self.load_parameter(results, name, pointer, instruction.bytes());
            }
            (Some(b".param"), _) => return self.pass(name, self.any(sources)),
            (Some(b".shared"), _) => Place::Shared,
            (Some(b".local"), Place::Stack(at)) => Place::Stack(at),
            (Some(b".local"), _) => Place::Stack(None),
            (Some(_), Place::Stack(_) | Place::Shared | Place::Argument(..)) => Place::Anywhere,
            (_, place) => place,
        };
        if !reads_only {
            let mut value = self.any(sources);
            // A copy, whose source is a second address.
            if sources.iter().any(|token| matches!(token, [b'['])) {
                value = self.load(value.at(Place::Anywhere), 0);
            }
            self.store(pointer, instruction.bytes(), value);
        }
        if !results.is_empty() {
            let is_private = matches!(pointer.place, Place::Stack(_) | Place::Shared);
            let polls = |word: &&[u8]| matches!(*word, b".volatile" | b".acquire" | b".relaxed");
            self.effects.waits |= !is_private && instruction.modifiers.iter().any(polls);
            self.set_all(results, self.load(pointer, instruction.bytes()));
        }
    }

    fn load_parameter(&mut self, results: &[&'a [u8]], name: &[u8], pointer: Value, bytes: u64) {
        // A function's parameter or result may hold the address of the struct, but never is it.
        let is_kernels = self.current == 0 && !self.frames[0].passing.contains_key(name);
        let whole = self.get(name);
        if !is_kernels || !matches!(whole.place, Place::Argument(..)) {
            return self.set_all(results, whole);
        }
        let lanes = || results.iter().filter(|token| is_name(token));
        let width = bytes / lanes().count().max(1) as u64;
        for (index, lane) in (0..).zip(lanes()) {
            let pointer = pointer.plus(Value::default(), Some(index * width));
            let is_exact = matches!(pointer.place, Place::Argument(..));
            self.set(
                lane,
                if is_exact {
                    self.load(pointer, width)
                } else {
                    pointer
                },
            );
        }
    }

    fn store(&mut self, pointer: Value, bytes: u64, value: Value) {
        match pointer.place {
            Place::Stack(at) => self.has_news |= self.stack.store(at, bytes, value),
            Place::Shared => self.has_news |= value.merge_into(&mut self.shared),
            Place::Outside | Place::Argument(..) | Place::Anywhere if pointer.from != 0 => {
                self.effects.writes_buffer = true;
            }
            // Also through a pointer that no argument gave, as a barrier across the grid does.
            Place::Variable | Place::Outside | Place::Argument(..) | Place::Anywhere => {
                self.effects.writes_variable = true;
                self.effects.told |= pointer.from | value.from;
            }
        }
    }

    fn load(&self, pointer: Value, bytes: u64) -> Value {
        let private = |value: Value| value.with(pointer).at(value.place);
        let outside = Value {
            is_loaded: pointer.from != 0,
            varies: true,
            ..pointer
        };
        match pointer.place {
            Place::Stack(at) => private(self.stack.load(at, bytes)),
            Place::Shared => private(self.shared.unwrap_or_default()),
            Place::Argument(words, at) => Value {
                from: words.within(at, bytes),
                ..Value::default()
            },
            Place::Variable | Place::Outside => outside.at(Place::Outside),
            Place::Anywhere => outside
                .with(self.stack.load(None, bytes))
                .with(self.shared.unwrap_or_default()),
        }
    }

    /// Stores to a parameter of the next call, or else to this function's result.
    fn pass(&mut self, name: &'a [u8], value: Value) {
        let frame = &mut self.frames[self.current];
        match frame.passing.get_mut(name) {
            Some(slot) => _ = value.merge_into(slot),
            None => self.has_news |= value.merge_into(&mut frame.result),
        }
    }

    fn call(&mut self, instruction: &Instruction<'a>) {
        let (results, rest) = match instruction.split_first() {
            (results @ [[b'('], ..], rest) => (results, rest),
            _ => (&[][..], &instruction.operands[..]),
        };
        let mut names = rest.iter().copied().filter(|token| is_name(token));
        let Some(callee) = names.next() else {
            return;
        };
        let arguments: Vec<_> = names.map(|name| self.get(name)).collect();
        let result = match (self.symbols.functions.get(callee), callee, &arguments[..]) {
            (Some(function), ..) => {
                let index = *self.frame_of.entry(callee).or_insert(self.frames.len());
                let is_new = index == self.frames.len();
                if is_new {
                    self.frames.push(Frame::new(function));
                }
                let frame = &mut self.frames[index];
                for (name, value) in function.parameters.iter().zip(arguments) {
                    self.has_news |= value.merge_into(frame.values.entry(name).or_default());
                }
                // Otherwise a pointer that it returns would at first seem to come from outside.
                if is_new && self.depth < DEEPEST {
                    self.read_function(index);
                }
                self.frames[index].result
            }
            (None, b"vprintf", &[format, list]) => {
                let rest_of_frame = match list.place {
                    Place::Stack(Some(at)) => Stack::FRAME - at % Stack::FRAME,
                    _ => 0,
                };
                self.effects.prints = true;
                let printed = self.load(list, rest_of_frame);
                // With nothing to print but its format, it is given a null pointer.
                self.effects.prints_varying |= printed.varies && list.place != Place::Outside;
                self.effects.told |= format.from | printed.from;
                None
            }
            (None, b"__assertfail", _) => {
                self.effects.stops = true;
                None
            }
            (None, ..) => {
                let reaches = |it: &Value| {
                    it.from != 0 || !matches!(it.place, Place::Outside | Place::Variable)
                };
                let is_given_arguments = arguments.iter().chain([&self.get(callee)]).any(reaches);
                self.effects.writes_buffer |= is_given_arguments;
                self.effects.writes_variable = true;
                None
            }
        };
        for &name in results.iter().filter(|token| is_name(token)) {
            match (self.frames[self.current].passing.get_mut(name), result) {
                (Some(slot), _) => *slot = result,
                (None, Some(result)) => self.set(name, result),
                (None, None) => {}
            }
        }
    }

    fn test(&mut self, condition: Value) {
        self.effects.tested |= condition.from;
        self.effects.tests_buffer |= condition.is_loaded;
    }

    fn get(&self, token: &[u8]) -> Value {
        if !is_name(token) {
            return Value::default();
        }
        let frame = &self.frames[self.current];
        match frame.values.get(token).or_else(|| frame.passing.get(token)) {
            Some(value) => value.unwrap_or_default(),
            None => {
                let place = self.symbols.variables.get(token);
                Value {
                    varies: is_special(token),
                    place: place.copied().unwrap_or_default(),
                    ..Value::default()
                }
            }
        }
    }

    /// A value that is computed from all of `tokens`.
    fn all(&self, tokens: &[&[u8]]) -> Value {
        let mut value = Value::default();
        for token in tokens.iter().filter(|token| is_name(token)) {
            value = value.with(self.get(token));
        }
        value
    }

    /// A value that is any one of `tokens`.
    fn any(&self, tokens: &[&[u8]]) -> Value {
        let names = tokens.iter().filter(|token| is_name(token));
        let values = names.map(|name| self.get(name));
        values.reduce(Value::or).unwrap_or_default()
    }

    fn set(&mut self, name: &'a [u8], value: Value) {
        let slot = self.frames[self.current].values.entry(name).or_default();
        self.has_news |= value.merge_into(slot);
    }

    fn set_all(&mut self, tokens: &[&'a [u8]], value: Value) {
        for token in tokens.iter().filter(|token| is_name(token)) {
            self.set(token, value);
        }
    }
}
