"""`watch` and `set` on examples/cart-pole, as its README has them."""

import os
import re
import shlex

from conftest import ROOT
from playwright.sync_api import expect
from watching import click_listed, started, watched

EXAMPLE = ROOT / "examples/cart-pole"


def test_it_is_watched_and_tuned(folder, page):
    folder.lfc("build", EXAMPLE / "src/CartPole.lf", "-o", "out")
    tuning = re.search(r"\$ lfc-multi (set .*)", (EXAMPLE / "README.md").read_text())[1]
    with started(folder.path / "out/bin/CartPole") as (_, choice), watched(page, *choice):
        page.set_viewport_size({"width": 1400, "height": 900})
        click_listed(page, "rig.plant.truth")
        expect(click_listed(page, "rig.plant.frame")).to_contain_text("400 × 120")
        if pictures := os.environ.get("LF_PICTURES"):
            page.wait_for_timeout(12_000)
            page.screenshot(path=f"{pictures}/cart-pole.png", full_page=True)
        gains = click_listed(page, "rig.controller.gains")
        # A panel misses what comes before it has opened.
        for _ in range(100):
            folder.lfc(*shlex.split(tuning), *choice)
            page.wait_for_timeout(300)
            if re.search(r"\b[1-9]\d* value", gains.locator(".facts").inner_text()):
                return
        raise AssertionError("the new gains never showed")
