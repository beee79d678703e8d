//! The functions of `lf_runtime.h` that modules call. The header documents them, and says what each
//! asks of its caller. An `lfrt_instance` is an [`Instance`](crate::instances::Instance), and an
//! `lfrt_federate` a [`Federate`].

mod creation;
mod failing;
mod keeping;
mod lifetime;
mod queries;
mod reactions;

use lfc_scheduler::Job;

use crate::context::CONTEXT;
use crate::federate::Federate;
use crate::partition::Partition;

/// The federate that a call means: the one that it names, or else the calling thread's.
#[inline]
pub(crate) fn meant(given: Option<&'static Federate>) -> Option<&'static Federate> {
    given.or_else(|| CONTEXT.with(|context| context.federate.get()))
}

/// That of the calling thread. A thread of the user's belongs to its federate's first.
#[inline]
fn own_partition(given: Option<&'static Federate>) -> Option<&'static Partition> {
    let is_meant = |it: &&Partition| given.is_none_or(|given| std::ptr::eq(given, it.federate));
    let own = CONTEXT.with(|context| context.partition.get()).filter(is_meant);
    own.or_else(|| meant(given)?.partitions().first())
}

/// What the calling thread is running.
#[inline(always)]
fn own_job() -> Option<(&'static Partition, Job)> {
    CONTEXT.with(|context| context.partition.get().zip(context.job()))
}

/// Fails the federate if it has no partition yet.
fn running(
    federate: &'static Federate,
    partition: Option<&'static Partition>,
) -> Option<&'static Partition> {
    if partition.is_none() {
        federate
            .fail("an initializer made a call that needs a tag; move it to a `startup` reaction");
    }
    partition
}
