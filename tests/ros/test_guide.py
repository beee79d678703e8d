"""Runs each command of the guide to moving from ROS 2, and of the page on ROS 2."""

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


def follow_reference(compiler, commands):
    from geometry_msgs.msg import Twist
    from rosgraph_msgs.msg import Clock

    ros = Ros()
    remapped, export = [shlex.split(it) for it in commands]
    ticks = ros.listen(Clock, "/clock")
    with running("build/Clock/bin/Clock"):
        ros.until(lambda: ticks)
    answers = ros.listen(Twist, "/robot1/wheels/cmd_vel")
    speeds = ros.node.create_publisher(Twist, "/odom_twist", 10)
    with running(remapped[0], "--record", "run.rec", *remapped[1:]):
        ros.until(lambda: speeds.publish(Twist()) or answers)
    assert answers[0].linear.x == 1
    subprocess.run([compiler, *export[1:]], check=True)


def test_the_reference_pages_programs_and_commands_work(folder):
    page = (ROOT / "docs/ros.md").read_text()
    main, clock = re.findall(r"```lf,no_build\n(.*?)```", page, re.S)
    (folder.path / "Main.lf").write_text(main)
    (folder.path / "Clock.lf").write_text(clock)
    compiler = folder.lfc("build", "Main.lf", "Clock.lf").args[0]
    run_isolated(folder, follow_reference, os.fspath(compiler), re.findall(r"(?m)^\$ (.*)", page))
