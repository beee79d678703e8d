"""See `tests/bench/editor`."""

import statistics
import tempfile
import time
from pathlib import Path

from client import Editor

LINES, KEYS, GOAL_MS = 5000, 30, 100
BODIES = {
    "C": "self->sum += in_->value; lf_set(out, self->sum);",
    "Cpp": "sum += *in_.get(); out.set(sum);",
    "Python": "self.sum += in_.value; out.set(self.sum)",
    "Rust": "self.sum += ctx.get(in_).unwrap(); ctx.set(out, self.sum);",
    "TypeScript": "sum += in_!; out = sum;",
}


def program(language: str) -> str:
    """A chain in which each reactor is of its own class, and takes ten lines."""
    count = LINES // 10
    members = f"""
  input in_: i32
  output out: i32
  state sum: i32 = 0
  reaction(in_) -> out {{=
    {BODIES[language]}
  =}}
"""
    classes = "".join(f"reactor Step{n} {{{members}}}\n" for n in range(count))
    chain = "".join(f"  s{n} = new Step{n}()\n  s{n}.out -> s{n + 1}.in_\n" for n in range(count))
    return f"target {language}\n{classes}main reactor {{\n{chain}  s{count} = new Step0()\n}}\n"


def main() -> None:
    for language in BODIES:
        with tempfile.TemporaryDirectory() as folder, Editor(Path(folder), {"PATH": ""}) as editor:
            text, times = program(language), []
            editor.open("Main.lf", text)
            editor.diagnostics("Main.lf", lambda found: not found)
            # A program with no error is the slowest, since every step of the compiler runs.
            for key in range(KEYS):
                start = time.perf_counter()
                editor.change("Main.lf", text.replace("= 0", f"= {key + 1}", 1))
                editor.diagnostics("Main.lf", lambda found: not found)
                times.append(1000 * (time.perf_counter() - start))
        spread = f"{min(times):.0f}-{max(times):.0f}"
        print(f"{language}: {statistics.median(times):.0f} ms ({spread}; the goal is {GOAL_MS})")


main()
