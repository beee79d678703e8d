//! Streams and buffer pools of CUDA federates. `lf_gpu.h` is the interface.

mod abi;
mod borrower;
mod device;
mod gpu;
mod lender;
mod parcel;
mod pool;
mod queues;
mod staging;
#[cfg(test)]
mod tests;
mod timeline;

/// Why a call failed, as a sentence for the user.
type Result<T> = std::result::Result<T, String>;
