//! The build script's part: compiles each batch, and writes a test for `tests/suite/gpu/layouts.rs`.

use crate::random::{self, Batch, Generated};
use fatbin_build::{Build, Environment};
use std::path::{Path, PathBuf};
use std::{env, fs};

pub fn write() {
    for variable in [random::COUNT_VARIABLE, random::SEED_VARIABLE] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let mut tests = String::new();
    for (index, batch) in random::batches().enumerate() {
        let name = format!("batch_{index}");
        let body = test_body(&batch, &name, &out);
        tests += &format!("#[test]\nfn {name}() {{\n{body}}}\n");
    }
    fs::write(out.join("layout_tests.rs"), tests).unwrap();
}

fn test_body(batch: &Batch, name: &str, out: &Path) -> String {
    let (package, source) = (out.join(name), batch.source());
    let file = package.join("cuda/k.cu");
    // A new modification time would make cargo run this script again.
    if !fs::read_to_string(&file).is_ok_and(|old| old == source) {
        fs::create_dir_all(package.join("cuda")).unwrap();
        fs::write(file, source).unwrap();
    }
    let environment = Environment::process()
        .with("CARGO_MANIFEST_DIR", package)
        .with("FATBIN_ARCHS", "75");
    let built = Build::new()
        .environment(environment)
        .dir("cuda")
        .flag("-w")
        .try_compile(name);
    if let Err(error) = built {
        // One batch that is refused should not keep the other tests from running.
        return format!("panic!(\"{{}}\", {:?});", error.to_string());
    }
    let rust = fs::read_to_string(out.join(format!("{name}.rs"))).unwrap();
    let generated = Generated::new(&rust);
    let mut checks = String::new();
    for record in &batch.records {
        let n = record.index;
        let take = match generated.takes_plain_value(record) {
            true => {
                format!("Some(|s, before, value, out| launch(s, Take{n} {{ before, value: read_member(value, 0), out }}))")
            }
            false => "None".to_owned(),
        };
        checks += &format!(
            "check({}, |s, each, facts, out| launch(s, Fill{n} {{ each: each.cast()?, facts, out }}), {take}),\n",
            generated.binding(batch, record)
        );
    }
    format!(
        "mod kernels {{ fatbin::include_kernels!({name:?}); }}
         use fatbin::generated::read_member;
         use kernels::k::*;
         assert_no_faults(&[{checks}]);"
    )
}
