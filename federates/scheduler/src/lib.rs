//! The semantics of Lingua Franca, as a state machine.
