"""The Python code of one federate, as the binding opens, starts and ends it."""

from __future__ import annotations

import faulthandler
import importlib
import os
import sys
from functools import partial
from typing import Any, NoReturn

from . import _native, description, failures, namespace, process, snippets
from ._native import Federate, Instance
from .api import Api
from .reactors import Built, Definition
from .scope import Scope
from .types import Types
from .untyped import Pickled
from .wire import Codec


class Program:
    """None of the user's code runs until `create_main`, so `--help` is quick."""

    def __init__(self, folder: str) -> None:
        self._folder, self._module = folder, description.load(folder)
        module = self._module
        self.index = module["index"]
        self.globals: dict[str, Any] = {}
        self._earlier_threads = process.threads()
        process.prepare(folder)
        self._types = Types(namespace.NAME, module["enums"], module["structs"])
        try:
            self.codecs = [list(map(self._codec, it["members"])) for it in module["reactors"]]
        except ModuleNotFoundError as error:
            raise ImportError(f"numeric arrays need NumPy\n{failures.advice(error)}") from None

    def _codec(self, member: description.Member) -> Codec:
        if member["type"] is None:
            message_class = partial(self._message_class, member["message"])
            return Pickled(self._types, message_class, member["compared"])
        if member["device"]:
            from .device_ports import OnDevice

            return OnDevice(member["type"], self._types, self._module["structs"])
        return self._types.codec(member["type"])

    def _message_class(self, stated: snippets.Snippet | None) -> Any:
        if stated:
            return self._scope.expression(stated)(None, 0)
        files = [self.globals[name] for name in self._module["protobufs"]]
        classes = [
            getattr(file, name) for file in files for name in file.DESCRIPTOR.message_types_by_name
        ]
        if len(classes) != 1:
            raise TypeError(
                f"`protobufs` has {len(classes)} messages; give the port the type of one, as in "
                "`{= file.Message =}`"
            )
        return classes[0]

    def create_main(self, federate: Federate, instance: Instance) -> Built:
        module, self._federate = self._module, federate
        lf = Api(federate, module["source_directory"], module["package_directory"])
        self.globals = names = namespace.create(lf, self._folder)
        self._scope = scope = Scope(names, self._types)
        names |= self._types.classes
        names |= {name: importlib.import_module(f"{name}_pb2") for name in module["protobufs"]}
        names |= {it["name"]: scope.initial(it, None, 0) for it in module["constants"]}
        for preamble in module["preambles"]:
            exec(snippets.statements(preamble), names)
        reactors = zip(module["reactors"], self.codecs, strict=True)
        definitions = [
            Definition(reactor, codecs, scope, federate, self._is_on_gpu)
            for reactor, codecs in reactors
        ]
        return Built(definitions, 0, instance, 0, {})

    def _is_on_gpu(self) -> bool:
        """What the build has chosen, for a module that has a reactor with a stream."""
        with open(os.path.join(self._folder, "lingua_franca", "device.txt"), "rb") as file:
            return file.read() == b"gpu"

    def explain(self, error: BaseException) -> str:
        """Why the federate fails. It does not return if the user's code may end the process."""
        if isinstance(error, SystemExit) and process.is_ours and not self._module["federated"]:
            self._federate.exit(process.prepare_to_exit(error.code))
        process.flush()
        return failures.explain(error)

    def end(self) -> None:
        if scope := vars(self).get("_scope"):
            scope.close()
        namespace.close(self.globals)
        if loss := process.flush():
            self._federate.fail(loss)
        if not process.is_ours:
            names, threads = self.globals, process.threads() - self._earlier_threads
            vars(self).clear()
            namespace.free(names, threads)


def main(folder: str) -> NoReturn:
    """Runs the process whose first module is in this folder."""
    process.is_ours = True
    # Up to 3.12, it takes the first thread to import it for the main one, and awaits that at exit.
    importlib.import_module("threading")
    if sys.stderr:
        faulthandler.enable(all_threads=False)
    try:
        program = Program(folder)
    except ImportError as error:
        sys.exit(f"error: cannot load {folder}: {error}")
    process.finish(_native.main(program, os.path.dirname(os.path.dirname(folder)), sys.argv))
