//! Alignments, defaults and signs are those of C++.

use super::{assert_writes, stream, try_launch, zeros};
use fatbin::ErrorKind;
use suite_bindings::meanings::{self, Cell, Options, Quad};

#[test]
fn a_type_that_is_only_pointed_to_keeps_its_alignas() -> fatbin::Result<()> {
    let stream = stream();
    let floats = stream.upload(&[0.0_f32, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])?;
    let misaligned = floats.slice(1..5)?.cast::<Quad>().unwrap_err();
    assert!(matches!(misaligned.kind(), ErrorKind::BadCast { .. }));

    let mut out = zeros(&stream, 1);
    let kernel = meanings::CopyQuad {
        r#in: floats.slice(4..)?.cast()?,
        out: out.view_mut(),
    };
    try_launch(&stream, kernel)?;
    assert_eq!((stream.download(&out)?[0].d, align_of::<Quad>()), (7.0, 16));
    Ok(())
}

#[test]
fn a_default_has_the_member_initialisers() {
    let options = Options::default();
    assert_writes!(stream(), meanings::Apply { options }, [1.0, 4.0]);
}

#[test]
fn a_bit_field_of_a_signed_enum_keeps_its_sign() -> fatbin::Result<()> {
    let stream = stream();
    let mut cell = zeros(&stream, 1);
    let kernel = meanings::Descend {
        cell: cell.view_mut(),
    };
    try_launch(&stream, kernel)?;
    assert_eq!(stream.download(&cell)?[0].slope(), -1);

    let cell = Cell::default().with_slope(-1).with_rest(-9);
    assert_writes!(stream, meanings::Walk { cell }, [-1.0, -9.0]);
    Ok(())
}
