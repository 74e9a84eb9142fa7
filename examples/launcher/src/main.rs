//! Sums squares with Thrust and CUB, through launchers written in C++.

use fatbin::{Gpu, Result, Stream, require};
use std::ptr;

mod ops {
    fatbin::include_kernels!("ops");
}

/// `Stream::call` catches the errors that C++ ignores, and `check` those that it returns.
fn sum_of_squares(stream: &Stream, numbers: &[i32]) -> Result<i32> {
    require!(numbers.len() <= i32::MAX);
    let count = numbers.len() as i32;
    let (mut values, mut total) = (stream.upload(numbers)?, stream.zeros::<i32>(1)?);
    stream.call(&ops::LIBRARY, |call| {
        // SAFETY: `values` holds `count` integers.
        call.check(unsafe { ops::square(call.output(&mut values)?, count, call.stream()) })
    })?;

    let mut bytes = 0;
    stream.call(&ops::LIBRARY, |call| {
        let (none, nowhere) = (ptr::null(), ptr::null_mut());
        // SAFETY: without scratch memory, `sum` writes `bytes` and nothing else.
        call.check(unsafe {
            ops::sum(
                none,
                count,
                nowhere,
                nowhere.cast(),
                &mut bytes,
                call.stream(),
            )
        })
    })?;
    let mut scratch = stream.zeros::<u8>(bytes)?;
    stream.call(&ops::LIBRARY, |call| {
        let (from, to) = (call.input(&values)?, call.output(&mut total)?);
        let scratch = call.output(&mut scratch)?.cast();
        // SAFETY: `from` holds `count` integers, `to` one, and `scratch` the bytes asked for.
        call.check(unsafe { ops::sum(from, count, to, scratch, &mut bytes, call.stream()) })
    })?;
    Ok(stream.download(&total)?[0])
}

fn main() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    let numbers: Vec<i32> = (0..100_003).map(|index| index % 100).collect();
    let (total, report) = gpu.verify(|| sum_of_squares(&stream, &numbers))?;
    assert_eq!(total, numbers.iter().map(|number| number * number).sum());
    println!("{report}\nthe squares add up to {total}");
    Ok(())
}

#[cfg(all(test, feature = "gpu"))]
mod gpu {
    #[test]
    fn gives_the_right_answer() {
        super::main().unwrap();
    }
}
