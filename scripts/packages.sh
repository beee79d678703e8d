# shellcheck shell=sh
# For scripts to source: `need` notes a Debian package that this machine lacks, and `install_missing`
# installs those. It starts with what lfc-multi and programs in the LF languages take to build.

missing=""
as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo

# need PACKAGE COMMAND...: the command succeeds where the package is not needed.
need() {
  package=$1
  shift
  "$@" >/dev/null 2>&1 || missing="$missing $package"
}

has_header() {
  echo "#include <$1>" | cc -E -
}

install_missing() {
  if ! command -v cargo >/dev/null; then
    echo "This needs Rust. Install it from https://rustup.rs, and run this again." >&2
    exit 1
  fi
  [ -n "$missing" ] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "This needs what Debian calls:$missing. Install that, and run this again." >&2
    exit 1
  fi
  echo "Installing$missing"
  $as_root apt-get update -qq
  # shellcheck disable=SC2086 # Each word is a package.
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
}

need gcc cc --version
need libc6-dev has_header stdio.h
need g++ c++ --version
need nodejs node --version
need npm npm --version
need python3 python3 --version
need python3-pip python3 -m pip --version
need ca-certificates test -d /etc/ssl/certs
