"""Opens the page of `lfc-multi watch` for a test. With LF_PICTURES=FOLDER, it takes pictures."""

import os
import re
import signal
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress

from conftest import COMPILER
from playwright.sync_api import expect


@contextmanager
def started(*command):
    """Gives the process once it can be watched, and the flags that choose it."""
    name = uuid.uuid4().hex
    options = {"stdout": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen([*command, "--id", name], **options) as process:
        try:
            while name not in subprocess.check_output([COMPILER, "ps"], text=True):
                assert process.poll() is None
                time.sleep(0.1)
            yield process, ["--run", name]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def watched(page, *arguments):
    """Gives the server's process. The page may ask nothing of any other."""
    # An earlier page would go on asking its own server while this one loads.
    page.goto("about:blank")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with subprocess.Popen([COMPILER, "watch", *arguments], stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().decode().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", address)
            page.goto(address)
            expect(page.locator("#sheet svg")).to_be_visible()
            yield server
            assert all(url.startswith(address) for url in asked[asked.index(address) :])
        finally:
            server.kill()


def click_pin(page, port):
    """Gives the panel that opens."""
    page.locator(f'[data-ports~="{port}"]').first.click()
    return page.get_by_role("article", name=port, exact=True)


def click_listed(page, port):
    page.get_by_role("searchbox").fill(port)
    page.locator("#ports").get_by_text(port, exact=True).click()
    page.get_by_role("searchbox").fill("")
    return page.get_by_role("article", name=port, exact=True)


def rate_into(page, port):
    return page.locator(f'[data-channels$=">{port}"]')


def state_of(page, federate):
    return page.locator(f'[data-parts="{federate}"]')


def slide_to(page, seconds):
    page.get_by_role("slider").fill(str(seconds))


def check_layouts(page, name):
    """Neither a phone nor a desktop has to scroll sideways."""
    usual = page.viewport_size
    for width, height in [(390, 800), (1440, 900)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("() => document.documentElement.scrollWidth") == width
        for scheme in ["dark", "light"] if (folder := os.environ.get("LF_PICTURES")) else []:
            page.emulate_media(color_scheme=scheme)
            page.wait_for_timeout(500)
            page.screenshot(path=f"{folder}/{name}-{width}-{scheme}.png", full_page=True)
    page.set_viewport_size(usual)
