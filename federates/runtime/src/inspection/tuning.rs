//! Gives a tunable input the value that a viewer has sent.

use std::borrow::Cow;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use lfc_program::{Action, ActionId};
use lfc_scheduler::Refusal;

use crate::context::as_federate;
use crate::deferred;
use crate::message::Message;
use crate::process::Process;

/// For the scheduler's lock. It is less than a viewer waits, so that no value is taken after the
/// user has been told that there is no answer.
const PATIENCE: Duration = Duration::from_secs(3);

/// The error is a message for the user.
pub(crate) fn set(process: &Process, id: ActionId, value: Vec<u8>) -> Result<(), String> {
    let program = &process.plan.program;
    let action = program.actions.get(id.index()).filter(|action| action.is_tunable);
    let action = action.ok_or("the program has no such tunable")?;
    let refuse = |cause: &str| format!("cannot set `{}`: {cause}", program.action_path(id));
    let message = message_for(action, value).map_err(|cause| refuse(&cause))?;
    tune(process, id, message).map_err(refuse)
}

fn message_for(action: &Action, value: Vec<u8>) -> Result<Option<Message>, String> {
    match &action.stored.ty {
        Some(ty) if ty.is_value(&value) => Message::from(Cow::from(value)).within_limit().map(Some),
        Some(ty) => Err(format!("these bytes are not a `{ty}`")),
        None if value.is_empty() => Ok(None),
        None => Err("it has no type, so it takes no value".into()),
    }
}

fn tune(process: &Process, id: ActionId, message: Option<Message>) -> Result<(), &'static str> {
    let program = &process.plan.program;
    let home = program.partition_of(program.actions[id].reactor);
    let federate = process.federates().iter().find(|it| it.id == program.partitions[home].federate);
    let federate = *federate.ok_or("another process runs it")?;
    if federate.has_failed() {
        return Err("its federate has failed");
    }
    let partition = federate.partition(home).filter(|_| federate.has_started.load(SeqCst));
    let partition = partition.ok_or(explain(Refusal::NotStarted))?;
    as_federate(federate, || {
        let mut state = partition.try_lock_for(PATIENCE).ok_or("its federate is stuck")?;
        let outcome = state.scheduler.tune(id, message);
        partition.note_change(&mut state);
        drop(state);
        // The event may have taken the place of one that the program had scheduled.
        deferred::run();
        outcome.map(drop).map_err(explain)
    })
}

fn explain(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::Replay => "the run is a replay, which takes all its inputs from the recording",
        Refusal::NotStarted => "its federate has not started yet",
        Refusal::Recovering => "its federate is recovering; try again in a moment",
        Refusal::Ended => "its federate ends before it could see the value",
        Refusal::Inactive => "it is in a mode that is not active",
        Refusal::Full => "its federate has not yet used the values that were set before",
        Refusal::TooSoon => {
            "it is too soon after the last event, and the action's policy is `drop`"
        }
    }
}
