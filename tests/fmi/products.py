"""Builds the reactors of `Reactors.lf`."""

from pathlib import Path

HERE = Path(__file__).parent


def build(folder, *flags, status=0):
    return folder.lfc("build", HERE / "Reactors.lf", "-o", "out", *flags, status=status)


def fmu(folder, reactor, version):
    build(folder, "--fmu", reactor, "--fmi-version", str(version))
    return str((folder.path / f"out/{reactor}.fmu").rename(folder.path / f"{reactor}{version}.fmu"))
