//! The objects of a library as they go into its archive, with the names that keep it apart from
//! the others in a program.

use super::{
    coff,
    contents::{Contents, globals},
    elf,
    shim::{Renames, Shim},
};
use crate::{Result, error, lean::Gather};
use std::collections::BTreeSet;

/// Each file with relocatable code has a symbol for that code, and one that the device link
/// defines for it. They are named after the file, so another library can have the same.
const OF_LINKED_FILES: [&str; 2] = ["__fatbinwrap_", "__cudaRegisterLinkedBinary_"];

/// What is archived.
pub(crate) struct Members<'a> {
    /// A short name for the library that no other in a program has.
    pub owner: &'a str,
    pub sources: Vec<(&'a [u8], &'a Contents)>,
    /// With rdc: the device link's object, and those of the runtime that launches from the GPU.
    pub linked: Option<(&'a [u8], Vec<Vec<u8>>)>,
    /// With its object.
    pub shim: (&'a Shim<'a>, &'a [u8]),
}

impl Members<'_> {
    pub fn renamed(&self) -> Result<Vec<Vec<u8>>> {
        let private = |name: &str| format!("{name}.fatbin_{}", self.owner);
        let (shim, shim_object) = self.shim;

        // The device runtime's object registers itself with one linked module, so each library
        // that uses it has a copy of its own.
        let (mut of_link, mut of_runtime, mut runtime) = (BTreeSet::new(), BTreeSet::new(), vec![]);
        if let Some((linked, objects)) = &self.linked {
            of_link = globals(linked);
            for object in objects {
                let defined = globals(object);
                let files = defined.iter();
                let mut files = files.filter_map(|it| it.strip_prefix(OF_LINKED_FILES[0]));
                if files.any(|file| of_link.contains(&format!("{}{file}", OF_LINKED_FILES[1]))) {
                    of_runtime.extend(defined);
                    runtime.push(&object[..]);
                }
            }
        }
        // A file of another archive, which `-l` gave to the device link, keeps its names.
        let is_ours = |file: &&str| {
            let code = format!("{}{file}", OF_LINKED_FILES[0]);
            of_runtime.contains(&code) || self.sources.iter().any(|(_, it)| it.defines(&code))
        };
        let files = of_link.iter();
        let files = files.filter_map(|it| it.strip_prefix(OF_LINKED_FILES[1]));
        let of_files = files.filter(is_ours);
        let of_files = of_files.flat_map(|file| OF_LINKED_FILES.map(|it| format!("{it}{file}")));
        let of_files = Vec::from_iter(of_files);
        let mut for_all = Renames::new();
        for_all.extend(of_files.iter().map(|it| (&**it, private(it))));
        let mut for_the_link = for_all.clone();
        for_the_link.extend(of_runtime.iter().map(|it| (&**it, private(it))));

        // The linker keeps one copy of each template and inline function, kernels' stubs included.
        // If two crates each have a `launch<float>` of their own, one would silently run the other's.
        let mergeable = self.sources.iter().flat_map(|(_, it)| &it.mergeable);
        let mergeable: BTreeSet<_> = mergeable.map(String::as_str).gather();
        for_all.extend(mergeable.iter().map(|&it| (it, private(it))));

        let mut members = Vec::new();
        for ((object, contents), mut renames) in self.sources.iter().zip(shim.renames(shim_object)?)
        {
            let mentioned = for_all.iter().filter(|(old, _)| contents.mentions(old));
            renames.extend(mentioned.map(|(old, new)| (*old, new.clone())));
            members.push(rename(object, &renames, &mergeable)?);
        }
        for object in self.linked.iter().map(|it| it.0).chain(runtime) {
            members.push(rename(object, &for_the_link, &BTreeSet::new())?);
        }
        members.push(shim_object.to_vec());
        Ok(members)
    }
}

/// Nothing in an object tells an explicit instantiation from an implicit one, so code outside the
/// library must find all of them under their C++ names. COFF has no way to give them both names.
fn rename(object: &[u8], renames: &Renames<'_>, public: &BTreeSet<&str>) -> Result<Vec<u8>> {
    let renamed = match cfg!(windows) {
        true => coff::rename(object, renames),
        false => elf::rename(object, renames, public),
    };
    renamed.ok_or_else(|| {
        error!(
            Output,
            "an object of the library has no readable table of symbols"
        )
        .help("check the flags that the build gives to the host compiler")
    })
}
