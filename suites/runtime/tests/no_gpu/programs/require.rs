//! `require!` never wraps. This runs as part of the tests, and again as an optimised program.

use fatbin::ErrorKind;
use std::hint::black_box;

/// The lines that explain why a condition fails, or `None` if it holds.
macro_rules! failure {
    ($($condition:tt)+) => {{
        let check = || -> fatbin::Result<()> {
            fatbin::require!($($condition)+);
            Ok(())
        };
        check().err().map(|error| match error.kind() {
            ErrorKind::Requirement { values, .. } => values.join("; "),
            other => panic!("{other}"),
        })
    }};
}

#[test]
fn products_that_wrap_are_refused() {
    let (len, int, size) = black_box((8_usize, 1_i32 << 16, 1_usize << 32));
    assert_eq!(
        failure!(len >= int * int).unwrap(),
        "len is 8; int * int is 4294967296"
    );
    assert!(failure!(len >= size * size).is_some());
    assert!(failure!(len >= (size * size) / 2 + 1).is_some());
    assert!(failure!(len >= (size * size).div_ceil(4)).is_some());
    assert!(failure!(len >= size << 32).is_some());
    assert!(failure!(len >= usize::MAX + len).is_some());
    assert!(
        failure!(len <= size * size * size * size)
            .unwrap()
            .contains("overflows")
    );
    assert!(failure!(len <= len << 200).unwrap().contains("overflows"));
}

#[test]
fn negative_sizes_and_division_by_zero_are_refused() {
    let (len, minus, zero) = black_box((8_usize, -2_i32, 0_u8));
    assert!(failure!(len >= minus).unwrap().contains("-2"));
    assert!(failure!(len >= minus * minus).is_some());
    assert!(failure!(len >= zero - 1).is_some());
    assert!(failure!(len >= (zero - 1) * (zero - 1)).is_some());
    assert!(failure!(len >= len / zero).is_some());
    assert!(failure!(len % zero == 0).is_some());
    assert!(failure!(!(len < minus)).is_some());
    assert!(failure!(len < minus || len == 8).is_some());
}

#[test]
fn conditions_mean_what_they_mean_in_rust() {
    struct Matrix {
        data: [f32; 12],
        shape: (i16, u64),
    }
    let (m, scale, four) = (
        Matrix {
            data: [0.0; 12],
            shape: (3, 4),
        },
        0.5_f32,
        &4_u8,
    );
    assert_eq!(failure!(m.data.len() == m.shape.0 * m.shape.1), None);
    assert_eq!(
        failure!(2 + 3 * 4 == 14 && (2 + 3) * 4 == 20 && 9 - 4 - 3 == 2 && 1 << 1 + 1 == 4),
        None
    );
    assert_eq!(
        failure!(m.data.len() * size_of::<f32>() == 48 && 3 * *four == 12),
        None
    );
    assert_eq!(
        failure!(m.shape.1 & 3 == 0 && (m.shape.0 * 3).next_multiple_of(4) == 12,),
        None
    );
    assert_eq!(
        failure!(!m.data.is_empty() && scale > 0.0 && m.data[0] < scale),
        None
    );
    assert_eq!(
        failure!(m.shape.0 == 3 || m.data[black_box(99)] > 0.0),
        None
    );
    assert_eq!(
        failure!(m.shape.0 > 3 || (m.shape.1 != 4 && scale > 0.0)).unwrap(),
        "m.shape.0 is 3; m.shape.1 is 4"
    );
    assert_eq!(failure!(m.data.is_empty()).unwrap(), "");
}
