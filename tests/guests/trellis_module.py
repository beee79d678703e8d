"""Builds a Trellis model, and loads its module."""

import importlib.util

DERIVED, LISTED = "--error-predecessor-analysis", "--force-precompute-predecessors"
CPU = "--device=cpu"


def build(folder, text, *flags, name="out"):
    folder.lfc("build", folder.write("model.trellis", text), "--output-dir", name, *flags)
    spec = importlib.util.spec_from_file_location("trellis", folder.path / name / "trellis.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.HMM
