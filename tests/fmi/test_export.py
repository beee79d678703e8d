"""`lfc-multi build --fmu`, as FMPy sees it."""

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu
from products import fmu

pytestmark = pytest.mark.parametrize("version", [2, 3])


def start(file, **values):
    description = fmpy.read_model_description(file)
    instance = fmpy.instantiate_fmu(fmpy.extract(file, file + ".d"), description)
    fmpy.simulation.apply_start_values(instance, description, values)
    if description.fmiVersion == "2.0":
        instance.setupExperiment()
    instance.enterInitializationMode()
    instance.exitInitializationMode()
    return instance, {it.name: it for it in description.modelVariables}


@pytest.mark.parametrize("reactor", ["Lag", "RustLag"])
def test_the_step_size_does_not_move_the_closed_form(folder, version, reactor):
    file = fmu(folder, reactor, version)
    assert validate_fmu(file) == []
    for step in [0.001, 0.01, 0.025, 0.1]:
        values = {"u": 1, "gain": 3}
        result = fmpy.simulate_fmu(file, stop_time=1, output_interval=step, start_values=values)
        # A step runs the events before its end.
        periods = np.ceil(np.round(result["time"][1:] / 0.01, 6)) - 1
        assert result["y"][1:] == pytest.approx(3 * (1 - 0.9**periods), abs=1e-12)


def test_two_instances_keep_apart(folder, version):
    file = fmu(folder, "Lag", version)
    copy = folder.path / folder.write("copy.fmu", (folder.path / file).read_bytes())
    (slow, names), (fast, _) = start(file, u=1), start(str(copy), u=1, period=0.005)
    for step in range(10):
        slow.doStep(step * 0.01, 0.01), fast.doStep(step * 0.01, 0.01)
    get = "getInteger" if version == 2 else "getInt32"
    ticks = [getattr(it, get)([names["ticks"].valueReference])[0] for it in (slow, fast)]
    assert ticks == [10, 20]
    for it in slow, fast:
        it.terminate(), it.freeInstance()


def test_fields_and_arrays_have_their_own_names(folder, version):
    file = fmu(folder, "Echo", version)
    assert validate_fmu(file) == []
    values = {"pose.x": 1.5, "pose.gear": 3, "flags[2]": True, "name": "é"}
    arrays = {"pose.joints[3]": -7, "grid[2,1]": 0.5}
    values |= arrays if version == 2 else {"pose.joints": [0, 0, -7], "grid": [0, 0, 0.5, 0]}
    outputs = {
        name: name.replace(stem, stem + "_out", 1)
        for name in values
        for stem in [name.split(".")[0].split("[")[0]]
    }
    instance, variables = start(file, **values)
    instance.doStep(0, 1)
    for name, value in values.items():
        variable = variables[outputs[name]]
        kind = {"Enumeration": "Integer" if version == 2 else "Int64"}.get(
            variable.type, variable.type
        )
        count = [len(value)] if isinstance(value, list) else []
        found = getattr(instance, "get" + kind)([variable.valueReference], *count)
        found = [it.decode() if isinstance(it, bytes) else it for it in found]
        assert found == (value if count else [value]), name
    assert variables["pose.x"].unit == "m"


def test_a_stop_ends_the_simulation_and_a_failure_is_logged(folder, version, capfd):
    file = fmu(folder, "Fragile", version)
    result = fmpy.simulate_fmu(file, stop_time=5, output_interval=0.3)
    assert result["ended"][-1] == 1 <= result["time"][-1] < 1.21
    with pytest.raises(Exception, match="DoStep"):
        fmpy.simulate_fmu(file, stop_time=1, start_values={"code": 7})
    assert "code 7" in capfd.readouterr().out
