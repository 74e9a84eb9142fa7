//! CUTLASS's `device::Gemm` for `f32`, bound from its unmodified headers.
#![deny(warnings)]

mod kernels {
    fatbin::include_kernels!("kernels");
}

use fatbin::{Buffer, Result, Shape, Stream, View, ViewMut};
use kernels::gemm::{cutlass::KernelSgemm, *};

fn matrix(ptr: ViewMut<'_, f32>, columns: u16) -> TensorRefF32RowMajor<'_> {
    let idx = [i64::from(columns)];
    let layout = RowMajor {
        stride: Coord1I64I64 { idx },
    };
    TensorRefF32RowMajor { ptr, layout }
}

/// `alpha * a * b`, where `a` has `m` rows of `k` and `b` has `k` rows of `n`. CUTLASS only reads
/// them, but its pointers do not say so.
pub fn product(
    stream: &Stream,
    [m, n, k]: [u16; 3],
    alpha: f32,
    a: &mut Buffer<f32>,
    b: &mut Buffer<f32>,
) -> Result<Buffer<f32>> {
    let [rows, columns, depth] = [m, n, k].map(usize::from);
    fatbin::require!(a.len() == rows * depth && b.len() == depth * columns && depth > 0);

    let mut steps = stream.zeros(1)?;
    let find = FindSteps {
        n: n.into(),
        k: k.into(),
        out: steps.view_mut(),
    };
    // SAFETY: its one thread writes the one element.
    unsafe { stream.launch_unchecked(Shape::new(1, 1), find)? };
    let steps: Steps = stream.download(&steps)?[0];

    let tiles = [m, n].map(|it| u32::from(it).div_ceil(TILE));
    let mut out = stream.zeros(rows * columns)?;
    let params = GemmParams {
        problem_size: GemmCoord {
            idx: [m, n, k].map(i32::from),
        },
        grid_tiled_shape: GemmCoord {
            idx: [tiles[0] as i32, tiles[1] as i32, 1],
        },
        swizzle_log_tile: 0,
        params_a: steps.a,
        ref_a: matrix(a.view_mut(), k),
        params_b: steps.b,
        ref_b: matrix(b.view_mut(), n),
        params_c: steps.c,
        ref_c: matrix(ViewMut::null(), n),
        params_d: steps.c,
        ref_d: matrix(out.view_mut(), n),
        output_op: OutputOp {
            alpha,
            beta: 0.0,
            alpha_ptr: View::null(),
            beta_ptr: View::null(),
            alpha_ptr_array: View::null(),
            beta_ptr_array: View::null(),
        },
        semaphore: ViewMut::null(),
        gemm_k_size: k.into(),
        gather_a_indices: View::null(),
        gather_b_indices: View::null(),
        scatter_d_indices: View::null(),
    };
    let shape = Shape::new((tiles[0], tiles[1]), THREADS).shared_bytes(SHARED_BYTES);
    // SAFETY: the kernel keeps within the problem's size, which the three buffers have. It reads
    // no C while beta is zero, and uses no semaphore with one slice of K.
    unsafe { stream.launch_unchecked(shape, KernelSgemm { params })? };
    Ok(out)
}
