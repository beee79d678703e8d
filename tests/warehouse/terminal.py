"""Runs a command, such as `lfc-multi top`, in a pseudo-terminal, whose screen pyte keeps."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
import uuid

import pyte
from conftest import COMPILER

PATIENCE_S = 120
DOWN, RIGHT, LEFT, END, PAGE_DOWN = "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[F", "\x1b[6~"


def new_id():
    """Tests run at the same time, as one user."""
    return uuid.uuid4().hex


class Terminal:
    def __init__(self, command, columns, lines):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(columns, lines)
        self.stream, self.written = pyte.ByteStream(self.screen), b""
        self.resize(columns, lines)
        self.modes = termios.tcgetattr(self.slave)
        command = ["env", "--default-signal=INT", "setsid", "--ctty", *command]
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.slave)
        self.process = subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **streams)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.slave)
        self.hang_up()

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        self.screen.erase_in_display(2)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def press(self, keys):
        os.write(self.master, keys.encode())

    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE_S
        while True:
            if select.select([self.master], [], [], 0.02)[0]:
                data = os.read(self.master, 1 << 16)
                self.written += data
                self.stream.feed(data)
            elif found := condition():
                return found
            assert time.monotonic() < deadline, f"No {what} in:\n{self.text()}"

    def wait_for(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.text(), re.MULTILINE), pattern)


class Top(Terminal):
    def __init__(self, run, columns, lines):
        super().__init__([COMPILER, "top", "--run", run, "--interval", "200 ms"], columns, lines)

    def is_restored(self):
        """pyte has no second screen, so that goes by what was written."""
        has_left = self.written.rfind(b"\x1b[?1049l") > self.written.rfind(b"\x1b[?1049h") >= 0
        is_cooked = termios.tcgetattr(self.slave) == self.modes
        return has_left and is_cooked and not self.screen.cursor.hidden

    def wait_for_exit(self):
        """Gives the status, once the terminal is as it was."""
        self.wait_until(self.is_restored, "restored terminal")
        return self.process.wait(PATIENCE_S)
