"""Runs the command that LFC_MULTI names, or else this checkout's debug build."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
COMPILER = Path(os.environ.get("LFC_MULTI", ROOT / "target/debug/lfc-multi")).resolve()
PATIENCE_MS = 120_000


def seeds(count):
    """LF_SEEDS asks for more than the usual `count`."""
    return range(int(os.environ.get("LF_SEEDS", count)))


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def run(self, *command, status=0, **variables):
        ran = subprocess.run(
            command,
            cwd=self.path,
            env={name: it for name, it in (os.environ | variables).items() if it is not None},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert status in (None, ran.returncode), ran.stdout[-2000:] + ran.stderr[-6000:]
        return ran

    def lfc(self, *arguments, **options):
        return self.run(COMPILER, *arguments, **options)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def page():
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, errors = browser.new_page(viewport={"width": 1000, "height": 700}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        yield page
        assert errors == []
