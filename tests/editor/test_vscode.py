"""The extension in a real VS Code, under Chromium. With LF_PICTURES=FOLDER, it takes pictures."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from client import COMPILER
from playwright.sync_api import expect, sync_playwright
from test_code import PYRIGHT

HOME = Path(os.environ["LF_VSCODE"])
PROGRAM = """target Polyglot { timeout: 1 s }

@language(C)
reactor Counter {
  output count: i32
  timer tick(0, 500 ms)
  state sent: i32 = 0
  reaction(tick) -> count {=
    lf_set(count, self->sent++);
  =}
}

@language(Python)
reactor Shower {
  input count: i32
  reaction(count) {=
    print("count", count.value)
  =}
}

federated reactor {
  counter = new Counter()
  shower = new Shower()
  counter.count -> shower.count
}
"""
SCRIPT = """target TypeScript
main reactor {
  state sent: number = 7
  reaction(startup) {=
    console.log(sent);
  =}
}
"""
SETTINGS = {
    "security.workspace.trust.enabled": False,
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "editor.autoClosingBrackets": "never",
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": False,
    "files.autoSave": "off",
    "terminal.integrated.gpuAcceleration": "off",
    "debug.openDebug": "openOnSessionStart",
}
expect.set_options(timeout=60_000)


@pytest.fixture
def page(tmp_path, request):
    project, data = tmp_path / "project", tmp_path / "data"
    for folder in (project, data / "User", data / "Machine"):
        folder.mkdir(parents=True)
    (project / "Main.lf").write_text(PROGRAM)
    (project / "Script.lf").write_text(SCRIPT)
    (data / "User/settings.json").write_text(json.dumps(SETTINGS))
    (data / "Machine/settings.json").write_text(json.dumps({"lfc-multi.command": COMPILER}))
    # Under an older Node, its extensions never start.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/node").symlink_to(HOME / "bin/node")
    variables = os.environ | {
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        "PYRIGHT": str(PYRIGHT),
        "GDB": str(HOME / "bin/gdb"),
        "PYTHONPATH": f"{HOME}/debugpy:{os.environ['PYTHONPATH']}",
    }
    command = [
        HOME / "bin/code-server",
        "--user-data-dir",
        data,
        "--extensions-dir",
        data / "extensions",
        "--config",
        tmp_path / "config.yaml",
    ]
    subprocess.run(
        [*command, "--install-extension", os.environ["LF_VSIX"]], env=variables, check=True
    )
    command += [
        "--auth",
        "none",
        "--bind-addr",
        "127.0.0.1:0",
        "--disable-telemetry",
        "--disable-update-check",
    ]
    options = {"env": variables, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with (
        subprocess.Popen([*command, project], **options) as server,
        sync_playwright() as playwright,
    ):
        try:
            address = next(
                it[0] for line in server.stdout if (it := re.search(r"http://127\S+", line))
            )
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            opened = browser.new_page(viewport={"width": 1400, "height": 800})
            opened.goto(address)
            opened.get_by_role("treeitem", name="Main.lf").dblclick()
            expect(opened.locator(".view-lines").first).to_contain_text("Counter")
            yield opened
            picture(opened, f"end-of-{request.node.name}")
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def picture(page, name):
    if folder := os.environ.get("LF_PICTURES"):
        page.screenshot(path=f"{folder}/vscode-{name}.png")


def choose(page, text):
    """Types into the quick input, and takes the first choice."""
    page.keyboard.press("Control+P")
    page.locator(".quick-input-box input").fill(text)
    expect(page.locator(".quick-input-list .monaco-list-row").first).to_contain_text(
        re.split("[>:]", text)[-1].strip()
    )
    page.keyboard.press("Enter")


def go_to(page, line, column):
    choose(page, f":{line}:{column}")
    expect(page.locator(".statusbar")).to_contain_text(f"Ln {line}, Col {column}")


def test_errors_and_completion_inside_code(page):
    for line, column in [(9, 28), (17, 30)]:
        go_to(page, line, column)
        page.keyboard.type("x")
    page.keyboard.press("Control+S")
    choose(page, ">View: Focus Problems")
    for text in ["senxt", "valuxe"]:
        expect(page.locator(".markers-panel")).to_contain_text(text)
    picture(page, "errors")

    go_to(page, 17, 26)
    for _ in "valuxe":
        page.keyboard.press("Delete")
    page.keyboard.press("Control+Space")
    expect(page.locator(".suggest-widget")).to_contain_text("is_present")
    picture(page, "completion")


def test_the_diagram_follows_edits_and_leads_to_the_source(page):
    choose(page, ">Lingua Franca: Show Diagram")
    diagram = page.frame_locator("iframe.webview").frame_locator("#active-frame")
    expect(diagram.locator("g.reactor")).to_have_count(2)
    go_to(page, 23, 24)
    page.keyboard.type("\nsecond = new Shower()\ncounter.count -> second.count after 5 ms")
    expect(diagram.locator("g.reactor")).to_have_count(3)
    diagram.get_by_text("counter", exact=True).click()
    expect(page.locator(".statusbar")).to_contain_text("Ln 22, Col 10")
    picture(page, "diagram")


def test_it_runs_and_tests(page):
    for action, text in [("Run", "count 2"), ("Test", "1 passed")]:
        choose(page, f">Lingua Franca: {action}")
        expect(page.locator(".terminal-wrapper.active .xterm-rows")).to_contain_text(text)


@pytest.mark.parametrize(
    ("file", "line", "variable"),
    [("Main", 9, "self"), ("Main", 17, "count"), ("Script", 5, "body")],
)
def test_a_debugger_stops_at_an_lf_line(page, file, line, variable):
    page.get_by_role("treeitem", name=f"{file}.lf").dblclick()
    go_to(page, line, 5)
    # The outline shows that the extension has started.
    expect(page.locator(".breadcrumbs-below-tabs")).to_contain_text("reaction")
    page.keyboard.press("F9")
    expect(page.locator(".codicon-debug-breakpoint").first).to_be_visible()
    choose(page, ">Lingua Franca: Debug")
    frame = page.locator(".debug-call-stack .stack-frame").first
    expect(frame).to_contain_text(re.compile(rf"{file}\.lf\s*{line}"))
    expect(page.locator(".debug-variables")).to_contain_text(variable)
    picture(page, f"debug-{file}-{line}")
