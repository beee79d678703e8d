//! The functions of `lf_runtime.h`, which documents them and says what each asks of its caller.
//! An `lfrt_instance` is an [`Instance`](crate::instances::Instance), which is never freed.

mod creation;
mod reactions;
mod running;
mod tracing;
