"""The controller of examples/cart-pole as a node, beside a plant in rclpy."""

import math
import shutil

from isolation import HERE, Ros, run_isolated, running

STEP = 0.005


def balance():
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64

    ros = Ros()
    forces = ros.listen(Float64, "force")
    with running("out/bin/OnRos"):
        joints = ros.publisher(JointState, "joint_states")
        # Each end finds the other by itself, so the first answers may reach nobody.
        rest = JointState(position=[0.0, 0.0], velocity=[0.0, 0.0])
        ros.until(lambda: joints.publish(rest) or forces)
        position, angle, speed, spin = 0.0, 0.2, 0.0, 0.0
        for _ in range(1000):
            forces.clear()
            joints.publish(JointState(position=[position, angle], velocity=[speed, spin]))
            [force] = ros.until(lambda: [it.data for it in forces if it.data])
            sine, cosine = math.sin(angle), math.cos(angle)
            pull = (force + 0.08 * spin**2 * sine) / 1.2
            turning = (9.81 * sine - cosine * pull) / (0.4 * (4 / 3 - cosine**2 / 6))
            speed += STEP * (pull - turning * cosine / 15)
            spin += STEP * turning
            position, angle = position + STEP * speed, angle + STEP * spin
    assert abs(position) < 0.005 and abs(angle) < 0.005


def test_it_catches_the_pole(folder):
    for name in ["cart-pole", "cart-pole-reuse"]:
        unbuilt = shutil.ignore_patterns("build")
        shutil.copytree(HERE.parents[1] / "examples" / name, folder.path / name, ignore=unbuilt)
    folder.lfc("build", "cart-pole-reuse/OnRos.lf", "-o", "out")
    run_isolated(folder, balance)
