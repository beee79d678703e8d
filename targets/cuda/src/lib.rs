//! The CUDA target.
