"""What a long run and a sweep show on a terminal."""

import pytest
from conftest import COMPILER
from terminal import PATIENCE_S, Terminal

PROGRAM = """target C { timeout: 1 day, fast: true }
preamble {=
  #include <unistd.h>
=}
reactor Slow(pause: i32 = 100000) {
  timer t(0, 1 s)
  state count: i32 = 0
  reaction(t) {= usleep(self->pause); lf_print("step %d", self->count++); =}
}
federated reactor { slow = new Slow() }
"""


@pytest.mark.parametrize("placement", [[], ["--one-process"]])
def test_a_long_run_has_a_line_below_its_output_until_it_ends(folder, placement):
    folder.lfc("build", folder.write("Long.lf", PROGRAM), *placement)
    with Terminal([folder.path / "build/Long/bin/Long"], 80, 10) as terminal:
        terminal.wait_for(r"step \d\d\n\n\[ +\] +0%  [\d.]+ \w+ of 24 h, [\d.]+ \w+ left\Z")
        terminal.press("\x03")
        terminal.process.wait(PATIENCE_S)
        terminal.wait_until(lambda: " left" not in terminal.text(), "end of the line")
        assert terminal.screen.margins in (None, (0, 9))


def test_a_sweep_counts_its_runs(folder):
    folder.lfc("build", folder.write("Long.lf", PROGRAM), "--one-process")
    sweep = [COMPILER, "sweep", folder.path / "build/Long", "--table", folder.path / "t.csv"]
    with Terminal([*sweep, "--vary", "slow.pause=0,900000", "--", "-o", "1h"], 80, 10) as terminal:
        terminal.wait_for(r"Running \[=+> +\] 1/2")
        terminal.press("\x03")
        terminal.wait_for("interrupted, with 1 of 2 runs done")
