#[path = "../../../bindings/tests/suite/gpu/driver.rs"]
#[rustfmt::skip]
mod driver;

use fatbin::types::{Bf16, F16};
use fatbin::{Buffer, DeviceData, Gpu, Kernel, Shape, Stream, View};
use suite_candle::*;

/// Not a multiple of any block size.
const N: usize = 10_007;

fn stream() -> Stream {
    Gpu::open(0).unwrap().stream().unwrap()
}

fn random(seed: u64, length: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.f32() * 4.0 - 2.0).collect()
}

fn upload<T: DeviceData>(stream: &Stream, values: &[T]) -> Buffer<T> {
    stream.upload(values).unwrap()
}

fn run<K: Kernel>(stream: &Stream, shape: Shape, kernel: K) {
    // SAFETY: each test sizes its buffers and its shape as candle does for that kernel.
    let launch = || unsafe { stream.launch_unchecked(shape, kernel) };
    let ((), report) = stream.gpu().verify(launch).unwrap();
    report.assert_ran::<K>();
}

#[track_caller]
fn assert_close(found: Vec<f32>, expected: impl IntoIterator<Item = f32>) {
    let expected: Vec<_> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= 1e-5 * expected.abs().max(1.0),
            "{index}: {found} for {expected}"
        );
    }
}

#[test]
fn the_driver_agrees_with_every_signature() {
    let gpu = Gpu::open(0).unwrap();
    load_all(&gpu).unwrap();
    // This makes the context current, even if other threads have loaded everything.
    gpu.free_memory().unwrap();
    let mut parameters = 0;
    for kernel in KERNELS.iter().map(|info| info()) {
        assert_eq!(
            driver::params(kernel).unwrap(),
            kernel.params(),
            "{}",
            kernel.name()
        );
        parameters += kernel.params().len();
    }
    println!(
        "cuFuncGetParamInfo agrees on {} kernels, {parameters} parameters",
        KERNELS.len()
    );
}

#[test]
fn affine_of_a_transposed_matrix() {
    let (stream, values) = (stream(), random(1, 37 * 53));
    let (inp, mut out) = (
        upload(&stream, &values),
        stream.zeros(values.len()).unwrap(),
    );
    let dims_and_strides = upload(&stream, &[53, 37, 1, 53]);
    let kernel = affine::AffineF32 {
        numel: values.len(),
        num_dims: 2,
        info: dims_and_strides.view(),
        inp: inp.view(),
        out: out.view_mut(),
        mul: 3.0,
        add: -0.5,
    };
    run(&stream, Shape::linear(values.len()).unwrap(), kernel);
    let expected = (0..values.len()).map(|i| values[i % 37 * 53 + i / 37] * 3.0 - 0.5);
    assert_close(stream.download(&out).unwrap(), expected);
}

#[test]
fn exponential() {
    let (stream, values) = (stream(), random(2, N));
    let (inp, mut out) = (upload(&stream, &values), stream.zeros(N).unwrap());
    let kernel = unary::UexpF32 {
        numel: N,
        num_dims: 0,
        info: View::null(),
        inp: inp.view(),
        out: out.view_mut(),
    };
    run(&stream, Shape::linear(N).unwrap(), kernel);
    assert_close(
        stream.download(&out).unwrap(),
        values.iter().map(|x| x.exp()),
    );
}

#[test]
fn one_wrapper_raises_to_a_power_in_four_precisions() {
    fn check<T: unary::UpowfInstance>(from: fn(f32) -> T, to: fn(T) -> f32, tolerance: f32) {
        let stream = stream();
        let values = Vec::from_iter(random(10, N).into_iter().map(|x| from(x.abs() + 0.5)));
        let x = upload(&stream, &values);
        let (y, report) = stream
            .gpu()
            .verify(|| powf(&stream, &x, from(1.5)))
            .unwrap();
        report.assert_ran::<unary::Upowf<T>>();
        let found = stream.download(&y).unwrap();
        assert_eq!(found.len(), N);
        for (x, y) in values.into_iter().zip(found) {
            let error = (to(y) / to(x).powf(1.5) - 1.0).abs();
            assert!(error <= tolerance, "{y:?} for {x:?}");
        }
    }
    check(|x| x, |x| x, 1e-5);
    check(f64::from, |x| x as f32, 1e-5);
    check(F16::from_f32, F16::to_f32, 2e-3);
    check(Bf16::from_f32, Bf16::to_f32, 2e-2);
}

#[test]
fn product_of_halves() {
    let stream = stream();
    let [a, b] = [3, 4].map(|seed| {
        random(seed, N)
            .into_iter()
            .map(F16::from_f32)
            .collect::<Vec<_>>()
    });
    let (lhs, rhs, mut out) = (
        upload(&stream, &a),
        upload(&stream, &b),
        stream.zeros(N).unwrap(),
    );
    let kernel = binary::BmulF16 {
        numel: N,
        num_dims: 0,
        dims_and_strides: View::null(),
        lhs: lhs.view(),
        rhs: rhs.view(),
        out: out.view_mut(),
    };
    run(&stream, Shape::linear(N).unwrap(), kernel);
    let expected: Vec<_> = a.iter().zip(&b).map(|(a, b)| a * b).collect();
    assert_eq!(stream.download(&out).unwrap(), expected);
}

#[test]
fn cast_to_bfloat16() {
    let (stream, values) = (stream(), random(5, N));
    let (inp, mut out) = (upload(&stream, &values), stream.zeros(N).unwrap());
    let kernel = cast::CastF32Bf16 {
        numel: N,
        num_dims: 0,
        info: View::null(),
        inp: inp.view(),
        out: out.view_mut(),
    };
    run(&stream, Shape::linear(N).unwrap(), kernel);
    let expected: Vec<_> = values.into_iter().map(Bf16::from_f32).collect();
    assert_eq!(stream.download(&out).unwrap(), expected);
}

#[test]
fn root_mean_square_norm() {
    const COLUMNS: usize = 301;
    let (stream, values, weights) = (stream(), random(6, 7 * COLUMNS), random(7, COLUMNS));
    let (src, alpha) = (upload(&stream, &values), upload(&stream, &weights));
    let mut dst = stream.zeros(values.len()).unwrap();
    let kernel = reduce::RmsnormF32 {
        src: src.view(),
        dst: dst.view_mut(),
        alpha: alpha.view(),
        n_cols: COLUMNS as i32,
        block_size: 32,
        eps: 0.01,
    };
    run(&stream, Shape::new(7, 32), kernel);
    let expected = values.chunks(COLUMNS).flat_map(|row| {
        let root = (row.iter().map(|x| x * x).sum::<f32>() / COLUMNS as f32 + 0.01).sqrt();
        row.iter()
            .zip(&weights)
            .map(move |(x, weight)| x / root * weight)
    });
    assert_close(stream.download(&dst).unwrap(), expected);
}

#[test]
fn argsort_in_dynamic_shared_memory() {
    let (stream, mut values) = (stream(), random(8, 100));
    let (x, mut dst) = (upload(&stream, &values), stream.zeros(100).unwrap());
    let kernel = sort::AsortAscF32 {
        x: x.view(),
        dst: dst.view_mut(),
        ncols: 100,
        ncols_pad: 128,
    };
    run(&stream, Shape::new(1, 128).shared_bytes(128 * 4), kernel);
    let found: Vec<_> = stream
        .download(&dst)
        .unwrap()
        .iter()
        .map(|&index| values[index as usize])
        .collect();
    values.sort_by(f32::total_cmp);
    assert_eq!(found, values);
}

#[test]
fn dequantising_through_a_void_pointer() {
    let (stream, mut random) = (stream(), fastrand::Rng::with_seed(9));
    let (mut bytes, mut expected) = (Vec::new(), Vec::new());
    for _ in 0..16 {
        let scale = F16::from_f32(random.f32());
        let weights: [i8; 32] = std::array::from_fn(|_| random.i8(..));
        bytes.extend(
            scale
                .to_le_bytes()
                .into_iter()
                .chain(weights.map(i8::cast_unsigned)),
        );
        expected.extend(weights.map(|weight| scale.to_f32() * f32::from(weight)));
    }
    let (vx, mut y) = (
        upload(&stream, &bytes),
        stream.zeros(expected.len()).unwrap(),
    );
    let kernel = quantized::DequantizeBlockQ8_0F32 {
        vx: vx.view().untyped(),
        y: y.view_mut(),
        k: 16,
    };
    run(&stream, Shape::new(2, 32), kernel);
    assert_close(stream.download(&y).unwrap(), expected);
}
