//! The table of seeded bugs.

use crate::Layout::{Adjacent, Apart};
use crate::{Build, Case};
use fatbin::ViolationKind::{Misaligned, OutOfBounds, OutOfSharedMemory, ReadOnly, WeakContract};
use fatbin::{Shape, View};

/// More threads than any case has elements.
fn shape(shared_floats: usize) -> Shape {
    Shape::new(5, 256).shared_bytes(4 * shared_floats)
}

/// Makes a case's `launch`, which does the same with either build's kernel.
macro_rules! launch {
    (|$stream:ident, $n:ident, $slip:ident, $x:ident, $y:ident| $work:expr) => {
        |build, $stream, $n, $slip, $x, $y| match build {
            Build::Checked => launch!(@with checked $work),
            Build::Plain => launch!(@with plain $work),
        }
    };
    (@with $build:ident $work:expr) => {{
        #[allow(unused_imports)]
        use crate::$build::{by_hand::*, rdc::linked::*, seeded::*};
        // SAFETY: without its bug a kernel stays in these views. With it, `Case::launch` was promised the rest.
        #[allow(unused_unsafe)]
        unsafe { $work }
    }};
    (contract $kernel:ident) => {
        launch!(|stream, n, slip, x, y| stream.launch($kernel { n, slip, x, y }))
    };
    (planes $kernel:ident) => {
        launch!(|stream, n, slip, from, y| {
            let to = y.split_at(n as usize / 2)?.into();
            let planes = Planes { count: 2, from, to };
            stream.launch_unchecked(shape(0), $kernel { n, slip, planes })
        })
    };
    (shared $kernel:ident) => {
        launch!(|stream, n, slip, x, y| stream.launch_unchecked(shape(256), $kernel { n, slip, x, y }))
    };
    (null $kernel:ident) => {
        launch!(|stream, n, slip, _x, y| {
            stream.launch_unchecked(shape(0), $kernel { n, slip, x: View::null(), y })
        })
    };
    (words $kernel:ident) => {
        launch!(|stream, n, slip, _x, y| {
            let (arg0, arg1, arg2) = (n, slip, y.into());
            stream.launch_unchecked(Shape::new(1, 1), $kernel { arg0, arg1, arg2 })
        })
    };
    (plain $kernel:ident) => {
        launch!(|stream, n, slip, x, y| stream.launch_unchecked(shape(0), $kernel { n, slip, x, y }))
    };
}

macro_rules! cases {
    ($($name:literal $how:ident $kernel:ident, $n:literal, $layout:expr => $kind:expr, $($argument:literal)? [$indices:expr] of $len:literal;)*) => {
        /// Every seeded bug.
        pub const CASES: &[Case] = &[$(Case {
            name: $name,
            n: $n,
            layout: $layout,
            kind: $kind,
            argument: [$(Some($argument),)? None][0],
            indices: $indices,
            len: $len,
            launch: launch!($how $kernel),
        }),*];
    };
}

cases! {
    "off_by_one_write" plain OffByOneWrite, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "off_by_one_read" plain OffByOneRead, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "missing_guard" plain MissingGuard, 1000, Apart(0) => OutOfBounds, "y"[1000..=1279] of 1000;
    "wrong_stride" plain WrongStride, 1000, Apart(0) => OutOfBounds, "y"[1001..=1098] of 1000;
    "negative_index" plain NegativeIndex, 1000, Apart(0) => OutOfBounds, "x"[-1..=-1] of 1000;
    "inclusive_loop" plain InclusiveLoop, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "stencil_edge" plain StencilEdge, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "swapped_arguments" plain SwappedArguments, 1000, Apart(0) => OutOfBounds, "x"[1000..=9900] of 1000;
    "bytes_for_elements" plain BytesForElements, 1000, Apart(0) => OutOfBounds, "y"[1000..=1279] of 1000;
    "wrapped_index" plain WrappedIndex, 1000, Apart(0) => OutOfBounds, "y"[0xffff_ffff..=0xffff_ffff] of 1000;
    "null_view" null NullView, 1000, Apart(0) => OutOfBounds, "x"[3..=3] of 0;
    "into_the_next_view" plain IntoTheNextView, 1000, Adjacent => OutOfBounds, "y"[1000..=1000] of 1000;
    "from_the_previous_view" plain FromThePreviousView, 1000, Adjacent => OutOfBounds, "x"[-1..=-1] of 1000;

    "vector_tail_read" plain VectorTailRead, 1002, Apart(0) => OutOfBounds, "x"[1002..=1002] of 1002;
    "vector_tail_write" plain VectorTailWrite, 1002, Apart(0) => OutOfBounds, "y"[1002..=1002] of 1002;
    "misaligned_vector" plain MisalignedVector, 1000, Apart(0) => Misaligned { align: 8 }, "x"[5..=5] of 1000;
    "misaligned_cast" plain MisalignedCast, 1000, Apart(0) => Misaligned { align: 4 }, "y"[2..=2] of 1000;
    "write_to_const" plain WriteToConst, 1000, Apart(0) => ReadOnly, "x"[7..=7] of 1000;
    "atomic_on_const" plain AtomicOnConst, 1000, Apart(0) => ReadOnly, "x"[2..=2] of 1000;
    "histogram_bin" plain HistogramBin, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "read_only_load" plain ReadOnlyLoad, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "inline_assembly" plain InlineAssembly, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "async_copy_source" plain AsyncCopySource, 1002, Apart(0) => OutOfBounds, "x"[1002..=1002] of 1002;
    "async_copy_target" shared AsyncCopyTarget, 1000, Apart(0) => OutOfSharedMemory, [1024..=1024] of 1024;
    "bulk_copy" plain BulkCopy, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "matrix_tile" plain MatrixTile, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "misaligned_tile" plain MisalignedTile, 1000, Apart(0) => Misaligned { align: 16 }, "y"[9..=9] of 1000;
    "misaligned_tile_stride" plain MisalignedTileStride, 1000, Apart(0) => Misaligned { align: 16 }, "y"[17..=17] of 1000;

    "shared_off_by_one" shared SharedOffByOne, 1000, Apart(0) => OutOfSharedMemory, [1024..=1024] of 1024;
    "shared_negative" shared SharedNegative, 1000, Apart(0) => OutOfSharedMemory, [-4..=-4] of 1024;
    "shared_of_either_kind" shared SharedOfEitherKind, 1000, Apart(0) => OutOfSharedMemory, [-4..=-4] of 1024;
    "shared_stencil_edge" shared SharedStencilEdge, 1000, Apart(0) => OutOfSharedMemory, [1024..=1024] of 1024;
    "shared_forgotten" plain SharedForgotten, 1000, Apart(0) => OutOfSharedMemory, [0..=0] of 0;
    "shared_matrix_row" shared SharedMatrixRow, 1000, Apart(0) => OutOfSharedMemory, [1024..=1024] of 1024;
    "shared_through_a_call" shared SharedThroughACall, 1000, Apart(0) => OutOfSharedMemory, [1024..=1024] of 1024;

    "through_a_call" plain ThroughACall, 1000, Adjacent => OutOfBounds, "y"[1000..=1000] of 1000;
    "through_a_function_pointer" plain ThroughAFunctionPointer, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "through_a_result" plain ThroughAResult, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "through_a_reference" plain ThroughAReference, 1000, Adjacent => OutOfBounds, "y"[1000..=1000] of 1000;
    "through_recursion" plain ThroughRecursion, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "through_shared_memory" plain ThroughSharedMemory, 1000, Adjacent => OutOfBounds, "y"[1000..=1000] of 1000;
    "through_a_shuffle" plain ThroughAShuffle, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "through_a_difference" plain ThroughADifference, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "index_from_a_difference" plain IndexFromADifference, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "through_a_generic_address" plain ThroughAGenericAddress, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "in_a_struct" planes InAStruct, 1000, Apart(0) => OutOfBounds, "planes.from"[1000..=1000] of 1000;
    "in_an_array" planes InAnArray, 1000, Apart(0) => OutOfBounds, "planes.to[0]"[500..=500] of 500;
    "in_a_grid_constant" planes InAGridConstant, 1000, Apart(0) => OutOfBounds, "planes.to[0]"[500..=500] of 500;
    "in_another_file" plain InAnotherFile, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;
    "in_ptx" words InPtx, 1000, Apart(0) => OutOfBounds, "arg2"[4000..=4000] of 4000;

    "endless_search" plain EndlessSearch, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "failed_assertion" plain FailedAssertion, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "assertion_in_a_callee" plain AssertionInACallee, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "search_through_a_call" plain SearchThroughACall, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "step_of_zero" plain StepOfZero, 1000, Apart(0) => OutOfBounds, "x"[1000..=1000] of 1000;
    "null_row" plain NullRow, 1000, Apart(0) => OutOfBounds, "y"[1000..=1000] of 1000;

    "contract_off_by_one" contract ContractOffByOne, 1024, Apart(976) => WeakContract { accepted: 1023 }, "y"[1023..=1023] of 2000;
    "contract_forgets_a_view" contract ContractForgetsAView, 1000, Apart(0) => WeakContract { accepted: 0 }, "x"[999..=999] of 1000;
    "contract_only_compares" contract ContractOnlyCompares, 1000, Apart(24) => WeakContract { accepted: 1 }, "x"[999..=999] of 1024;
    "contract_rounds_down" contract ContractRoundsDown, 1002, Apart(22) => WeakContract { accepted: 1000 }, "y"[1000..=1000] of 1024;
}
