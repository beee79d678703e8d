//! The programs that check themselves.

use crate::harness::{run_folder, run_folder_with};

macro_rules! folders {
    ($($folder:ident),*) => {$(
        #[test]
        fn $folder() {
            run_folder(stringify!($folder));
        }
    )*};
}

folders!(python, rust, typescript, mixed, federated, coordination, guests);

#[test]
fn c_with_no_warning() {
    run_folder_with("c", &[("CFLAGS", "-Wall -Wextra -Werror")]);
}

#[test]
fn tokens_under_address_sanitizer() {
    let flags = "-fsanitize=address,undefined -fno-sanitize-recover";
    run_folder_with("tokens", &[("CFLAGS", flags), ("CXXFLAGS", flags)]);
}
