"""Round trips through ROS 2. `ros`, beside this file, runs it."""

import statistics
import subprocess
import sys
import time

import rclpy
from sensor_msgs.msg import Image

ROUNDS = 5


def echo() -> None:
    node = rclpy.create_node("echo")
    node.create_subscription(Image, "ping", node.create_publisher(Image, "pong", 1).publish, 1)
    rclpy.spin(node)


def ping(size: int, trips: int) -> None:
    """As `RosPing.lf`."""
    node, image, times = rclpy.create_node("ping"), Image(data=bytes(size)), []
    publisher = node.create_publisher(Image, "ping", 1)

    def answer(_: Image) -> None:
        times.append(time.perf_counter())
        if len(times) > trips:
            print((times[-1] - times[0]) / trips * 1e6)
            sys.exit()
        publisher.publish(image)

    def begin() -> None:
        """Until the other node has found this one, what it is sent is lost."""
        if not times:
            publisher.publish(image)

    node.create_subscription(Image, "pong", answer, 1)
    node.create_timer(2, begin)
    rclpy.spin(node)


def compare(program: str) -> None:
    own = [sys.executable, __file__]
    with subprocess.Popen([*own, "echo"]) as node:
        try:
            for size, trips in [("8", "5000"), ("6220800", "20")]:
                both = [[program, "--size", size, "--trips", trips], [*own, "ping", size, trips]]
                rounds = [
                    [float(subprocess.check_output(it, timeout=300)) for it in both]
                    for _ in range(ROUNDS)
                ]
                ours, theirs = (statistics.median(it) for it in zip(*rounds, strict=True))
                ratios = sorted(one / other for one, other in rounds)
                print(
                    f"{size} bytes: {ours:.0f} µs against {theirs:.0f} µs,"
                    f" {ratios[ROUNDS // 2]:.2f}x the time"
                    f" ({ratios[0]:.2f}-{ratios[-1]:.2f}; the goal is 1x)"
                )
        finally:
            node.kill()


rclpy.init()
match sys.argv[1:]:
    case ["compare", path]:
        compare(path)
    case ["ping", size, trips]:
        ping(int(size), int(trips))
    case _:
        echo()
