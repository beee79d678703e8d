"""One node of `programs/PingPongPython.lf` in dora-rs. Given a count, it is the one that serves."""

import sys
import time
from collections.abc import Iterator

import pyarrow
from dora import Node

node = Node()


def inputs() -> Iterator[pyarrow.Array]:
    return (event["value"] for event in node if event["type"] == "INPUT")


if len(sys.argv) == 1:
    for value in inputs():
        node.send_output("send", value)
else:
    count, replies = int(sys.argv[1]), inputs()
    for left in range(count + 1, 0, -1):
        # The first round trip sets up the connection.
        if left == count:
            print(f"began={time.monotonic_ns()} ")
        node.send_output("send", pyarrow.array([left]))
        assert next(replies)[0].as_py() == left
    print(f"ended={time.monotonic_ns()} checked={count} ", flush=True)
