use std::fmt;

/// A CUDA release: a toolkit's, or the newest that a driver supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CudaVersion {
    /// The 12 in 12.4.
    pub major: u32,
    /// The 4 in 12.4.
    pub minor: u32,
}

impl CudaVersion {
    /// The release `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Decodes the number from `cuDriverGetVersion`: 12040 is 12.4.
    pub const fn from_driver_number(number: u32) -> Self {
        Self::new(number / 1000, number % 1000 / 10)
    }
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

/// The version of the PTX language that an image is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PtxIsa {
    /// The 8 in 8.4.
    pub major: u16,
    /// The 4 in 8.4.
    pub minor: u16,
}

impl PtxIsa {
    /// The CUDA version that a driver must support to compile this PTX, whatever the GPU.
    pub const fn least_driver(self) -> CudaVersion {
        match (self.major, self.minor) {
            // CUDA 12.5 and 12.6 share ISA 8.5, so the rest of that series is one behind.
            (8, minor @ 6..) => CudaVersion::new(12, minor as u32 + 1),
            (major, minor) => CudaVersion::new(major as u32 + 4, minor as u32),
        }
    }
}

impl fmt::Display for PtxIsa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_isa_names_the_driver_that_introduced_it() {
        for (major, minor, driver) in [
            (7, 8, 11080),
            (8, 4, 12040),
            (8, 7, 12080),
            (8, 8, 12090),
            (9, 0, 13000),
            (9, 5, 13050),
        ] {
            let least = PtxIsa { major, minor }.least_driver();
            assert_eq!(least, CudaVersion::from_driver_number(driver));
        }
    }
}
