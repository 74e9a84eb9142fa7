//! The driver-loaded kernels of candle-kernels 0.11, bound from their unmodified sources.
#![forbid(unsafe_code)]
#![deny(missing_docs, warnings)]

fatbin::include_kernels!("kernels");
