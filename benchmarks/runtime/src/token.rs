//! The time of one token of `examples/decoder`, from its first launch to its logits being ready.

use crate::Result;
use crate::turns::{self, Side, take_turns};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg, sys,
};
use example_decoder::kernels::decoder::{Attend, Embed, Finish, Normalize, Project, WARP};
use example_decoder::{Decoder, Network, Real, Sizes, Weights};
use fatbin::types::Bf16;
use fatbin::{Gpu, Kernel, Stream};
use std::cell::RefCell;
use std::ptr;
use std::sync::Arc;
use std::time::Instant;

const SIZES: Sizes = Sizes {
    layers: 12,
    width: 256,
    vocabulary: 8192,
    context: 64,
};
const POSITION: u32 = 16;
const ROUNDS: usize = 501;

pub fn run(gpu: &Gpu) -> Result<()> {
    compare::<f32>(gpu, "f32")?;
    compare::<Bf16>(gpu, "bf16")
}

fn compare<T: Real>(gpu: &Gpu, name: &str) -> Result<()> {
    let (stream, weights) = (&gpu.stream()?, Weights::<Vec<T>>::seeded(SIZES, 1));
    // Our three sides share their memory, so that where it lies favours none.
    let decoder = &RefCell::new(Decoder::new(stream, SIZES, &weights)?);
    let mut theirs = Cudarc::new::<T>(gpu)?;
    let wait = || Ok(stream.synchronize()?);
    let raw = |graph| {
        decoder.borrow_mut().network.embed(stream, 1, POSITION)?;
        // SAFETY: the graph's memory is alive, and is used on no other stream.
        unsafe { sys::cuGraphLaunch(graph, stream.as_raw().cast()) }.result()?;
        wait()
    };
    let capture = || capture(stream, &mut decoder.borrow_mut().network);
    let (first, second) = (capture()?, capture()?);
    let safe = || {
        decoder.borrow_mut().step(stream, 1, POSITION)?;
        wait()
    };
    let direct = || {
        let network = &mut decoder.borrow_mut().network;
        network.embed(stream, 1, POSITION)?;
        network.forward(stream)?;
        wait()
    };
    let sides = vec![
        ("a graph through the raw driver", timed(|| raw(first))),
        ("another, to show the noise", timed(|| raw(second))),
        ("fatbin, safe graph", timed(safe)),
        ("fatbin, launch by launch", timed(direct)),
        (
            "cudarc 0.19, launch by launch",
            timed(move || theirs.token()),
        ),
    ];
    let kernels = 7 * SIZES.layers + 3;
    println!("A token of {kernels} kernels in {name} (median of {ROUNDS})");
    turns::print(&take_turns(ROUNDS, sides)?, 1);
    Ok(())
}

/// A token that is timed follows another of its own side, as in decoding.
fn timed<'a>(mut token: impl FnMut() -> Result<()> + 'a) -> Side<'a> {
    Box::new(move || {
        token()?;
        let start = Instant::now();
        token().map(|()| start.elapsed())
    })
}

/// One plain capture of the stream.
fn capture<T: Real>(stream: &Stream, network: &mut Network<T>) -> Result<sys::CUgraphExec> {
    let (handle, mut graph, mut executable) =
        (stream.as_raw().cast(), ptr::null_mut(), ptr::null_mut());
    let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    // SAFETY: the stream is alive, and each call writes at most one handle.
    unsafe {
        sys::cuStreamBeginCapture_v2(handle, mode).result()?;
        network.forward(stream)?;
        sys::cuStreamEndCapture(handle, &mut graph).result()?;
        sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result()?;
    }
    Ok(executable)
}

type Array = CudaSlice<u8>;

/// The same launches through cudarc. Its weights are zeros, which take the same time.
struct Cudarc {
    stream: Arc<CudaStream>,
    /// `embed`, `normalize`, `project` and `attend`, each with its block.
    kernels: [(CudaFunction, u32); 4],
    weights: Weights<Array>,
    caches: Vec<[Array; 2]>,
    /// The cursor, x, what is between kernels, qkv, the wide layer and the logits.
    state: [Array; 6],
}

impl Cudarc {
    fn new<T: Real>(gpu: &Gpu) -> Result<Self> {
        let context = CudaContext::new(gpu.index())?;
        let stream = context.new_stream()?;
        let zeros = |len: usize| stream.alloc_zeros::<u8>(len * size_of::<T>());
        let (width, cached) = (SIZES.width, SIZES.width * SIZES.context as usize);
        let cache = |_| Ok([zeros(cached)?, zeros(cached)?]);
        Ok(Self {
            kernels: [
                load::<Embed<T>>(gpu, &context)?,
                load::<Normalize<T>>(gpu, &context)?,
                load::<Project<T>>(gpu, &context)?,
                load::<Attend<T>>(gpu, &context)?,
            ],
            weights: Weights::<Vec<T>>::seeded(SIZES, 1).convert(|it| zeros(it.len()))?,
            caches: (0..SIZES.layers).map(cache).collect::<Result<_>>()?,
            state: [
                zeros(2)?,
                zeros(width)?,
                zeros(width)?,
                zeros(3 * width)?,
                zeros(4 * width)?,
                zeros(SIZES.vocabulary)?,
            ],
            stream,
        })
    }

    fn token(&mut self) -> Result<()> {
        let (stream, weights, width) = (&self.stream, &self.weights, SIZES.width);
        let [embed, normalize, project, attend] = &self.kernels;
        let [cursor, x, between, qkv, wide, logits] = &mut self.state;
        macro_rules! launch {
            ($kernel:expr, $threads:expr, $shared:expr; $($argument:expr),*) => {{
                let config = LaunchConfig {
                    grid_dim: (($threads as u32).div_ceil($kernel.1), 1, 1),
                    block_dim: ($kernel.1, 1, 1),
                    shared_mem_bytes: $shared,
                };
                // SAFETY: the arguments and the shape are those that the contracts accept.
                unsafe { stream.launch_builder(&$kernel.0)$(.arg($argument))*.launch(config) }?;
            }};
        }
        let normalize = |x: &Array, gain: &Array, out: &mut Array| -> Result<()> {
            launch!(normalize, 1, 0; &width, x, gain, out);
            Ok(())
        };
        let project = |matrix: &Array,
                       x: &Array,
                       [rows, columns]: [usize; 2],
                       Finish(finish),
                       out: &mut Array|
         -> Result<()> {
            launch!(project, rows * WARP as usize, 0; &rows, &columns, &finish, matrix, x, out);
            Ok(())
        };
        launch!(embed, width, 0; &width, &POSITION, &weights.tokens, &weights.positions, &mut *x, &mut *cursor);
        for (layer, [keys, values]) in weights.layers.iter().zip(&mut self.caches) {
            normalize(x, &layer.gains[0], between)?;
            project(&layer.qkv, between, [3 * width, width], Finish::Store, qkv)?;
            launch!(attend, width, 4 * SIZES.context; &width, &SIZES.context, &*cursor, &*qkv, keys, values, &mut *between);
            project(&layer.mix, between, [width, width], Finish::Add, x)?;
            normalize(x, &layer.gains[1], between)?;
            project(&layer.up, between, [4 * width, width], Finish::Gelu, wide)?;
            project(&layer.down, wide, [width, 4 * width], Finish::Add, x)?;
        }
        normalize(x, &weights.last_gain, between)?;
        let shape = [SIZES.vocabulary, width];
        project(&weights.tokens, between, shape, Finish::Store, logits)?;
        Ok(stream.synchronize()?)
    }
}

fn load<K: Kernel>(gpu: &Gpu, context: &Arc<CudaContext>) -> Result<(CudaFunction, u32)> {
    let fatbinary = cudarc::nvrtc::Ptx::from_binary(K::info().module().fatbinary().to_vec());
    let function = context
        .load_module(fatbinary)?
        .load_function(K::info().symbols()[0])?;
    Ok((function, gpu.limits::<K>()?.declared_block()?.x))
}
