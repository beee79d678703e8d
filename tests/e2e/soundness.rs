//! Safe code in a reaction cannot corrupt memory, race or deadlock the runtime.
