"""Checks `lfc-multi top` on a program of 200 reactors. test_warehouse.py has the example."""

import json
import re
import signal
import subprocess

import pytest
from conftest import Folder
from terminal import DOWN, END, LEFT, PAGE_DOWN, RIGHT, Top, new_id

CROWD = """
target C
reactor Clock {
  output out: i32
  timer tick(0, 100 ms)
  reaction(startup) {= lf_print("is ready"); fflush(stdout); =}
  reaction(tick) -> out {= lf_set(out, 1); =}
}
reactor Cell(bank_index: int = 0) {
  input in: i32
  reaction(in) {= =} deadline(1 hour)
}
reactor Late {
  input in: i32
  reaction(in) {= lf_sleep(MSEC(1)); =}
  reaction(in) {= =} deadline(1 us)
}
reactor Stuck {
  timer once(1 ms)
  reaction(once) {= lf_sleep(HOUR(1)); =}
}
main reactor {
  clock = new Clock()
  @enclave(each = true) cells = new[40] Cell()
  a_bank_with_a_name_that_is_far_too_long = new[157] Cell()
  @enclave late = new Late()
  @enclave stuck = new Stuck()
  (clock.out)+ -> cells.in, a_bank_with_a_name_that_is_far_too_long.in, late.in
}
"""
# It reaches the screen as the place of a reaction.
IMPORTED = "é\x1b[7m"


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Gives the run's id."""
    folder, run = Folder(tmp_path_factory.mktemp("crowd")), new_id()
    stuck = re.search(r"reactor Stuck .*?\n}\n", CROWD, re.DOTALL)[0]
    folder.write(f"{IMPORTED}.lf", f"target C\n{stuck}")
    main = CROWD.replace(stuck, "").replace("C\n", f'C\nimport Stuck from "{IMPORTED}.lf"\n', 1)
    folder.lfc("build", folder.write("Crowd.lf", main), "-o", "out")
    command = [folder.path / "out/bin/Crowd", "--id", run]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "is ready" in process.stdout.readline()
            while folder.lfc("top", "--run", run, "--interval=50ms", status=None).returncode:
                assert process.poll() is None
            yield run
        finally:
            process.kill()


def test_it_scrolls_and_sorts_each_table(crowd):
    with Top(crowd, 100, 30) as top:
        top.wait_for(r"^federates 1-11 of 43$[\s\S]*^connections 1-11 of 198$")
        top.press(PAGE_DOWN + DOWN)
        top.wait_for(r"^federates 3-13 of 43$")
        top.press(RIGHT + "r")
        top.wait_for(r"^Federate▼.*\n\w+.stuck .*\n\w+.late .*\n.*cells\[39\] .*\n.*cells\[38\] ")
        top.press(RIGHT * 6)
        top.wait_for(r"▼Missed.*\nCrowd.late ")
        top.press("\t" + END)
        top.wait_for(r"^clock.out +-> +late.in +\d.* Hz .*\nconnections 188-198 of 198$")
        top.press(LEFT)
        top.wait_for(r"▼Backlog[\s\S]*^connections 1-11 of 198$")


def test_it_fits_any_size(crowd):
    with Top(crowd, 220, 50) as top:
        top.wait_for(r"Restarts +Missed +Host +PID +Activity")
        top.resize(52, 20)
        top.wait_for(r"^Federate +Lag +(CPU +)?Activity$")
        top.press("\t" + DOWN * 40)
        top.wait_for(r"^clock.out +(-> +)?….*long\[0\].in ")
        top.wait_for(r"^To.a_bank_with_a_name_that_is_far_too_long")
        for columns, lines in [(1, 1), (2, 3), (9, 4), (80, 2), (15, 9)]:
            before = len(top.written)
            top.resize(columns, lines)
            top.press(PAGE_DOWN + RIGHT + "\t")
            top.wait_until(lambda before=before: len(top.written) > before, "new frame")
        top.resize(220, 50)
        top.wait_for(r"Restarts +.?Missed +Host")


def test_a_file_name_stays_text(folder, crowd):
    shown = r"runs stuck reaction 1 (é\u{1b}[7m.lf:4)"
    with Top(crowd, 220, 100) as top:
        top.wait_for(re.escape(shown))
    # With no terminal, it needs no `--once`.
    printed = folder.lfc("top", "--run", crowd, "--interval", "50 ms").stdout
    assert shown in printed
    assert "\x1b" not in printed
    assert len(printed.splitlines()) == 1 + (2 + 43) + (2 + 198)
    rows = json.loads(folder.lfc("top", "--run", crowd, "--json", "--interval=50ms").stdout)
    assert rows["federates"][-1]["activity"] == f"runs stuck reaction 1 ({IMPORTED}.lf:4)"


@pytest.mark.parametrize("way", ["q", "\x03", signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_it_restores_the_terminal(crowd, way):
    with Top(crowd, 80, 24) as top:
        top.wait_for("^Crowd")
        assert not top.is_restored()
        if isinstance(way, str):
            top.press(way)
        else:
            top.process.send_signal(way)
        assert top.wait_for_exit() == (0 if isinstance(way, str) else -way)


def test_it_can_be_suspended_and_ends_with_its_terminal(crowd):
    with Top(crowd, 80, 24) as top:
        top.wait_for("^Crowd")
        top.press("\x1a")
        state = ["ps", "-o", "state=", str(top.process.pid)]
        top.wait_until(lambda: subprocess.check_output(state) == b"T\n", "stop")
        top.wait_until(top.is_restored, "restored terminal")
        top.screen.reset()
        top.process.send_signal(signal.SIGCONT)
        top.wait_for("^Crowd")
        top.hang_up()
        assert top.process.wait(120) != 0
