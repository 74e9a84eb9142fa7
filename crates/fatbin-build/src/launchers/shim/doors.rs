//! The CUDA functions that the shim stands in for.

use crate::{Result, error};
use std::collections::BTreeSet;

/// What the shim does around a call. Each is a struct of that name in its C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Launch,
    Work,
    Question,
    Lookup,
    Node,
    Instantiate,
    Update,
    Destroy,
    Replay,
    BeginCapture,
    EndCapture,
}

/// Without the endings for a version or for per-thread streams. The driver's functions begin with `cu`.
const FUNCTIONS: [(Role, &str); 11] = [
    (
        Role::Launch,
        "__cudaLaunchKernel cudaLaunchKernel cudaLaunchKernelExC cudaLaunchCooperativeKernel \
         cuLaunchKernel cuLaunchKernelEx cuLaunchCooperativeKernel",
    ),
    (
        Role::Work,
        "cudaMemcpy cudaMemcpyAsync cudaMemcpy2D cudaMemcpy2DAsync cudaMemcpy3D cudaMemcpy3DAsync \
         cudaMemcpyPeer cudaMemcpyPeerAsync cudaMemcpy3DPeer cudaMemcpy3DPeerAsync \
         cudaMemcpyBatchAsync cudaMemcpy3DBatchAsync cudaMemcpyToSymbol cudaMemcpyToSymbolAsync \
         cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync cudaMemcpyToArray cudaMemcpyToArrayAsync \
         cudaMemcpyFromArray cudaMemcpyFromArrayAsync cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync \
         cudaMemcpy2DFromArray cudaMemcpy2DFromArrayAsync cudaMemset cudaMemsetAsync cudaMemset2D \
         cudaMemset2DAsync cudaMemset3D cudaMemset3DAsync cudaFreeAsync cudaLaunchHostFunc \
         cudaStreamAddCallback cuMemcpy cuMemcpyAsync cuMemcpyHtoD cuMemcpyHtoDAsync cuMemcpyDtoH \
         cuMemcpyDtoHAsync cuMemcpyDtoD cuMemcpyDtoDAsync cuMemcpy2D cuMemcpy2DAsync \
         cuMemcpy2DUnaligned cuMemcpy3D cuMemcpy3DAsync cuMemcpyPeer cuMemcpyPeerAsync cuMemsetD8 \
         cuMemsetD8Async cuMemsetD16 cuMemsetD16Async cuMemsetD32 cuMemsetD32Async cuMemsetD2D8 \
         cuMemsetD2D8Async cuMemsetD2D16 cuMemsetD2D16Async cuMemsetD2D32 cuMemsetD2D32Async \
         cuStreamWriteValue32 cuStreamWriteValue64 cuLaunchHostFunc",
    ),
    (
        Role::Question,
        "cudaFuncGetAttributes cudaFuncSetAttribute cudaOccupancyMaxActiveBlocksPerMultiprocessor \
         cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    ),
    (
        Role::Lookup,
        "__cudaGetKernel cudaGetKernel cudaGetFuncBySymbol",
    ),
    (
        Role::Node,
        "cudaGraphAddKernelNode cudaGraphAddNode cudaGraphKernelNodeSetParams \
         cudaGraphNodeSetParams cudaGraphExecKernelNodeSetParams cudaGraphExecNodeSetParams \
         cudaGraphExecChildGraphNodeSetParams cudaGraphNodeSetEnabled",
    ),
    (
        Role::Instantiate,
        "cudaGraphInstantiate cudaGraphInstantiateWithFlags cudaGraphInstantiateWithParams",
    ),
    (Role::Update, "cudaGraphExecUpdate"),
    (Role::Destroy, "cudaGraphExecDestroy"),
    (Role::Replay, "cudaGraphLaunch cuGraphLaunch"),
    (
        Role::BeginCapture,
        "cudaStreamBeginCapture cudaStreamBeginCaptureToGraph cuStreamBeginCapture \
         cuStreamBeginCaptureToGraph",
    ),
    (Role::EndCapture, "cudaStreamEndCapture cuStreamEndCapture"),
];

/// A function that the library calls, and that the shim stands in for.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Door<'a> {
    pub role: Role,
    pub symbol: &'a str,
    /// The name under which CUDA's headers declare its signature.
    pub function: &'a str,
}

impl<'a> Door<'a> {
    pub fn all(imports: &BTreeSet<&'a str>) -> Result<Vec<Self>> {
        let doors = imports.iter().map(|symbol| Self::of(symbol).transpose());
        doors.flatten().collect()
    }

    fn of(symbol: &'a str) -> Result<Option<Self>> {
        if !symbol.starts_with("cu") && !symbol.starts_with("__cuda") {
            return Ok(None);
        }
        let endings = ["_ptsz", "_ptds"];
        let function = endings.iter().find_map(|it| symbol.strip_suffix(it));
        let function = function.unwrap_or(symbol);
        let name = function.strip_suffix("_v2").unwrap_or(function);
        let has_it = |names: &str| names.split_whitespace().any(|it| it == name);
        match FUNCTIONS.iter().find(|(_, names)| has_it(names)) {
            Some(&(role, _)) => Ok(Some(Self {
                role,
                symbol,
                function,
            })),
            None if symbol.starts_with("__cudaLaunch") => Err(error!(
                Toolkit,
                "this toolkit launches with {symbol}, which fatbin cannot check"
            )
            .help("update fatbin-build, or set NVCC to an older toolkit")),
            None => Ok(None),
        }
    }

    /// Whether a null stream means the thread's own.
    pub fn is_per_thread(&self) -> bool {
        self.symbol != self.function
    }

    pub fn is_of_driver(&self) -> bool {
        !self.symbol.contains("cuda")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_has_a_door_and_an_unknown_launch_stops_the_build() {
        let door = Door::of("cuMemcpyHtoDAsync_v2_ptsz").unwrap().unwrap();
        assert_eq!(door.function, "cuMemcpyHtoDAsync_v2");
        assert!(door.is_per_thread() && door.is_of_driver());
        assert_eq!(Door::of("cudaMemcpyOfOurOwn"), Ok(None));
        assert!(Door::of("__cudaLaunchTiles").is_err());
    }
}
