"""A ROS 2 node: a wall comes nearer as fast as the robot is told to drive."""

import rclpy
from geometry_msgs.msg import Twist
from rclpy.node import Node
from sensor_msgs.msg import Range

PERIOD = 0.02


class Sensor(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("sensor")
        self.distance, self.speed = 2.0, 0.0
        self.ranges = self.create_publisher(Range, "range", 10)
        self.create_subscription(Twist, "cmd_vel", self.steer, 10)
        self.create_timer(PERIOD, self.measure)

    def steer(self, command: Twist) -> None:
        self.speed = command.linear.x

    def measure(self) -> None:
        self.distance -= self.speed * PERIOD
        self.ranges.publish(Range(range=self.distance))


rclpy.init()
rclpy.spin(Sensor())
