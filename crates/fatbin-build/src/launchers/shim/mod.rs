//! The launch shim: a small object through which a library's launches pass.
//!
//! It refuses a kernel that has no body on this GPU. If the program has fatbin's runtime, it tells
//! that of each launch, and of each stream that is given work.

mod doors;
mod text;

use super::contents::{self, Contents};
use crate::{Result, bindings::library::DeviceFile, error, lean::Gather};
use doors::Door;
use std::collections::{BTreeMap, BTreeSet};

/// Each object with device code calls this for each of its kernels.
const REGISTER: &str = "__cudaRegisterFunction";

/// For each symbol of an object, the one that takes its place.
pub(super) type Renames<'a> = BTreeMap<&'a str, String>;

pub(crate) struct Shim<'a> {
    /// Its C++.
    pub text: String,
    owner: &'a str,
    objects: &'a [Contents],
    doors: Vec<Door<'a>>,
}

impl<'a> Shim<'a> {
    /// `owner` is a short name for the library that no other in a program has.
    pub fn new(owner: &'a str, objects: &'a [Contents], files: &[DeviceFile<'_>]) -> Result<Self> {
        let imports = objects.iter().flat_map(|object| &object.imported);
        let imports: BTreeSet<_> = imports
            .map(String::as_str)
            .filter(|symbol| !objects.iter().any(|object| object.defines(symbol)))
            .gather();
        let doors = Door::all(&imports)?;
        Ok(Self {
            text: text::shim(owner, &doors, files, &imports),
            owner,
            objects,
            doors,
        })
    }

    /// The function through which the runtime attaches itself.
    pub fn attach_symbol(&self) -> String {
        text::attach_symbol(self.owner)
    }

    /// What points each object at the `compiled` shim.
    pub(super) fn renames(&self, compiled: &[u8]) -> Result<Vec<Renames<'a>>> {
        let (owner, defined) = (self.owner, contents::globals(compiled));
        let mut for_all = Renames::new();
        for (index, door) in self.doors.iter().enumerate() {
            let target = text::target(owner, index);
            let is_it = |name: &&String| name.contains(&target) && text::is_entrance(name);
            let stand_in = defined.iter().find(is_it).ok_or_else(|| {
                error!(
                    Output,
                    "the launch shim has no stand-in for {}", door.symbol
                )
                .help("check the flags that the build gives to the host compiler")
            })?;
            for_all.insert(door.symbol, stand_in.clone());
        }
        let mut files = 0..;
        let of_object = |object: &Contents| {
            let mentioned = for_all.iter().filter(|(old, _)| object.mentions(old));
            // So the shim knows from which of the files a kernel is. Two can have one name.
            let file = object.has_device_code.then(|| files.next()).flatten();
            let registration = file.map(|file| (REGISTER, text::register_symbol(owner, file)));
            mentioned
                .map(|(old, new)| (*old, new.clone()))
                .chain(registration)
                .gather()
        };
        Ok(self.objects.iter().map(of_object).collect())
    }
}
