"""Publishers and subscribers, beside nodes of rclpy."""

import subprocess

from isolation import Ros, run_isolated, running

MAIN = "build/Main/bin/Main"
IMPORTS = """
import Publisher, Subscriber from <ros2/Topics.lf>
import String from <std_msgs/msg/String.msg>
import Int32 from <std_msgs/msg/Int32.msg>
"""


def build(folder, text, settings=""):
    folder.lfc("build", folder.write("Main.lf", f"target Polyglot {{{settings}}}{IMPORTS}{text}"))


def echo_in_three_languages():
    from geometry_msgs.msg import Twist, Vector3
    from sensor_msgs.msg import Image
    from std_msgs.msg import String

    ros, pixels = Ros(), bytes(range(256)) * 24300
    kinds = {"twist": Twist, "image": Image, "text": String}
    heard = {name: ros.listen(kind, f"/robot/{name}_out") for name, kind in kinds.items()}
    sent = {
        "twist": [Twist(linear=Vector3(x=float(n))) for n in range(5)],
        "image": [Image(height=1080, width=1920, encoding="rgb8", data=pixels)] * 2,
        "text": [String(data="grüß")],
    }
    names = ["--ros-args", "-r", "__ns:=/robot", "-r", "from_text:words:=text", "--"]
    with running(MAIN, *names, "--record", "run.rec") as printed:
        for name, kind in kinds.items():
            publisher = ros.publisher(kind, f"/robot/{name}")
            # Until a message has come back, either direction may still be unknown to one end.
            while not heard[name]:
                publisher.publish(kind())
                [ros.spin() for _ in range(20)]
            for message in sent[name]:
                publisher.publish(message)
                last = heard[name][-1]
                ros.until(lambda it=heard[name], last=last: it[-1] is not last)
        ros.until(lambda: heard["twist"][-1].linear.x == 8)
        ros.until(lambda: heard["text"][-1].data == "GRÜSS")
        ros.until(lambda: heard["image"][-1].height == 1080)
        assert heard["image"][-1].data.tobytes() == pixels[::-1]
        ros.until(lambda: ("driver", "/robot") in ros.node.get_node_names_and_namespaces())
        topics = ros.node.get_publisher_names_and_types_by_node("driver", "/robot")
        assert topics == [("/robot/twist_out", ["geometry_msgs/msg/Twist"])]
        assert "warning" not in printed()

    # It would fail to start if it looked for ROS.
    replay = [MAIN, "--replay", "run.rec", "--record", "again.rec"]
    subprocess.run(["env", "ROS_DOMAIN_ID=x", *replay], check=True)


def test_each_language_exchanges_messages_and_a_replay_needs_no_ros(folder):
    program = """
    import Twist from <geometry_msgs/msg/Twist.msg>
    import Image from <sensor_msgs/msg/Image.msg>
    @language(Rust) reactor Double {
      input it: Twist  output out: Twist
      reaction(it) -> out {=
        let mut twist = ctx.get(it).unwrap(); twist.linear.x *= 2.0; ctx.set(out, twist);
      =}
    }
    @language(Python) reactor Turn {
      input it: Image  output out: Image
      preamble {= import dataclasses =}
      reaction(it) -> out {=
        out.set(self.dataclasses.replace(it.value, data=it.value.data[::-1]))
      =}
    }
    @language(TypeScript) reactor Shout {
      input it: String  output out: String
      reaction(it) -> out {= out = { data: it!.data.toUpperCase() }; =}
    }
    federated reactor {
      from_twist = new Subscriber<Twist>(topic="twist")  twice = new Double()
      to_twist = new Publisher<Twist>(topic="twist_out", node="driver")
      from_image = new Subscriber<Image>(topic="image")  turn = new Turn()
      to_image = new Publisher<Image>(topic="image_out")
      from_text = new Subscriber<String>(topic="words")  shout = new Shout()
      to_text = new Publisher<String>(topic="text_out")
      from_twist.message, from_image.message, from_text.message -> twice.it, turn.it, shout.it
      twice.out, turn.out, shout.out -> to_twist.message, to_image.message, to_text.message
    }"""
    build(folder, program)
    run_isolated(folder, echo_in_three_languages)
    folder.lfc("diff", "run.rec", "again.rec")


COUNT = """
@language(C) reactor Count {
  output out: Int32
  timer t(0, 10 ms)
  reaction(t) -> out {= lf_set(out, ((Int32){lf_time_logical_elapsed() / MSEC(10)})); =}
}
@language(C) reactor Show(pause: time = 0) {
  input it: Int32
  reaction(it) {= lf_print("got %d", it->value.data); lf_sleep(self->pause); =}
}
"""


def replay_twice():
    from std_msgs.msg import Int32

    ros = Ros()
    heard = ros.listen(Int32, "/count")
    subprocess.run([MAIN, "--record", "run.rec"], check=True)
    subprocess.run([MAIN, "--replay", "run.rec"], check=True)
    subprocess.run(
        [MAIN, "--replay", "run.rec", "--publish-replay", "--timeout", "20 ms"], check=True
    )
    elsewhere = ["--set", "to_ros.subscribers=0", "--timeout", "1 s", "--fast", "false"]
    for setting in ["ROS_DOMAIN_ID=7", "ROS_AUTOMATIC_DISCOVERY_RANGE=OFF"]:
        subprocess.run(["env", setting, MAIN, *elsewhere], check=True)
    subprocess.run(
        ["env", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", MAIN, "--timeout", "0"], check=True
    )
    ros.until(lambda: len(heard) >= 10)
    assert [it.data for it in heard] == [0, 1, 2, 3, 4, 5, 0, 1, 2, 0]


def test_a_replay_publishes_only_if_asked_and_the_environment_says_to_whom(folder):
    main = """main reactor {
      count = new Count()  to_ros = new Publisher<Int32>(topic="count", subscribers=1)
      count.out -> to_ros.message }"""
    build(folder, COUNT + main, "timeout: 50 ms, fast: true")
    run_isolated(folder, replay_twice)


def misbehave():
    from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
    from std_msgs.msg import Bool, Int32

    ros = Ros()
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    ros.node.create_publisher(Int32, "latched", latched).publish(Int32(data=-1))
    with running(MAIN) as printed:
        ros.node.create_publisher(Bool, "typed", 1)
        ros.node.create_publisher(Int32, "strict", qos_profile_sensor_data)
        ros.node.create_publisher(Bool, "defined", 1)
        for expected in [
            "got -1",
            "`/typed`: a peer has the type `std_msgs/msg/Bool`, and this has `std_msgs/msg/Int32`",
            "`/strict`: a peer's QoS does not fit in its reliability",
            "`/defined`: a peer has another definition of `std_msgs/msg/Bool`",
        ]:
            ros.until(lambda text=expected: text in printed())
        from std_msgs.msg import String

        broken = ros.publisher(String, "broken")
        while "`/broken`: a message was malformed: `data`: it ends too soon" not in printed():
            broken.publish(b"\0\1\0\0\xff\xff\xff\x7f")
            ros.spin()
        broken.publish(b"\0\1\0\0\2\0\0\0\xff\0\0\0")
        flood = ros.publisher(Int32, "flood")
        while "got 0" not in printed():
            flood.publish(Int32(data=0))
            ros.spin()
        for number in range(1, 100):
            flood.publish(Int32(data=number))
        ros.until(lambda: "got 99" in printed())
    assert "messages were malformed" in printed()
    assert printed().count("got ") < 50 and "got 97\ngot 98\ngot 99" in printed()


def test_what_does_not_fit_is_reported_and_a_flood_is_bounded(folder):
    (folder.path / "std_msgs/msg").mkdir(parents=True)
    folder.write("std_msgs/msg/Bool.msg", "bool other")
    main = """import Bool from <std_msgs/msg/Bool.msg>
    main reactor {
      typed = new Subscriber<Int32>(topic="typed")  strict = new Subscriber<Int32>(topic="strict")
      defined = new Subscriber<Bool>(topic="defined")
      broken = new Subscriber<String>(topic="broken")
      latched = new Subscriber<Int32>(topic="latched", durability="transient_local")
      flood = new Subscriber<Int32>(topic="flood", depth=3)
      show = new Show()  slow = new Show(pause = 200 ms)
      latched.message, flood.message -> show.it, slow.it
    }"""
    build(folder, COUNT + main)
    run_isolated(folder, misbehave)


def follow_the_clock():
    from rclpy.parameter import Parameter

    ros = Ros(parameter_overrides=[Parameter("use_sim_time", value=True)])
    with running(MAIN, "--speed", "1000"):
        ros.until(lambda: 10**15 + 60 * 10**9 < ros.node.get_clock().now().nanoseconds < 2 * 10**15)


def test_ros_follows_logical_time(folder):
    main = """import ClockPublisher from <ros2/Clock.lf>
    main reactor { clock = new ClockPublisher(period = 1 s, start = 1000000 s) }"""
    build(folder, main)
    run_isolated(folder, follow_the_clock)


def test_only_a_program_with_such_a_reactor_carries_dds(folder):
    build(folder, "main reactor { it = new Publisher<Int32>() }")
    assert (folder.path / "build/Main/lib/liblfdds.so").exists()
    build(folder, COUNT + "main reactor { it = new Count() }")
    assert not (folder.path / "build/Main/lib/liblfdds.so").exists()
