//! Hundreds of the kernels on seeded data, in buffers of exactly the right size.
//!
//! With `FATBIN_DEBUG=bounds` none may be reported. With `--nocapture` it prints a hash of each
//! result, to compare the two builds by.

use Argument::*;
use fatbin::abi::KernelInfo;
use fatbin::{AnyArg, Buffer, DynamicKernel, Gpu, Result, Shape, Stream, Witness};
use std::hash::{DefaultHasher, Hash, Hasher};

const ROWS: usize = 37;
const COLUMNS: usize = 53;
const N: usize = ROWS * COLUMNS;

enum Argument {
    Size(usize),
    Int(usize),
    Float(f32),
    Sizes(Vec<usize>),
    /// So many elements of this type.
    Input(usize, &'static str),
    Output(usize, &'static str),
}

fn bytes_of(element: &str) -> Option<usize> {
    Some(match element {
        "u8" | "f8" | "fp8" => 1,
        "f16" | "bf16" | "i16" => 2,
        "f32" | "u32" | "i32" => 4,
        "f64" | "i64" => 8,
        _ => return None,
    })
}

/// Floats are finite and near 1.
fn seeded(random: &mut fastrand::Rng, count: usize, element: &str) -> Vec<u8> {
    let size = bytes_of(element).unwrap();
    let mut bytes = Vec::from_iter((0..count * size).map(|_| random.u8(..)));
    for value in bytes.chunks_mut(size) {
        match (element, value) {
            ("f64", [.., next, top]) => (*next, *top) = (*next | 0xe0, *top & 0x80 | 0x3f),
            ("f32" | "bf16", [.., top]) => *top = *top & 0x81 | 0x3e,
            ("f16" | "f8" | "fp8", [.., top]) => *top = *top & 0x87 | 0x38,
            _ => {}
        }
    }
    bytes
}

/// The shape and the arguments, for the kernels that this knows how to call.
fn call(kernel: &KernelInfo) -> Option<(Shape, Vec<Argument>)> {
    let name = kernel.name();
    let types = Vec::from_iter(name.split('_').filter(|it| bytes_of(it).is_some()));
    let file = kernel.module().source().rsplit('/').next()?;
    if file == "quantized.cu" {
        return quantized(name);
    }
    let (first, last, rows) = (*types.first()?, *types.last()?, Shape::new(ROWS as u32, 32));
    // The inputs are transposed.
    let strided = |inputs: usize| {
        let info = [vec![COLUMNS, ROWS], [1, COLUMNS].repeat(inputs)].concat();
        vec![Size(N), Size(2), Sizes(info)]
    };
    let linear = |inputs: usize, rest: Vec<Argument>| {
        Some((
            Shape::linear(N).ok()?,
            strided(inputs).into_iter().chain(rest).collect(),
        ))
    };
    let (input, output) = (|| Input(N, first), Output(N, last));
    match (file, name.split('_').next()?, kernel.params().len()) {
        ("unary.cu" | "cast.cu", _, 5) => linear(1, vec![input(), output]),
        ("binary.cu", "eq" | "ne" | "lt" | "le" | "gt" | "ge", _) => {
            linear(2, vec![input(), input(), Output(N, "u8")])
        }
        ("binary.cu", ..) => linear(2, vec![input(), input(), output]),
        ("ternary.cu", ..) => linear(3, vec![input(), Input(N, last), Input(N, last), output]),
        (_, "softmax", _) => Some((
            rows.with_block((1, 32)),
            vec![input(), output, Int(COLUMNS)],
        )),
        (_, "layernorm", _) => {
            let weights = || Input(COLUMNS, first);
            let rest = [Int(COLUMNS), Int(32), Float(0.01)];
            Some((
                rows,
                [input(), output, weights(), weights()]
                    .into_iter()
                    .chain(rest)
                    .collect(),
            ))
        }
        (_, "fast", _) if !name.contains("small") => {
            let result = Output(ROWS, if name.contains("arg") { "u32" } else { last });
            let info = Sizes(vec![ROWS, COLUMNS, COLUMNS, 1]);
            Some((
                rows,
                vec![Size(N), Size(COLUMNS), Size(2), info, input(), result],
            ))
        }
        (_, "conv1d", _) => {
            // One batch of 37 channels and 53 places, to 5 channels, by 3 taps with padding.
            let info = vec![1, ROWS, COLUMNS, N, COLUMNS, 1, 5, ROWS, 3, 3 * ROWS, 3, 1];
            let sizes = [N, COLUMNS, 1, 1, 1].map(Size).into_iter();
            let memory = [
                Sizes(info),
                input(),
                Input(15 * ROWS, first),
                Output(5 * COLUMNS, last),
            ];
            Some((
                Shape::linear(5 * COLUMNS).ok()?,
                sizes.chain(memory).collect(),
            ))
        }
        _ => None,
    }
}

/// A matrix of 128 by 1,024 weights, times one vector or many.
fn quantized(name: &str) -> Option<(Shape, Vec<Argument>)> {
    // The bytes of 256 weights, and the rows and columns that a block of a product computes.
    const FORMATS: [(&str, usize, (usize, usize)); 10] = [
        ("q4_0", 144, (128, 64)),
        ("q4_1", 160, (128, 64)),
        ("q5_0", 176, (64, 128)),
        ("q5_1", 192, (64, 128)),
        ("q8_0", 272, (64, 128)),
        ("q2_K", 84, (128, 64)),
        ("q3_K", 110, (128, 128)),
        ("q4_K", 144, (128, 64)),
        ("q5_K", 176, (128, 64)),
        ("q6_K", 210, (64, 64)),
    ];
    let (format, bytes, (down, across)) = FORMATS.into_iter().find(|it| name.contains(it.0))?;
    let (rows, depth) = (128, 1024);
    // Read as halves, every scale in them is finite.
    let weights = Input(rows * depth / 256 * bytes / 2, "f16");
    let product = |columns: usize| {
        vec![
            weights,
            Input(columns * depth / 32 * 18, "f16"),
            Output(rows * columns, "f32"),
        ]
    };
    let (grid, memory, sizes) = if name == format!("mul_mat_vec_{format}_q8_1_cuda1") {
        ((rows, 1), product(1), vec![depth, rows, depth, rows])
    } else if name == format!("mul_mat_{format}") {
        (
            (rows / down, 128 / across),
            product(128),
            vec![depth, rows, 128, depth, rows],
        )
    } else {
        return None;
    };
    let shape = Shape::new((grid.0 as u32, grid.1 as u32), (32, 4));
    Some((
        shape,
        memory
            .into_iter()
            .chain(sizes.into_iter().map(Int))
            .collect(),
    ))
}

/// Gives the output, and whether every access was checked.
fn run(
    stream: &Stream,
    info: &KernelInfo,
    shape: Shape,
    arguments: &[Argument],
) -> Result<(Vec<u8>, bool)> {
    let mut random = fastrand::Rng::with_seed(1);
    let buffer = |argument: &Argument| match *argument {
        Sizes(ref sizes) => stream.upload(&Vec::from_iter(
            sizes.iter().flat_map(|it| it.to_le_bytes()),
        )),
        Input(count, element) => stream.upload(&seeded(&mut random, count, element)),
        Output(count, element) => stream.upload(&vec![0xa5; count * bytes_of(element).unwrap()]),
        Size(_) | Int(_) | Float(_) => stream.zeros(0),
    };
    let mut buffers = arguments
        .iter()
        .map(buffer)
        .collect::<Result<Vec<Buffer<u8>>>>()?;
    let values = arguments
        .iter()
        .zip(&mut buffers)
        .map(|(argument, buffer)| -> Box<dyn AnyArg> {
            match *argument {
                Size(size) => Box::new(size),
                Int(number) => Box::new(number as i32),
                Float(number) => Box::new(number),
                Sizes(_) | Input(..) => Box::new(buffer.view()),
                Output(..) => Box::new(buffer.view_mut()),
            }
        });
    let values = Vec::from_iter(values);
    // SAFETY: the build made the bytes, and `call` gives each kernel what candle gives it.
    let ((), report) = unsafe {
        let kernel = DynamicKernel::new("candle", info.module().fatbinary(), info.symbols()[0])?;
        let values = Vec::from_iter(values.iter().map(|it| &**it));
        let verifier = stream.gpu().verifier().witness(Witness::Driver);
        verifier.run(|| stream.launch_dynamic(&kernel, shape, &values))?
    };
    drop(values);
    let output = arguments
        .iter()
        .position(|it| matches!(it, Output(..)))
        .unwrap();
    Ok((
        stream.download(&buffers[output])?,
        report.kernels()[0].is_bounds_checked(),
    ))
}

#[test]
fn a_spread_of_kernels_writes_its_outputs_and_is_checked_if_asked() -> Result<()> {
    let is_asked = option_env!("FATBIN_DEBUG").is_some_and(|it| it.contains("bounds"));
    let (stream, mut ran, mut failures) = (Gpu::open(0)?.stream()?, 0, Vec::new());
    for info in suite_candle::KERNELS.iter().map(|info| info()) {
        let Some((shape, arguments)) = call(info) else {
            continue;
        };
        ran += 1;
        match run(&stream, info, shape, &arguments) {
            Ok((output, is_checked)) if is_checked == is_asked && !output.ends_with(&[0xa5; 8]) => {
                let mut hasher = DefaultHasher::new();
                output.hash(&mut hasher);
                println!("bits {} {:x}", info.name(), hasher.finish());
            }
            Ok((_, is_checked)) => failures.push(format!(
                "{}: checked {is_checked}, or unwritten",
                info.name()
            )),
            Err(error) => failures.push(error.to_string()),
        }
    }
    assert!(
        failures.is_empty() && ran > 300,
        "{ran} ran:\n{}",
        failures.join("\n")
    );
    Ok(())
}
