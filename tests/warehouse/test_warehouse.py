"""Checks examples/warehouse. With LF_PICTURE=FILE, it also takes the picture for the README."""

import json
import os
import random
import re
import signal
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

import pytest
from conftest import ROOT, Folder
from playwright.sync_api import expect
from terminal import Top, new_id
from watching import check_layouts, click_pin, rate_into, slide_to, started, state_of, watched

EXAMPLE = ROOT / "examples/warehouse"
DEVICE = f"--device={os.environ.get('LF_DEVICE', 'cpu')}"
# The time and the value in a panel of `lfc-multi watch`, at one moment.
SHOWN = """panel => [panel.querySelector(".facts").textContent.split(" ")[1],
                     panel.querySelector(".value").textContent]"""


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("warehouse"))
    folder.lfc("build", DEVICE, EXAMPLE / "Warehouse.lf", "-o", "out")
    return [folder.path / "out/bin/Warehouse", "--port", "0"]


@contextmanager
def running(*command):
    """Gives the process, and its page's address."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process, wait_for(process, r"http://\S+")[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(process, pattern):
    """The program's timeout ends the wait."""
    lines = []
    for line in process.stdout:
        if found := re.search(pattern, line):
            return found
        lines.append(line)
    pytest.fail(f"No `{pattern}` in:\n{''.join(lines)}")


@pytest.mark.parametrize(
    ("check", "line"),
    [
        ("Braking", "From 1.5000 m/s, the robot stopped in 0.6075 m."),
        ("Ranges", "All 180 ranges are right"),
        ("Veto", "4 commands were judged"),
    ],
)
def test_check(folder, check, line):
    assert line in folder.lfc("run", DEVICE, EXAMPLE / f"checks/{check}.lf").stdout


def test_it_delivers_to_every_station(folder, warehouse):
    assert "Order 4 reached the charger" in folder.run(*warehouse, "--fast").stdout


def test_a_late_order_fails_the_run(folder, warehouse):
    failed = folder.run(*warehouse, "--fast", "--allowed", "1 s", status=1)
    assert failed.stderr.count("the order for the loading bay is overdue") == 1


def test_every_way_of_running_gives_one_recording(folder, warehouse):
    ways = {"live": [], "fast": ["--fast"], "quic": ["--fast", "--transport", "quic"]}
    ways |= {"replayed": ["--replay", "live"], "fewer": ["--fast", "--rollouts", "255"]}
    for name, flags in ways.items():
        folder.run(*warehouse, "--timeout", "2 s", "--record", name, *flags)
    for name in ["fast", "quic", "replayed"]:
        folder.lfc("diff", "live", name)
    assert "planner.command" in folder.lfc("diff", "live", "fewer", status=1).stdout


def test_every_placement_gives_one_recording(folder, warehouse):
    flags = ["--port", "0", "--fast", "--timeout", "2 s"]
    folder.run(warehouse[0], *flags, "--record", "apart")
    executables = warehouse[0].parent.glob("federate__*")
    federates = sorted(it.name.removeprefix("federate__") for it in executables)
    random.Random(os.environ.get("LF_SEED", "1")).shuffle(federates)
    groups = {"first": federates[:2], "second": federates[3:]}
    deployment = "".join(f"[process.{name}]\nfederates = {it}\n" for name, it in groups.items())
    (folder.path / "groups.toml").write_text(deployment)
    for placement in ["--one-process", "--deploy=groups.toml"]:
        folder.lfc("build", DEVICE, placement, EXAMPLE / "Warehouse.lf", "-o", "out")
        for way in [[], ["--replay", "apart"]]:
            folder.run(folder.path / "out/bin/Warehouse", *flags, *way, "--record", "placed")
            folder.lfc("diff", "apart", "placed")


def test_the_button_stops_the_robot_and_a_replay_repeats_that(folder, warehouse, page):
    with running(*warehouse, "--record", folder.path / "live") as (process, address):
        page.goto(address)
        speed, state, robot = (page.locator(it) for it in ("#speed", "#state", "#robot"))
        expect(speed).to_have_text(re.compile(r"^1\."))
        assert page.locator(".shelf").count() == 8
        assert len(page.locator("#scan").get_attribute("points").split()) == 180
        page.get_by_role("button", name="Stop").click()
        expect(state).to_have_text("stopped by the operator")
        expect(speed).to_have_text("0.00 m/s")
        wait_for(process, "braked to rest: stopped by the operator")

        foreign = {"method": "POST", "headers": {"Origin": "http://example.com"}}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError, match="403"):
            direct.open(urllib.request.Request(f"{address}/resume", **foreign))

        at_rest = robot.bounding_box()
        page.get_by_role("button", name="Resume").click()
        expect(speed).to_have_text(re.compile(r"^1\."))
        assert robot.bounding_box() != at_rest
        if picture := os.environ.get("LF_PICTURE"):
            expect(page.locator("#time")).to_have_text(re.compile(r"^25\."))
            page.screenshot(path=picture)
        process.terminate()
        assert process.wait() == 143
        expect(state).to_have_text("not connected")
    replayed = folder.run(*warehouse, "--replay", "live", "--record", "again")
    assert "braked to rest: stopped by the operator" in replayed.stdout
    folder.lfc("diff", "live", "again")


def test_the_robot_brakes_when_the_planner_is_killed(warehouse, page):
    with running(*warehouse) as (process, address):
        page.goto(address)
        expect(page.locator("#speed")).to_have_text(re.compile(r"^1\."))
        search = ["pgrep", "--session", str(process.pid), "--full", "federate__planner"]
        os.kill(int(subprocess.check_output(search)), signal.SIGKILL)
        wait_for(process, "braked to rest: the planner is silent")
        expect(page.locator("#speed")).to_have_text("0.00 m/s")
        process.terminate()
        wait_for(process, "the run lost federate `planner`")
        assert process.wait() != 0


def test_top_shows_each_federate_until_the_run_ends(folder, warehouse):
    run, patient = new_id(), ["--silence-limit", "forever", "--timeout", "1 hour"]
    flags = [*patient, "--id", run, "--allowed", "1 hour"]
    with running(*warehouse, *flags) as (process, _), Top(run, 220, 32) as top:
        for name in ["drive", "lidar", "filter", "planner", "supervisor", "dispatch"]:
            figures = r"\([\d.]+ s, \d+\) +[\d.]+ \w?s +\d+% +[\d.]+ MB +0 +\d+"
            top.wait_for(rf"^{name} +{figures} +\S+ +\d+ +(waits|runs|is busy)")
        top.wait_for(r"^lidar.scan +-> +supervisor.scan +[\d.]+ Hz +[\d.]+ k?B/s +\d+$")
        once = json.loads(folder.lfc("top", "--once", "--json", "--run", run).stdout)
        planner = next(row["pid"] for row in once["federates"] if row["name"] == "planner")

        os.kill(planner, signal.SIGSTOP)
        top.wait_for(r"^Warehouse +planner does not answer")
        top.wait_for(r"^supervisor .* waits for planner.command -> supervisor.command$")
        top.resize(60, 24)
        top.wait_for(r"^planner .* does not answer$")
        os.kill(planner, signal.SIGCONT)
        top.wait_for(r"^Warehouse +run \w+$")

        process.terminate()
        top.wait_for("the run has ended")
        top.press("q")
        assert top.wait_for_exit() == 0


def test_watch_shows_it_live_and_recorded(folder, warehouse, page):
    speed = re.compile(r"^speed 1\.")
    with started(*warehouse, "--record", folder.path / "live") as (process, choice):
        with watched(page, *choice):
            expect(page.locator(".reactor")).to_have_count(6)
            truth, scan = click_pin(page, "drive.truth"), click_pin(page, "planner.scan")
            expect(truth.locator(".legend button")).to_have_text(
                [re.compile(f"^{name} ") for name in ["x", "y", "heading"]] + [speed]
            )
            expect(scan.locator(".curves")).to_be_visible()
            expect(rate_into(page, "filter.odometry")).to_have_text(re.compile(r"^[1-9].* Hz"))
            expect(state_of(page, "planner")).to_have_text(re.compile(r"^lag \d"))
            check_layouts(page, "warehouse")
            seconds, value = truth.evaluate(SHOWN)
            process.terminate()
            expect(page.locator("#state")).to_have_text("ended")
        process.wait()

    with watched(page, folder.path / "live"):
        expect(page.locator(".reactor")).to_have_count(6)
        truth = click_pin(page, "drive.truth")
        click_pin(page, "planner.scan")
        slide_to(page, float(seconds))
        expect(truth.locator(".value")).to_have_text(value)
        expect(rate_into(page, "filter.odometry")).to_have_text("100 Hz")
        check_layouts(page, "warehouse-recorded")
