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

#[test]
fn arithmetic_that_comes_through_a_macro_is_widened_and_keeps_its_grouping() {
    macro_rules! at_least {
        ($len:expr, $need:expr) => {
            failure!($len >= $need * 1)
        };
    }
    macro_rules! twice {
        ($type:ty, $value:expr, $slice:expr) => {
            failure!(
                2 * $value as $type + $slice.len() + size_of::<$type>() == 18 && <$type>::MAX > 1
            )
        };
    }
    let (data, m, k) = black_box(([0_u8; 8], 65_536_u32, 65_536_u32));
    assert!(at_least!(data.len(), m * k).unwrap().contains("4294967296"));
    assert_eq!(at_least!(data.len(), m / k + 7), None);
    assert_eq!(twice!(u16, m / k + 3, &data), None);
}

#[test]
fn a_cast_that_changes_a_number_is_refused() {
    #[derive(Clone, Copy)]
    enum Lanes {
        Four = 4,
    }
    let (len, big, minus, m) = black_box((8_usize, 1_u64 << 32, -1_i32, 65_536_u32));
    assert!(
        failure!(len >= big as u32)
            .unwrap()
            .contains("casts 4294967296")
    );
    assert!(failure!(len >= (m * m) as u32).is_some());
    assert!(failure!(len >= big as u32 as u64).is_some());
    assert!(failure!(len >= u64::from(m * m)).is_some());
    assert!(failure!(len <= minus as usize).is_some());
    assert!(failure!(big as i32 >= -1).is_some());
    assert!(failure!(!((len - 9) as f32 > 0.0)).is_some());
    assert_eq!(
        failure!(big == m as u64 * m as u64 && big == u64::from(m) << 16),
        None
    );
    assert_eq!(
        failure!(len == 2 * Lanes::Four as usize && len as f32 * 0.5 == 4.0),
        None
    );
}

#[test]
fn what_is_not_a_number_cannot_be_cast_to_one() {
    let (len, nan, half) = black_box((8_usize, f32::NAN, 2.5_f64));
    assert!(failure!(len >= nan as usize).is_some());
    assert!(failure!(len >= f64::NAN as u32).is_some());
    assert_eq!(failure!(half as usize == 2), None);
}

#[test]
fn forms_that_cannot_wrap_are_accepted() {
    use fatbin::size;
    use std::mem;

    enum Lanes {
        Four = 4,
    }
    let (len, m, count) = black_box((8_usize, 65_536_u32, Some(3_u32)));
    let data = black_box(vec![0_u8; 8]);
    let (cow, start) = (std::borrow::Cow::from(&data), data.as_ptr());
    assert_eq!(failure!(count.unwrap_or(0) == 3), None);
    assert_eq!(failure!(data.get(9).copied().unwrap_or(1) == 1), None);
    assert_eq!(failure!(data.as_slice().len() == cow.len()), None);
    assert_eq!(failure!(data[..1].len() + data[1..len].len() == 8), None);
    assert_eq!(failure!((1..=8).contains(&len) && !start.is_null()), None);
    assert_eq!(failure!(start as usize > 0 && Lanes::Four as u8 == 4), None);
    assert_eq!(failure!(mem::size_of_val(&m) == 4), None);
    assert_eq!(failure!(u8::try_from(data.len()).unwrap() == 8), None);
    assert_eq!(failure!(data[size!(m / m)?] == 0), None);
    assert!(failure!(len >= size!(m * m)?).is_some());
    assert!(failure!(len >= fatbin::size!(len - m)?).is_some());
}

#[test]
fn known_methods_are_exact() {
    let (len, m, sides, bias) = black_box((8_usize, 65_536_u32, [2_u32, 4], Some(&[0_u8; 8])));
    assert!(failure!(len >= m.pow(2)).is_some());
    assert!(failure!(len >= m.max(m * m)).is_some());
    assert!(failure!(len >= std::cmp::min(m * m, m)).is_some());
    assert!(failure!(len >= u32::MAX.next_power_of_two()).is_some());
    assert!(failure!(len >= u32::MAX.next_multiple_of(4)).is_some());
    assert!(failure!(len >= if m > 0 { m * m } else { 0 }).is_some());
    assert!(failure!(!(len - 9).is_power_of_two()).is_some());
    assert!(failure!(sides.iter().any(|side| len >= side * m * m)).is_some());
    assert_eq!(
        failure!(len.is_multiple_of(sides[1]) && len.saturating_sub(m) == 0),
        None
    );
    assert_eq!(failure!(sides.contains(&4) && matches!(len, 4 | 8)), None);
    assert_eq!(
        failure!(bias.is_none_or(|bias| bias.len() == sides[0] * sides[1])),
        None
    );
    assert_eq!(
        failure!(len == sides[0].checked_mul(4).unwrap() && len.clamp(1, 3) == 3),
        None
    );
}

#[test]
fn a_value_that_is_compared_with_a_negative_number_may_be_negative() {
    let (len, stride, limit) = black_box((8_usize, -1_i32, 4_i64));
    assert_eq!(failure!(stride >= -1), None);
    let (untyped, scale) = (3, 0.5);
    assert_eq!(failure!(untyped.min(2) > -untyped && -scale > -1.0), None);
    assert_eq!(failure!(stride <= 1 && -1 <= stride), None);
    assert_eq!(failure!(stride == 1 || stride == -1), None);
    assert_eq!(failure!(stride >= -limit && stride <= limit), None);
    assert_eq!(
        failure!(stride < 0 && stride > i32::MIN && stride.abs() == 1),
        None
    );
    assert_eq!(failure!(stride * 2 >= -1).unwrap(), "stride * 2 is -2");
    assert!(failure!(stride <= 1024).is_some());
    assert!(failure!(stride != -2 && stride <= 1024).is_some());
    assert!(failure!(stride == -2 || len >= stride).is_some());
}

#[test]
fn a_size_is_exact_or_an_error() {
    let (m, k, huge) = black_box((65_536_u32, 65_536_i32, usize::MAX));
    assert_eq!(fatbin::size!(m * k).unwrap(), 1 << 32);
    assert_eq!(
        fatbin::size!((m * k + 1).div_ceil(m) * size_of::<f32>()).unwrap(),
        262_148
    );
    for (size, words) in [
        (fatbin::size!(huge + 1), "huge + 1 is 18446744073709551616"),
        (fatbin::size!(m - k - 1), "comes to -1"),
        (fatbin::size!(m / (m - k)), "divides by zero"),
    ] {
        let error = size.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(error.location().file(), file!());
    }
}
