//! Libraries that share a program, use each other, and call the driver.

use crate::{call, open};
use fatbin::Result;
use suite_launchers::{double_all, linked, together::*};

#[test]
fn two_libraries_launch_from_the_gpu_in_turn() -> Result<()> {
    let (_, stream) = open()?;
    let mut values = stream.upload(&[1, 2, 3])?;
    for _ in 0..2 {
        call(&stream, &second::LIBRARY, add_from_the_gpu, &mut values)?;
        stream.call(&linked::LIBRARY, |call| {
            // SAFETY: the buffer has the three values.
            unsafe { double_all(call.output(&mut values)?, 3, call.stream()) };
            Ok(())
        })?;
    }
    assert_eq!(stream.download(&values)?, [46, 50, 54]);
    Ok(())
}

#[test]
fn a_library_uses_the_template_and_the_class_of_another() -> Result<()> {
    let (gpu, stream) = open()?;
    let (library, mut values) = (&exported::LIBRARY, stream.upload(&[1, 2, 3])?);
    let ((), report) =
        gpu.verify(|| call(&stream, library, add_with_another_library, &mut values))?;
    assert!(report.ran_named("add_kernel<int>")?, "{report}");
    assert_eq!(stream.download(&values)?, [118, 119, 120]);
    Ok(())
}

#[test]
fn a_launcher_calls_the_driver() -> Result<()> {
    let (_, stream) = open()?;
    let mut values = stream.zeros(5)?;
    call(&stream, &user::LIBRARY, fill_by_the_driver, &mut values)?;
    assert_eq!(stream.download(&values)?, [7; 5]);
    Ok(())
}
