"""A ROS 2 node: drives up to half a metre from the wall."""

import rclpy
from geometry_msgs.msg import Twist, Vector3
from rclpy.node import Node
from sensor_msgs.msg import Range


class Driver(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("driver")
        self.commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(Range, "range", self.drive, 10)

    def drive(self, seen: Range) -> None:
        self.commands.publish(Twist(linear=Vector3(x=4 * (seen.range - 0.5))))


rclpy.init()
rclpy.spin(Driver())
