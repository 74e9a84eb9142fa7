//! Writes the Rust that reads a struct's leaves through its generated binding.

use super::members::Step;
use super::{Batch, Construction, Leaf, Record};
use std::collections::HashMap;

/// What a user would look up in the documentation of generated code: which names a type has.
#[derive(Default)]
pub struct Generated<'a> {
    types: HashMap<&'a str, Names<'a>>,
}

#[derive(Default)]
struct Names<'a> {
    is_enum: bool,
    /// Each with its type.
    fields: HashMap<&'a str, &'a str>,
    getters: HashMap<&'a str, &'a str>,
    /// The documentation of its byte arrays.
    held: String,
}

impl<'a> Generated<'a> {
    pub fn new(rust: &'a str) -> Self {
        let mut generated = Self::default();
        let mut current = "";
        for line in rust.lines().map(str::trim) {
            let head = line.strip_prefix("pub struct ");
            if let Some(rest) = head.or(line.strip_prefix("unsafe impl ")) {
                current = rest.split([' ', '<', '(', ';']).next().unwrap();
            }
            let names = generated.types.entry(current).or_default();
            let member = line.strip_prefix("pub ").and_then(|l| l.split_once(": "));
            match member {
                _ if head.is_some() => names.is_enum = line.contains('('),
                Some((methods, rest)) if methods.starts_with("fn ") => {
                    let getter = methods[3..].split(',').next().unwrap();
                    names
                        .getters
                        .insert(getter, rest.split(" =").next().unwrap());
                }
                Some((field, ty)) => _ = names.fields.insert(field, ty.trim_end_matches(',')),
                None if line.starts_with("/// Holds") => names.held += line,
                None => {}
            }
        }
        generated
    }

    /// Whether Rust can pass the kernel `takeN` what it read from memory: it holds no view.
    pub fn takes_plain_value(&self, record: &Record) -> bool {
        self.parameter_type(record) == Some(self.type_of(record))
    }

    /// An expression that gives the `Binding` of `binding.rs`, where the generated names are in scope.
    pub fn binding(&self, batch: &Batch, record: &Record) -> String {
        let ty = self.type_of(record);
        let (mut leaves, mut values) = (String::new(), String::new());
        for (place, leaf) in record.leaves.iter().enumerate() {
            if let Some(read) = self.read(ty, leaf) {
                let (path, value, is_active) = (leaf.cpp(), leaf.value, leaf.is_active);
                leaves += &format!("Leaf {{ place: {place}, path: {path:?}, value: {value}, is_active: {is_active} }},\n");
                values += &format!("{read},\n");
            }
        }
        let default_is = match record.construction {
            // nvcc cannot give the bytes of every such constant.
            Construction::Constant if record.has_bit_fields => "Optional",
            // A class with private members has a constructor, which before C++20 is not
            // `constexpr` if it leaves a member unset.
            Construction::Constant if batch.excerpt(record).contains("private:") => "Optional",
            Construction::Trivial | Construction::Constant => "Required",
            Construction::AtRunTime => "Optional",
            Construction::Impossible => "Forbidden",
        };
        let faults = match record.is_passed_by_value && self.parameter_type(record).is_none() {
            true => "\"as a parameter it has no type\".to_owned()",
            false => "",
        };
        format!(
            "{{
                fn values(s: &{ty}) -> Values {{ vec![{values}] }}
                Binding {{
                    cpp: {:?}, size: size_of::<{ty}>(), align: align_of::<{ty}>(),
                    places: {}, leaves: &[{leaves}],
                    read: |bytes| values(&fatbin::generated::read_member(bytes, 0)),
                    default: match &DefaultOf::<{ty}>::get() {{ Some(s) => Some(values(s)), None => None }},
                    default_is: DefaultIs::{default_is}, faults: vec![{faults}],
                }}
            }}",
            batch.excerpt(record),
            record.leaves.len()
        )
    }

    fn parameter_type(&self, record: &Record) -> Option<&'a str> {
        let kernel = self.types.get(&*format!("Take{}", record.index))?;
        kernel.fields.get("value").copied()
    }

    fn type_of(&self, record: &Record) -> &'a str {
        let view = self.types[&*format!("Fill{}", record.index)].fields["each"];
        view.rsplit(' ').next().unwrap().trim_end_matches('>')
    }

    /// An `Option<i128>` from the struct `s`. There is none for a leaf of a struct that lies in a
    /// byte array without a method, as one with padding does.
    fn read(&self, mut ty: &'a str, leaf: &Leaf) -> Option<String> {
        let mut expression = "(*s)".to_owned();
        for (depth, step) in leaf.path.iter().enumerate() {
            match (step, self.types.get(ty)) {
                (Step::Element(index), _) => {
                    expression += &format!("[{index}]");
                    ty = ty.trim_start_matches('[').split(';').next().unwrap();
                }
                (Step::Member(lane), None) => expression += &format!(".{lane}"),
                (Step::Member(name), Some(names)) => {
                    let is_member = |step: &Step| matches!(step, Step::Member(name) if name != "y");
                    let is_struct = leaf.path[depth + 1..].iter().any(is_member);
                    if let Some(field) = names.fields.get(&**name) {
                        (expression, ty) = (format!("{expression}.{name}"), field);
                    } else if let Some(result) = names.getters.get(&**name) {
                        // The braces copy it out of a packed struct.
                        (expression, ty) = (format!("({{ {expression} }}).{name}()"), result);
                    } else if is_struct && names.held.contains(name) {
                        return None;
                    } else {
                        return Some("None".to_owned());
                    }
                }
            }
        }
        let number = match self.types.get(ty) {
            Some(names) if names.is_enum => ".0",
            _ if ty.ends_with("::Bool") => ".get()",
            _ => "",
        };
        Some(format!("Some({expression}{number} as i128)"))
    }
}
