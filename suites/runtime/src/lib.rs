//! The kernels that the tests launch, and their contracts.

pub use fatbin;
use fatbin::types::Swizzle;
use fatbin::{Contract, Limits, Result, Shape, require, size};
use kernels::{described, probes, saxpy::Saxpy};

/// The generated kernels.
pub mod kernels {
    fatbin::include_kernels!("kernels");
}

/// The kernels of `cuda/stubs.cu`, without optimisation.
pub mod debug_kernels {
    fatbin::include_kernels!("debug_kernels");
}

/// Another kernel with the symbol of `saxpy`.
#[cfg(feature = "gpu")]
pub mod namesakes {
    fatbin::include_kernels!("namesakes");
}

/// Kernels that run a multiprocessor out of its resources.
#[cfg(feature = "gpu")]
pub mod hungry {
    fatbin::include_kernels!("hungry");
}

/// The C++ functions of `host/launchers.cu`.
#[cfg(feature = "gpu")]
pub mod launchers {
    use std::ffi::c_void;

    include!(concat!(env!("OUT_DIR"), "/launchers.rs"));

    unsafe extern "C" {
        /// Sets `n` values, slowly, with one block of `n` threads.
        pub fn fill(values: *mut i32, n: u32, value: i32, stream: *mut c_void);
        /// The same, through memory that it allocates on the stream.
        pub fn fill_through_scratch(values: *mut i32, n: u32, value: i32, stream: *mut c_void);
        /// The same, and waits for the stream.
        pub fn fill_and_wait(values: *mut i32, n: u32, value: i32, stream: *mut c_void);
        /// Starts to capture `stream` into a graph.
        pub fn begin_capture(stream: *mut c_void);
        /// Ends the capture, and runs the graph so many times.
        pub fn end_capture_and_replay(stream: *mut c_void, replays: i32);
    }
}

// SAFETY: the kernel touches x[i] and y[i] only for i < n, one thread each.
unsafe impl Contract for Saxpy<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.x.len() >= self.n);
        require!(self.y.len() >= self.n);
        Shape::linear(self.n)
    }
}

// SAFETY: the kernel touches from[i] and to[i] only for i < n, one thread each.
unsafe impl Contract for probes::AddLate<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.from.len() >= self.n && self.to.len() >= self.n);
        Shape::linear(self.n)
    }
}

// SAFETY: one thread touches one value, and the counter atomically.
unsafe impl Contract for probes::AddConstant<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.value.len() >= 1);
        Ok(Shape::new(1, 1))
    }
}

// SAFETY: one thread writes each element, and no index exceeds 32 bits.
unsafe impl Contract for probes::Coordinates<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(
            self.out.len() >= self.width * self.height * self.depth && self.out.len() <= i32::MAX
        );
        Shape::covering((self.width, self.height, self.depth), (8, 4, 2))
    }
}

// SAFETY: one block stages n values in as much shared memory, with a barrier between the two passes.
unsafe impl Contract for probes::Reverse<'_> {
    fn shape(&self, on: &Limits) -> Result<Shape> {
        require!(self.values.len() >= self.n);
        Ok(Shape::new(1, on.best_block()?).shared_bytes(size!(self.n * size_of::<i32>())?))
    }
}

// SAFETY: each block writes its own element of `seen`, and the launch is cooperative.
unsafe impl Contract for probes::CountBlocks<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.arrived.len() >= 1);
        Ok(Shape::covering(self.seen.len(), 1)?
            .with_block(256)
            .cooperative())
    }
}

// SAFETY: one thread writes one value, and touches the counter atomically.
unsafe impl Contract for probes::Meet<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.met.len() >= 1);
        Ok(Shape::new(1, 1))
    }
}

// SAFETY: the kernel touches no memory.
unsafe impl Contract for probes::SayPositive {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        Ok(Shape::new(1, 1))
    }
}

// SAFETY: one thread writes one value, and its index into the table is reduced.
unsafe impl Contract for described::LookUpLate<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.found.len() >= 1);
        Ok(Shape::new(1, 1))
    }
}

// SAFETY: one thread writes one value, and touches the tally atomically.
unsafe impl Contract for described::AddToTally<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.found.len() >= 1);
        Ok(Shape::new(1, 1))
    }
}

// SAFETY: one thread writes one value, from a texture of floats with two axes.
unsafe impl Contract for described::SampleLate<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        let has_floats = self.probe.texture.holds::<f32>();
        require!(has_floats && self.probe.texture.size().len() == 2 && self.found.len() >= 1);
        Ok(Shape::new(1, 1))
    }
}

// SAFETY: one thread moves one tile, which is the kernel's shared array and starts at 16 bytes.
unsafe impl Contract for described::MoveTileLate<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.maps.both[1].is_writable() && self.at.x % 4 == 0);
        for map in &self.maps.both {
            let is_dense = matches!(map.swizzle(), Swizzle::None | Swizzle::Bytes32);
            let is_the_array = is_dense && map.tile() == [8, 4, 2];
            require!(is_the_array && map.element_bytes() == 4);
        }
        Ok(Shape::new(1, 1))
    }
}
