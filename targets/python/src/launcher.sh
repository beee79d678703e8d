#!/bin/sh
name='@NAME@'
python=${PYTHON:-python3}
if ! command -v "$python" >/dev/null; then
  # shellcheck disable=SC2016 # The backticks are text.
  printf 'error: cannot find `%s`, which is needed to run %s\n' "$python" "$name" >&2
  echo 'help: install Python 3.10 or later, or set PYTHON to its path' >&2
  exit 127
fi
self=$0
[ -L "$self" ] && self=$(readlink -f -- "$self")
case $self in /*) ;; *) self=$PWD/$self ;; esac
# The order of a set of strings must be the same in every run.
export PYTHONHASHSEED="${PYTHONHASHSEED:-0}"
case $self in
  */find-interpreter) exec "$python" "${self%/*}/lingua_franca/tools/locate.py" ;;
  *) exec "$python" "${self%/*}/../lib/$name/lingua_franca/tools/start.py" "${self##*/}" "$@" ;;
esac
