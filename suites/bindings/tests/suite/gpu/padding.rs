//! Whatever lies in a struct's padding on the host, the GPU gets zeros there.

use super::{assert_writes, stream, try_launch, zeros};
use fatbin::{Buffer, DeviceData, Result, Stream};
use suite_bindings::padding::{self, Borrower, Gap, Mixture, STORED};

const X: u8 = 0xAB;
const GAP: [u8; 8] = [X, 0, 0, 0, X, X, X, X];

/// A `Mixture` whose fields are all `X`, as it should arrive.
fn mixture() -> Vec<u8> {
    let (lanes, tail) = ([X, X, X, 0], [&[X; 9][..], &[0; 7]].concat());
    // A union's bytes are the program's own as far as its longest member reaches.
    let overlay = [X, X, X, X, X, 0, 0, 0];
    let parts: [&[u8]; 8] = [&lanes, &GAP, &GAP, &[0; 4], &tail, &overlay, &[X], &[0; 15]];
    parts.concat()
}

/// Values with `X` in every byte, padding too.
fn dirty<T: DeviceData>(stream: &Stream, count: usize) -> Result<Vec<T>> {
    let bytes = stream.upload(&vec![X; count * size_of::<T>()])?;
    stream.download(bytes.view().cast::<T>()?)
}

fn bytes_of<T: DeviceData>(stream: &Stream, buffer: &Buffer<T>) -> Result<Vec<u8>> {
    stream.download(buffer.view().cast::<u8>()?)
}

#[test]
fn in_an_upload() -> Result<()> {
    let stream = stream();
    let gap = stream.upload(&dirty::<Gap>(&stream, 1)?)?;
    assert_writes!(stream, padding::ShowGap { gap: gap.view() }, GAP);

    let arrays = stream.upload(&dirty::<[Mixture; 2]>(&stream, 3)?)?;
    assert_eq!(bytes_of(&stream, &arrays)?, mixture().repeat(6));
    Ok(())
}

#[test]
fn in_a_long_upload_over_other_bytes() -> Result<()> {
    const COUNT: usize = 1_200_007;
    let stream = stream();
    let mut gaps = dirty::<Gap>(&stream, COUNT)?;
    let mut expected = Vec::new();
    for (gap, value) in gaps.iter_mut().zip(0..) {
        gap.value = value;
        expected.extend([X.into(), value]);
    }
    let mut words = stream.upload(&vec![-1_i32; 2 * COUNT])?;
    stream.upload_into(&gaps, words.view_mut().cast()?)?;
    assert!(stream.download(&words)? == expected);
    Ok(())
}

#[test]
fn from_pinned_memory() -> Result<()> {
    let stream = stream();
    let mut buffer = zeros::<Mixture>(&stream, 3);
    let mut host = stream.gpu().pinned(3)?;
    host.copy_from_slice(&dirty(&stream, 3)?);
    stream.upload_into(&host, &mut buffer)?;
    assert_eq!(bytes_of(&stream, &buffer)?, mixture().repeat(3));

    stream.fill_zero(&mut buffer)?;
    stream.upload_async(host, &mut buffer)?.wait()?;
    assert_eq!(bytes_of(&stream, &buffer)?, mixture().repeat(3));
    Ok(())
}

#[test]
fn in_a_variable() -> Result<()> {
    let stream = stream();
    STORED.set(&stream, &dirty(&stream, 1)?[0])?;
    assert_writes!(stream, padding::ShowStored {}, mixture());
    Ok(())
}

#[test]
fn in_an_argument() -> Result<()> {
    let stream = stream();
    let value = dirty(&stream, 1)?[0];
    assert_writes!(stream, padding::ShowArgument { mixture: value }, mixture());
    Ok(())
}

#[test]
fn in_an_argument_that_holds_a_view() -> Result<()> {
    let stream = stream();
    let mut out = zeros(&stream, 24);
    let address = out.view().address().to_le_bytes();
    let borrower = Borrower {
        tag: 1,
        bytes: out.view_mut(),
        gap: dirty(&stream, 1)?[0],
    };
    try_launch(&stream, padding::ShowBorrower { borrower })?;
    let expected = [[1, 0, 0, 0, 0, 0, 0, 0], address, GAP].concat();
    assert_eq!(stream.download(&out)?, expected);
    Ok(())
}
