//! Kernels write each member of random structs, and Rust reads it. The build script makes the tests.

#[allow(dead_code, reason = "a few structs may not use all of it")]
#[path = "../../../random/binding.rs"]
mod binding;

use super::{stream, try_launch, zeros};
use binding::Binding;
use fatbin::{Result, Stream, ViewMut};

type Numbers<'a> = ViewMut<'a, i64>;
/// These launch `fillN` and `takeN`, with structs given as bytes.
type Fill = for<'a> fn(&Stream, ViewMut<'a, u8>, Numbers<'a>, Numbers<'a>) -> Result<()>;
type Take = fn(&Stream, i8, &[u8], Numbers<'_>) -> Result<()>;

/// Gives what differs.
fn check(mut binding: Binding, fill: Fill, take: Option<Take>) -> String {
    if let Err(error) = compare(&mut binding, fill, take) {
        panic!("{}{error}", binding.cpp);
    }
    binding.report()
}

fn compare(binding: &mut Binding, fill: Fill, take: Option<Take>) -> Result<()> {
    let (stream, last) = (stream(), binding.places);
    let mut each = zeros(&stream, (last + 1) * binding.size);
    let (mut facts, mut out) = (zeros(&stream, 2), zeros(&stream, last + 1));
    fill(&stream, each.view_mut(), facts.view_mut(), out.view_mut())?;
    let (each, facts) = (stream.download(&each)?, stream.download(&facts)?);
    let each: Vec<_> = each.chunks(binding.size).collect();
    binding.compare_type(facts[0] as usize, facts[1] as usize);
    binding.compare_leaves(|leaf| (each[leaf.place].to_vec(), leaf.value));
    binding.compare_default(&stream.download(&out)?);
    if let Some(take) = take {
        take(&stream, -7, each[last], out.view_mut())?;
        let theirs = stream.download(&out)?;
        binding.compare_values("argument", (binding.read)(each[last]), &theirs);
        binding.compare("the parameter before it", -7, theirs[last]);
    }
    Ok(())
}

fn assert_no_faults(reports: &[String]) {
    assert!(reports.iter().all(String::is_empty), "{}", reports.concat());
}

#[allow(unused, clippy::all, reason = "it is written for any struct")]
mod random_structs {
    use super::binding::*;
    use super::{assert_no_faults, check, try_launch as launch};

    include!(concat!(env!("OUT_DIR"), "/layout_tests.rs"));
}
