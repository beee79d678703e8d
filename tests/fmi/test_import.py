"""`import Plant from "plant.fmu"`"""

import platform
import sys
import sysconfig
import zipfile

import pytest
from products import HERE, fmu

BINARY = f"binaries/{platform.machine()}-linux/tank.so"
TANK = """<?xml version="1.0"?>
<fmiModelDescription fmiVersion="3.0" modelName="Tank" instantiationToken="{1}">
  <CoSimulation modelIdentifier="tank" hasEventMode="true"
    canHandleVariableCommunicationStepSize="true"/>
  <DefaultExperiment stepSize="1"/>
  <ModelVariables>
    <Float64 name="valve.inflow" valueReference="1" causality="input" start="1"/>
    <Float64 name="level" valueReference="2" causality="output" initial="exact" start="0"/>
    <Float64 name="capacity" valueReference="3" causality="parameter" start="2.5"/>
    <Float64 name="pair" valueReference="4" causality="input" start="0">
      <Dimension start="2"/>
    </Float64>
    <Float64 name="doubled" valueReference="5" causality="output"><Dimension start="2"/></Float64>
  </ModelVariables>
  <ModelStructure>
    <Output valueReference="2" dependencies=""/>
    <Output valueReference="5" dependencies="4"/>
  </ModelStructure>
</fmiModelDescription>"""
SHOW = """@language(C) reactor Show {
  input in: f64
  reaction(in) {= lf_print("%g: %.17g", lf_time_logical_elapsed() / 1e9, in->value); =}
}"""


def pack(folder, files):
    with zipfile.ZipFile(folder.path / "tank.fmu", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def tank(folder):
    folder.run("cc", "-shared", "-fPIC", "-Wall", "-Werror", HERE / "tank.c", "-o", "tank.so")
    pack(folder, {"modelDescription.xml": TANK, BINARY: (folder.path / "tank.so").read_bytes()})


def write(folder, file, body, kind="main", timeout="4 s"):
    head = f'target Polyglot {{ fast: true, timeout: {timeout} }}\nimport Plant from "{file}"'
    return folder.write("Main.lf", f"{head}\n{SHOW}\n{kind} reactor {{\n{body}\n}}")


def shown(ran):
    lines = [line.removeprefix("[show] ").split(": ") for line in ran.stdout.splitlines()]
    return {float(time): float(value) for time, value in lines if time[0].isdigit()}


def test_an_early_return_is_a_tag_of_its_own(folder):
    tank(folder)
    body = "tank = new Plant() show = new Show() tank.level -> show.in"
    ran = folder.lfc("run", write(folder, "tank.fmu", body))
    assert shown(ran) == {0: 0, 1: 1, 2: 2, 2.5: 0, 3: 0.5, 4: 1.5}
    assert "tank: emptied, 100%d" in ran.stdout
    flags = ["--set", "tank.level_start=8", "--set", "tank.capacity=9", "--set", "tank.step=2 s"]
    assert shown(folder.run("build/Main/bin/Main", *flags)) == {0: 8, 1: 0, 2: 1, 4: 3}


def test_a_loop_is_legal_unless_the_model_closes_it(folder):
    tank(folder)
    body = """tank = new Plant(level_start = 1, capacity = 99) show = new Show()
        (tank.level)+ -> show.in, tank.valve_inflow"""
    assert shown(folder.lfc("run", write(folder, "tank.fmu", body))) == {n: 2**n for n in range(5)}
    write(folder, "tank.fmu", "tank = new Plant() tank.doubled -> tank.pair")
    assert "causality loop" in folder.lfc("check", "Main.lf", status=1).stderr


def test_an_array_goes_through_at_once_and_an_error_names_the_time(folder):
    tank(folder)
    folder.write(
        "Tank.lf",
        """target C
        import Plant from "tank.fmu"
        reactor Tank {
          input pair: f64[2]  input inflow: f64  output doubled: f64[2]
          tank = new Plant()
          pair -> tank.pair  inflow -> tank.valve_inflow  tank.doubled -> doubled
        }""",
    )
    rows = "time_s,pair[0],pair[1],inflow,doubled[1]\n0,1,2,,4\n0.5,3,4,,absent\n1,,,,8\n"
    folder.lfc("test", folder.write("Tank.test.csv", rows))
    failed = folder.lfc("test", folder.write("Tank.test.csv", rows + "2,,,-1,\n3,,,,\n"), status=1)
    assert (
        "tank.fmu` fails at its time 2 s: fmi3DoStep returns `error`: water does" in failed.stdout
    )


@pytest.mark.parametrize("version", [2, 3])
def test_a_loop_of_our_own_fmus_has_one_result_in_any_placement(folder, version):
    body = """a = new Plant(gain = 5) b = new Plant(gain = -1) show = new Show() one = new One()
        one.out -> a.u  a.y -> b.u  b.y -> show.in"""
    write(folder, fmu(folder, "Lag", version), body, "federated", "50 ms")
    one = """@language(C) reactor One {
        output out: f64 reaction(startup) -> out {= lf_set(out, 1); =} }"""
    folder.write("Main.lf", (folder.path / "Main.lf").read_text() + one)
    apart = shown(folder.lfc("run", "Main.lf", "--", "--record", "run.rec"))
    assert list(apart.values()) == pytest.approx([0, 0, 0, 0, -0.05, -0.14])
    assert (
        shown(folder.lfc("run", "Main.lf", "--one-process", "--", "--replay", "run.rec")) == apart
    )


def test_each_present_input_reaches_the_model_and_its_end_stops_a_federation(folder):
    body = """plant = new Plant(step = 1 s) zero = new Zero() show = new Show()
        zero.out -> plant.u  plant.count -> show.in"""
    write(folder, fmu(folder, "Counter", 3), body, "federated", "9 s")
    zero = """@language(C) reactor Zero {
        output out: f64 timer t(0, 1 s) reaction(t) -> out {= lf_set(out, 0); =} }"""
    folder.write("Main.lf", (folder.path / "Main.lf").read_text() + zero)
    assert list(shown(folder.lfc("run", "Main.lf")).values()) == [0, 1, 2, 3]


def test_a_mode_that_is_reset_starts_its_model_again(folder):
    tank(folder)
    body = """initial mode Only {
        tank = new Plant() show = new Show() tank.level -> show.in
        timer again(1500 ms)
        reaction(again) -> reset(Only) {= lf_set_mode(Only); =} }"""
    write(folder, "tank.fmu", body)
    text = (folder.path / "Main.lf").read_text().replace("main reac", "@language(C) main reac")
    ran = folder.lfc("run", folder.write("Main.lf", text))
    assert shown(ran) == {0: 0, 1: 1, 1.5: 0, 2.5: 1, 3: 0, 4: 1}


def test_an_fmu_of_another_tool_gives_what_fmpy_gets(folder):
    model = """
from pythonfmu import Fmi2Causality as Causality, Fmi2Slave, Fmi2Variability as Variability, Real
class Decay(Fmi2Slave):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.rate, self.x = 1.0, 1.0
        rate = Real("rate", causality=Causality.parameter, variability=Variability.fixed)
        self.register_variable(rate)
        self.register_variable(Real("x", causality=Causality.output))
    def do_step(self, time, size):
        self.x -= self.rate * self.x * size
        return True
"""
    folder.run(sys.executable, "-m", "pythonfmu", "build", "-f", folder.write("decay.py", model))
    arguments = "stop_time=4, output_interval=0.5, start_values={'rate': 0.3}"
    simulate = f"fmpy.simulate_fmu('Decay.fmu', {arguments})"
    theirs = folder.run(
        sys.executable, "-c", f"import fmpy; print(*{simulate}['x'])"
    ).stdout.split()
    body = "plant = new Plant(rate = 0.3, step = 500 ms) show = new Show() plant.x -> show.in"
    folder.lfc("build", write(folder, "Decay.fmu", body))
    python = "{LIBDIR}/{INSTSONAME}".format_map(sysconfig.get_config_vars())
    ours = shown(folder.run("build/Main/bin/Main", LD_PRELOAD=python))
    assert list(ours.values()) == list(map(float, theirs))
    assert ours[4] == pytest.approx(0.85**8)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({BINARY: None, "binaries/x86_64-windows/tank.dll": ""}, 'binaries for "x86_64-windows"'),
        ({"modelDescription.xml": None}, "it has no `modelDescription.xml`"),
        ({"modelDescription.xml": TANK[:300]}, "is not XML"),
        ({"modelDescription.xml": TANK.replace("CoSim", "Model")}, "not for Co-Simulation"),
        ({"modelDescription.xml": TANK.replace('"3.0"', '"1.0"')}, "only FMI 2.0 and 3.0"),
        ({"modelDescription.xml": TANK.replace('"2.5"', '"x"')}, "`start` is not"),
        ({"modelDescription.xml": TANK.replace('ies="4"', 'ies="9"')}, "no variable"),
        ({"resources/../../outside": ""}, "would be outside its folder"),
        ({"/outside": ""}, "would be outside its folder"),
    ],
)
def test_a_bad_archive_is_refused(folder, changes, message):
    files = {"modelDescription.xml": TANK, BINARY: ""} | changes
    pack(folder, {name: content for name, content in files.items() if content is not None})
    write(folder, "tank.fmu", "tank = new Plant()")
    assert message in folder.lfc("check", "Main.lf", status=1).stderr


def test_an_archive_that_is_too_large_or_is_none_is_refused(folder):
    with zipfile.ZipFile(folder.path / "tank.fmu", "w") as archive:
        archive.writestr("resources/data", "")
        archive.getinfo("resources/data").file_size = 2**30 + 1
    write(folder, "tank.fmu", "tank = new Plant()")
    assert "more than 1024 MiB" in folder.lfc("check", "Main.lf", status=1).stderr
    folder.write("tank.fmu", "version https://git-lfs")
    assert "not a sound zip archive" in folder.lfc("check", "Main.lf", status=1).stderr
