"""The bundled definitions against the real ones, and CDR and bags against the library `rosbags`."""

import random
from pathlib import Path

import pytest
from isolation import HERE, packages, run_isolated

TABLE = (HERE.parents[1] / "rti/ros/src/bundled.txt").read_text().splitlines()
BUNDLED = dict(line.split(":", 1) for line in TABLE if line)
MESSAGES = [name for name in BUNDLED if "/msg/" in name]
START = 1_700_000_000 * 10**9
OWN = """# Bounds, defaults and constants.
int32 LIMIT = 7  # at most
string GREETING="a # b"
string<=4[<=2] names ["a,b", 'c']
float32[2] gains [1.5, -2]
bool[] flags
int16 offset -3
char letter
std_msgs/Empty nothing
Point point
geometry_msgs/Point other_point
float64 lambda
"""


def compare_definitions():
    from rosidl_adapter.parser import parse_message_string, parse_service_string

    def facts(name, text):
        package, kind, own = name.split("/")
        if kind == "msg":
            parts = [parse_message_string(package, own, text)]
        else:
            service = parse_service_string(package, own, text)
            parts = [service.request, service.response]
        return [
            ([str(it) for it in part.fields], sorted(map(str, part.constants))) for part in parts
        ]

    share, real = Path(packages()) / "share", {}
    for package in {name.split("/")[0] for name in BUNDLED}:
        for file in [*share.glob(f"{package}/msg/*.msg"), *share.glob(f"{package}/srv/*.srv")]:
            real[str(file.relative_to(share).with_suffix(""))] = file.read_text()
    assert len(real) > 100
    for name, text in real.items():
        own = "\n".join(line.strip() for line in BUNDLED[name].split(";"))
        assert facts(name, own) == facts(name, text), name


def test_the_bundled_definitions_are_the_real_ones(folder):
    run_isolated(folder, compare_definitions)


def store():
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS2_KILTED)
    types.register(get_types_from_msg("int8 x", "own/msg/Point"))
    plain = OWN.replace('string GREETING="a # b"', "").replace("lambda", "last")
    types.register(get_types_from_msg(plain, "own/msg/All"))
    return types


def random_value(types, rng, kind, detail):
    import numpy

    if kind.name == "NAME":
        fields = types.fielddefs[detail][1]
        return types.types[detail](*(random_value(types, rng, *field) for _, field in fields))
    if kind.name == "BASE":
        name, bound = detail
        if name == "string":
            return "".join(rng.choices("aé€", k=rng.randint(0, 1 if bound else 9)))
        return random_numbers(rng, name, 1)[0].item()
    item, size = detail
    count = size if kind.name == "ARRAY" else rng.randint(0, size or 3)
    if item[0].name == "BASE" and item[1][0] != "string":
        return numpy.array(random_numbers(rng, item[1][0], count))
    return [random_value(types, rng, *item) for _ in range(count)]


def random_numbers(rng, name, count):
    import numpy

    kind = numpy.dtype({"byte": "int8", "char": "uint8"}.get(name, name))
    if kind.kind in "fb":
        return numpy.array([rng.choice([0, rng.uniform(-9, 9)]) for _ in range(count)], kind)
    return numpy.frombuffer(rng.randbytes(count * kind.itemsize), kind)


def write_bag(names):
    from rosbags.interfaces import Nodetype
    from rosbags.rosbag2 import StoragePlugin, Writer

    types, rng = store(), random.Random(1)
    with Writer("bag", version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        topics = [bag.add_connection(f"/t{at}", it, typestore=types) for at, it in enumerate(names)]
        for turn in range(20):
            for at, (topic, name) in enumerate(zip(topics, names, strict=True)):
                value = random_value(types, rng, Nodetype.NAME, name)
                bag.write(topic, START + turn * 10**9 + at, types.serialize_cdr(value, name))


def compare_bags():
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    def read(path):
        with AnyReader([Path(path)], default_typestore=get_typestore(Stores.EMPTY)) as bag:
            hashes = {it.topic: bag.typestore.hash_rihs01(it.msgtype) for it in bag.connections}
            found = [(time, it.topic, it.msgtype, bytes(data)) for it, time, data in bag.messages()]
        del hashes[max(hashes, key=lambda it: int(it[2:]))]
        return hashes, [(time - found[0][0], *rest) for time, *rest in found]

    theirs, ours = read("bag"), read("out.mcap")
    assert len(ours[1]) == 20 * (len(MESSAGES) + 1)
    assert ours == theirs


def write_own(folder):
    (folder.path / "own/msg").mkdir(parents=True)
    folder.write("own/msg/All.msg", OWN)
    folder.write("own/msg/Point.msg", "int8 x")


def imports(names):
    line = "import {} as T{} from <{}.msg>\n".format
    return "".join(line(name.split("/")[2], at, name) for at, name in enumerate(names))


def test_every_message_goes_from_a_bag_through_a_run_into_the_same_bytes(folder):
    names = [*MESSAGES, "own/msg/All"]
    write_own(folder)
    run_isolated(folder, write_bag, names)
    sources = "".join(
        f's{at} = new BagSource<T{at}>(file="bag", topic="t{at}")\n' for at in range(len(names))
    )
    head = "target C { fast: true, build-type: Debug }\nimport BagSource from <ros2/Bags.lf>\n"
    folder.write("Main.lf", f"{head}{imports(names)}main reactor {{\n{sources}}}")
    folder.lfc("run", "Main.lf", "--", "--record", "run.rec", "--record-port", "*")
    ports = [f"--port=s{at}.message=/t{at}" for at in range(len(names))]
    folder.lfc("export", "run.rec", "out.mcap", *ports)
    run_isolated(folder, compare_bags)
    for setting, message in [
        ("topic=gone", "no message on `/gone`, but on"),
        ("topic=t1", "is a `builtin"),
    ]:
        assert (
            message in folder.run("build/Main/bin/Main", "--set", f"s0.{setting}", status=1).stderr
        )


def test_every_message_is_a_type_in_every_language(folder):
    ports = "".join(f"input in{at}: T{at}\n" for at in range(len(MESSAGES)))
    languages = ["C", "Python", "Rust", "TypeScript"]
    reactors = "".join(
        f"@language({it}) reactor In{it} {{ {ports} reaction(in0) {{= =}} }}\n" for it in languages
    )
    main = "".join(f"in_{it} = new In{it}()\n" for it in languages)
    text = f"target Polyglot {{ build-type: Debug }}\n{imports(MESSAGES)}{reactors}"
    text += f"federated reactor {{ {main} }}"
    folder.lfc("run", folder.write("Main.lf", text))


def test_every_real_file_is_taken(folder):
    share = Path(packages()) / "share"
    names = [str(it.relative_to(share).with_suffix("")) for it in sorted(share.glob("*/msg/*.msg"))]
    assert len(names) > 120
    folder.lfc(
        "check",
        folder.write("All.lf", "target C\n" + imports(names)),
        AMENT_PREFIX_PATH=f"/none:{packages()}",
    )
    assert (
        "cannot find `action_msgs/msg/GoalInfo.msg`"
        in folder.lfc("check", "All.lf", status=1).stderr
    )


def test_constants_and_defaults_are_imported(folder):
    write_own(folder)
    text = """target Python
    import All_DEFAULT, LIMIT, All_GREETING from "own/msg/All.msg"
    import Pose_DEFAULT from <geometry_msgs/msg/Pose.msg>
    main reactor {
      reaction(startup) {=
        it = All_DEFAULT
        gains = list(map(float, it.gains))
        print(LIMIT, All_GREETING, list(it.names), gains, it.offset, it.lambda_)
        print(Pose_DEFAULT.orientation.w, type(it.point).__name__, type(it.other_point).__name__)
      =}
    }"""
    printed = folder.lfc("run", folder.write("Main.lf", text)).stdout
    assert printed == "7 a # b ['a,b', 'c'] [1.5, -2.0] -3 0.0\n1.0 Point geometry_msgs_Point\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("float x", "`float` is not a type"),
        ("int8 x\nint8 x", "`x` is declared twice"),
        ("int8 x 200", "`200` is not a `int8`"),
        ("int8[2] x [1]", "the default needs 2 items"),
        ("int8[0] x", "is not a size"),
        ("Bad inner", "contains itself"),
        ("Gone inner", "cannot find `own/msg/Gone.msg`"),
        ("time stamp", "ROS 1's"),
        ("int8 x\n---", "only a service has"),
    ],
)
def test_a_mistake_is_shown_in_its_file(folder, text, message):
    write_own(folder)
    folder.write("own/msg/Bad.msg", text)
    folder.write("Main.lf", "target C\nimport Bad from <own/msg/Bad.msg>")
    errors = folder.lfc("check", "Main.lf", status=1).stderr
    assert message in errors and "Bad.msg:" in errors
