//! The CUDA driver and CUPTI entry points that fatbin uses, opened at run time.
