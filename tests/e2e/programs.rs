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

folders!(c, rust, typescript, mixed, federated, coordination);

#[test]
fn tokens_under_address_sanitizer() {
    run_folder_with("tokens", &[("CFLAGS", "-fsanitize=address,undefined -fno-sanitize-recover")]);
}
