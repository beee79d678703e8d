"""Runs each command of the guide to moving from ROS 2."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from isolation import HERE, Ros, run_isolated, running

ROOT = HERE.parents[1]


def follow(compiler, blocks):
    from rosbags.highlevel import AnyReader
    from sensor_msgs.msg import Range

    ros = Ros()
    programs = {"python3": sys.executable, "lfc-multi": compiler}
    for line in "".join(blocks).splitlines():
        commands = [shlex.split(it) for it in line.split(" & ")]
        commands = [[programs[first], *rest] for first, *rest in commands]
        if "drive.rec" in line and "--record" not in line:
            subprocess.run(commands[0], check=True)
            continue
        ranges = ros.listen(Range, "range")
        with ExitStack() as stack:
            [stack.enter_context(running(*it)) for it in commands]
            ros.until(lambda seen=ranges: seen and abs(seen[-1].range - 0.5) < 0.01)
    with AnyReader([Path("drive.mcap")]) as bag:
        last = {it.topic: bag.deserialize(data, it.msgtype) for it, _, data in bag.messages()}
    assert abs(last["/cmd_vel"].linear.x - 4 * (last["/range"].range - 0.5)) < 1e-6


def test_each_step_leaves_a_robot_that_stops_at_the_wall(folder):
    shutil.copytree(ROOT / "examples/ros2", folder.path, dirs_exist_ok=True)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/from-ros.md").read_text(), re.S)
    assert len(blocks) == 4
    compiler = folder.lfc("build", "Driver.lf", "Robot.lf").args[0]
    run_isolated(folder, follow, os.fspath(compiler), blocks)
