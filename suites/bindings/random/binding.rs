//! Compares the Rust type of a random struct with what nvcc or the GPU says of it.

use std::fmt::Debug;
use std::marker::PhantomData;

/// The value of each leaf, or `None` if Rust lacks the member.
pub type Values = Vec<Option<i128>>;

/// It is not generic, so that thousands of structs compile quickly.
pub struct Binding {
    /// Its definition, after those that it needs.
    pub cpp: &'static str,
    pub size: usize,
    pub align: usize,
    /// How many leaves it has in C++.
    pub places: usize,
    pub leaves: &'static [Leaf],
    pub read: fn(&[u8]) -> Values,
    pub default: Option<Values>,
    pub default_is: DefaultIs,
    pub faults: Vec<String>,
}

/// A number somewhere in a struct.
pub struct Leaf {
    pub place: usize,
    pub path: &'static str,
    /// What the tests store in it.
    pub value: i128,
    /// Whether it is in the first member of every union around it.
    pub is_active: bool,
}

pub enum DefaultIs {
    Required,
    Optional,
    Forbidden,
}

/// `DefaultOf::<T>::get()` is the inherent function if `T` has a default, and else the trait's.
pub struct DefaultOf<T>(PhantomData<T>);

impl<T: Default> DefaultOf<T> {
    pub fn get() -> Option<T> {
        Some(T::default())
    }
}

pub trait NoDefault<T> {
    fn get() -> Option<T> {
        None
    }
}

impl<T> NoDefault<T> for DefaultOf<T> {}

impl Binding {
    pub fn compare<V: Debug + PartialEq>(&mut self, what: &str, rust: V, cpp: V) {
        if rust != cpp {
            let fault = format!("{what}: {rust:?} in Rust, {cpp:?} in C++");
            self.faults.push(fault);
        }
    }

    pub fn compare_type(&mut self, size: usize, align: usize) {
        self.compare("size", self.size, size);
        self.compare("alignment", self.align, align);
        match self.default_is {
            DefaultIs::Required => self.compare("has a default", self.default.is_some(), true),
            DefaultIs::Forbidden => self.compare("has a default", self.default.is_some(), false),
            DefaultIs::Optional => {}
        }
    }

    /// `holder` gives a struct's bytes, and the value that C++ has for the leaf in them.
    pub fn compare_leaves(&mut self, holder: impl Fn(&Leaf) -> (Vec<u8>, i128)) {
        for (index, leaf) in self.leaves.iter().enumerate() {
            let (bytes, cpp) = holder(leaf);
            self.compare(leaf.path, (self.read)(&bytes)[index], Some(cpp));
        }
    }

    /// Compares the active leaves with those of C++, which has them as `long long`s.
    pub fn compare_values(&mut self, what: &str, rust: Values, cpp: &[i64]) {
        for (leaf, rust) in self
            .leaves
            .iter()
            .zip(rust)
            .filter(|(leaf, _)| leaf.is_active)
        {
            let rust = rust.map(|number| number as i64);
            self.compare(&format!("{what}{}", leaf.path), rust, Some(cpp[leaf.place]));
        }
    }

    pub fn compare_default(&mut self, cpp: &[i64]) {
        if let Some(rust) = self.default.clone() {
            self.compare_values("default", rust, cpp);
        }
    }

    /// Empty if all agreed.
    pub fn report(self) -> String {
        match self.faults.is_empty() {
            true => String::new(),
            false => format!("{}=> {}\n\n", self.cpp, self.faults.join("\n=> ")),
        }
    }
}
