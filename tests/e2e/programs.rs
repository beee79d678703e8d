//! The programs that check themselves.

use std::process::Command;

use crate::harness::{finish, run_folder, run_folder_with};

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

const STRICT: &str = "-fsanitize=address,undefined -fno-sanitize-recover -Wall -Wextra -Werror -O0";

#[test]
fn cpp_with_gcc() {
    run_folder_with("cpp", &[("CXX", "g++"), ("CXXFLAGS", STRICT)]);
}

#[test]
fn cpp_with_clang() {
    // A module that is a library needs the sanitizer to be one too.
    let folder = finish(Command::new("clang++").arg("-print-runtime-dir")).stdout;
    let linking = format!("-shared-libasan -Wl,-rpath,{}", folder.trim());
    run_folder_with("cpp", &[("CXX", "clang++"), ("CXXFLAGS", STRICT), ("LDFLAGS", &linking)]);
}

#[test]
fn tokens_under_address_sanitizer() {
    let flags = "-fsanitize=address,undefined -fno-sanitize-recover";
    run_folder_with("tokens", &[("CFLAGS", flags), ("CXXFLAGS", flags)]);
}
