//! Streams and buffer pools of CUDA federates.
