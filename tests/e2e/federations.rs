//! Federations that check themselves.

use crate::harness::run_folder;

#[test]
fn federations_of_c_reactors() {
    run_folder("federated");
}

#[test]
fn federations_of_several_languages() {
    run_folder("mixed");
}
