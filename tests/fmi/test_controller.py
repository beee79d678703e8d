"""The controller of examples/cart-pole as an FMU, which FMPy steps against MuJoCo."""

import mujoco
from conftest import ROOT
from fmpy.validation import validate_fmu
from test_export import start

CART = """<mujoco><option timestep="0.001"/><worldbody><body>
  <joint type="slide" axis="1 0 0"/><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
  <body><joint axis="0 1 0"/>
    <inertial pos="0 0 0.4" mass="0.2" diaginertia="0.0107 0.0107 1e-6"/></body>
</body></worldbody></mujoco>"""


def test_it_catches_the_pole_and_goes_to_its_goal(folder):
    source = ROOT / "examples/cart-pole/src/lib/Controller.lf"
    folder.lfc("build", source, "--fmu", "Controller", "-o", ".")
    file = str(folder.path / "Controller.fmu")
    assert validate_fmu(file) == []
    controller, variables = start(file, goal=0.3)
    parts = ["position", "angle", "speed", "spin"]
    inputs = [variables[f"estimate.{it}"].valueReference for it in parts]
    model = mujoco.MjModel.from_xml_string(CART)
    data = mujoco.MjData(model)
    data.qpos[1] = 0.2
    for step in range(5000):
        controller.setFloat64(inputs, [*data.qpos, *data.qvel])
        controller.doStep(step * 0.001, 0.001)
        [data.qfrc_applied[0]] = controller.getFloat64([variables["force"].valueReference])
        mujoco.mj_step(model, data)
    assert abs(data.qpos[0] - 0.3) < 0.005 and abs(data.qpos[1]) < 0.005
