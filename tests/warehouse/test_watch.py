"""The page of `lfc-multi watch`, with what the warehouse lacks: images, banks and many reactors."""

import os
import re
import signal
import socket
import subprocess

import pytest
from conftest import ROOT, Folder
from playwright.sync_api import expect
from watching import (
    check_layouts,
    click_listed,
    click_pin,
    rate_into,
    slide_to,
    started,
    state_of,
    watched,
)

MARKUP = "<img src=x onerror=alert(1)></pre><b>bold</b>"
PIXEL = "canvas => [...canvas.getContext('2d').getImageData(10, 20, 1, 1).data]"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("watched"))
    folder.lfc("build", ROOT / "tests/warehouse/Watched.lf", "-o", "out")
    return folder.path / "out/bin/Watched"


def test_a_live_run(program, page):
    with started(program) as (process, choice), watched(page, *choice) as server:
        image = click_pin(page, "screen.image")
        expect(image).to_contain_text("64 × 48")
        assert image.locator(".image").evaluate(PIXEL)[1:] == [40, 100, 255]

        expect(click_pin(page, "camera.words")).to_contain_text(MARKUP)
        assert page.locator("img, b").count() == 0
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("() => { document.body.innerHTML = '<b>bold</b>' }")

        # A bank's pin opens its first member, and lists them all.
        first = click_pin(page, "camera.counters[0].count")
        expect(page.locator("#ports li")).to_have_count(2)
        second = click_listed(page, "camera.counters[1].count")
        expect(second.locator(".value")).to_have_text(re.compile(r"^\d{4}$"))
        expect(first.locator(".facts")).to_have_text(re.compile(r"\d\d values · \d+ missed"))
        check_layouts(page, "kinds")
        first.get_by_role("button", name="Close").click()
        page.reload()
        expect(page.get_by_role("article")).to_have_count(3)

        search = ["pgrep", "--session", str(process.pid), "--full", "federate__screen"]
        screen = int(subprocess.check_output(search))
        os.kill(screen, signal.SIGSTOP)
        expect(state_of(page, "screen")).to_have_text("does not answer")
        expect(page.get_by_role("status")).to_contain_text("screen does not answer")
        check_layouts(page, "silent")
        os.killpg(process.pid, signal.SIGKILL)
        expect(page.get_by_role("status")).to_contain_text("The run has ended")
        expect(second.locator(".value")).to_have_text(re.compile(r"^\d{4}$"))
        server.kill()
        expect(page.locator("#state")).to_have_text("not connected")


def test_a_recording_and_a_damaged_one(folder, program, page):
    folder.run(program, "--fast", "--timeout", "20 s", "--record", "whole")
    with watched(page, folder.path / "whole"):
        image, count = click_pin(page, "camera.image"), click_pin(page, "camera.counters[0].count")
        for seconds, number in [(15.05, 150), (0.1, 1), (20, 200), (7.099, 70)]:
            slide_to(page, seconds)
            expect(count.locator(".value")).to_have_text(str(number))
            expect(image).to_contain_text(f"at {number / 10:.3f} s")
            assert image.locator(".image").evaluate(PIXEL) == [number, 40, 100, 255]
        expect(rate_into(page, "screen.image")).to_have_text("10 Hz")
        expect(rate_into(page, "camera.counters[1].count")).to_have_text("20 Hz")

        with page.expect_response(lambda it: "plot?" in it.url) as answer:
            expect(click_listed(page, "camera.spike")).to_contain_text("20,001 values")
        rows = answer.value.json()["rows"]
        assert len(rows) <= 2000
        assert [round(time / 1e9, 1) for time, value in rows if value == 99] in ([12.3], [12.4])
        check_layouts(page, "kinds-recorded")

        slide_to(page, 19.5)
        page.get_by_role("button", name="Play").click()
        expect(count.locator(".value")).to_have_text("200")
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        expect(page.get_by_role("status")).to_be_hidden()

    whole = (folder.path / "whole").read_bytes()
    with watched(page, folder.path / folder.write("cut", whole[: len(whole) * 2 // 3])):
        expect(page.get_by_role("status")).to_contain_text("breaks off")
        count = click_pin(page, "camera.counters[0].count")
        slide_to(page, 0.35)
        expect(count.locator(".value")).to_have_text("3")


def test_two_hundred_reactors(folder, page):
    children = [f"n{at} = new Node()" for at in range(200)]
    links = [f"n{(at - 1) // 3}.out -> n{at}.in" for at in range(1, 200)]
    source = """target C
        reactor Node {
          input in: i32  output out: i32  timer t(0, 100 ms)
          reaction(t, in) -> out {= lf_set(out, in->is_present ? in->value + 1 : 0); =}
        }
        main reactor { %s }"""
    folder.lfc("build", folder.write("Many.lf", source % "\n".join(children + links)), "-o", "out")
    with started(folder.path / "out/bin/Many") as (_, choice), watched(page, *choice):
        expect(page.locator(".reactor")).to_have_count(200)
        expect(rate_into(page, "n199.in")).to_contain_text("Hz")
        check_layouts(page, "many")
        expect(click_listed(page, "n199.out").locator(".value")).to_have_text("5")

        # The list has brought the port into view. The wheel zooms around it, and a drag moves it.
        pin = page.locator('[data-ports="n199.out"]')
        expect(pin).to_be_in_viewport()
        pin.hover()
        before = pin.bounding_box()
        assert before["height"] > 15
        page.mouse.down()
        page.mouse.move(before["x"] + before["width"] / 2 - 60, before["y"], steps=3)
        page.mouse.up()
        assert pin.bounding_box()["x"] == pytest.approx(before["x"] - 60, abs=2)
        expect(page.get_by_role("article")).to_have_count(1)
        view = page.locator("#sheet svg").get_attribute("viewBox")
        page.mouse.wheel(0, -200)
        expect(page.locator("#sheet svg")).not_to_have_attribute("viewBox", view)
        assert pin.bounding_box()["width"] > before["width"] * 1.3
        check_layouts(page, "many-near")


def test_what_cannot_be_served_is_an_error(folder):
    assert "missing" in folder.lfc("watch", "missing", status=1).stderr
    assert "recording" in folder.lfc("watch", folder.write("x", "text"), status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        failed = folder.lfc("watch", "x", "--port", port, status=1)
        assert f"cannot listen on port {port}" in failed.stderr
