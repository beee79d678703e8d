"""Runs a function beside real ROS 2, in a network namespace that has only loopback.

DDS looks for peers by itself, so nothing that speaks it may run anywhere else.
"""

import functools
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
PATIENCE = 60


@functools.cache
def packages():
    return subprocess.check_output([HERE.parent / "install-ros"], text=True).strip()


def run_isolated(folder, function, *arguments):
    """`function` is at the top of a module that is beside this one."""
    module = Path(function.__code__.co_filename)
    code = (
        f"import sys; sys.path += {[str(HERE), str(module.parent)]}\n"
        f"import {module.stem} as it; it.{function.__name__}(*{arguments!r})"
    )
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
    inside = [
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "-",
        f"{packages()}/bin/python",
        "-c",
        code,
    ]
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    settings = {name: "" for name in os.environ if name.startswith(("ROS_", "RMW_"))}
    return folder.run(*unshare, *inside, PATH=path, ROS_LOG_DIR=str(folder.path), **settings)


def check_isolation():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []


class Ros:
    """A node of rclpy."""

    def __init__(self, name="peer", **options):
        import rclpy

        check_isolation()
        rclpy.init()
        self.node = rclpy.create_node(name, **options)
        self.spin = functools.partial(rclpy.spin_once, self.node, timeout_sec=0.02)

    def until(self, condition):
        end = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < end, "it did not happen in time"
            self.spin()
        return found

    def listen(self, kind, topic, qos=100):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publisher(self, kind, topic, qos=100):
        """It has a subscriber."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher


@contextmanager
def running(*command, **variables):
    """Gives a function that reads what it has printed, and ends it as Ctrl-C does."""
    check_isolation()
    with tempfile.NamedTemporaryFile("a", dir=".", delete=False) as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | variables)
    try:
        yield Path(log.name).read_text
        assert process.poll() in (None, 0)
    finally:
        process.send_signal(2)
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()
            print(Path(log.name).read_text()[-3000:])
