"""Makes the class of each reactor, and its instances."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from types import FunctionType, SimpleNamespace
from typing import Any

from . import flags, process, snippets
from ._native import Federate, Instance, open_device
from .api import ReactorBase
from .description import Member, Reaction, Reactor
from .handles import Mode, Multiport, Timer, Watchdog
from .scope import Scope
from .wire import Codec


class Definition:
    """What the instances of a reactor class share."""

    def __init__(
        self,
        reactor: Reactor,
        codecs: list[Codec],
        scope: Scope,
        federate: Federate,
        is_on_gpu: Callable[[], bool],
    ) -> None:
        self.reactor, self.codecs, self.scope = reactor, codecs, scope
        self.is_on_gpu = reactor["has_stream"] and is_on_gpu()
        name = reactor["name"]
        members: dict[str, Any] = {"__module__": scope.names["__name__"]}
        for preamble in reactor["preambles"]:
            exec(snippets.statements(preamble), scope.names, members)
        # Pickle finds what a preamble defines by this path.
        path = "_" + name.replace(".", "_")
        for member in members.values():
            if (
                isinstance(member, type | FunctionType)
                and member.__module__ == members["__module__"]
            ):
                is_own = scope.names.get(member.__qualname__) is not member
                member.__qualname__ = f"{path}.{member.__name__}" if is_own else member.__qualname__
        members["__federate__"] = federate
        for parameter in reactor["parameters"]:
            members[parameter["name"]] = property(attrgetter(f"__lf_{parameter['name']}"))
        members |= {method["name"]: scope.function(method, name) for method in reactor["methods"]}
        self.python_class = type(name, (ReactorBase,), members)
        scope.names.setdefault(path, self.python_class)

        def bodies(reaction: Reaction) -> list[Any]:
            return [body and scope.body(body, name) for body in reaction["bodies"]]

        self.reactions = [bodies(reaction) for reaction in reactor["reactions"]]
        self.watchdogs = [bodies(watchdog) for watchdog in reactor["watchdogs"]]


def _run_and_flush(body: Callable[..., object], *arguments: object) -> None:
    """Half a line must not wait for a later reaction, whose output may be dropped or not."""
    body(*arguments)
    process.flush()


class Built:
    """One reactor, as the binding calls it. `given` has the arguments for its parameters."""

    def __init__(
        self,
        definitions: Sequence[Definition],
        index: int,
        instance: Instance,
        bank_index: int,
        given: dict[str, Any],
    ) -> None:
        definition = definitions[index]
        self._definitions, self._instance, self._bank_index = definitions, instance, bank_index
        self._reactor, self._scope = reactor, scope = definition.reactor, definition.scope
        this: Any = object.__new__(definition.python_class)
        self._self = this
        vars(this)["bank_index"] = bank_index
        given = {"bank_index": bank_index} | given
        given |= flags.given(reactor["parameters"], instance, scope.types)
        for parameter in reactor["parameters"]:
            name = parameter["name"]
            is_given = name in given
            value = (
                scope.adapt(parameter, given[name])
                if is_given
                else scope.initial(parameter, this, bank_index)
            )
            setattr(this, f"__lf_{name}", value)
        if reactor["has_stream"]:
            open_device(instance, definition.is_on_gpu, getattr(this, "__lf_cuda_device", None))
        for state in reactor["states"]:
            setattr(this, state["name"], scope.initial(state, this, bank_index))
        for position, time in enumerate(reactor["times"]):
            instance.define_time(position, scope.evaluate(time, this, bank_index))

        self._members: list[Any] = []
        self._children: dict[int, list[SimpleNamespace]] = {}
        for member, codec in zip(reactor["members"], definition.codecs, strict=True):
            self._add_member(member, codec)
        self.reactions = list(map(self._bind, reactor["reactions"], definition.reactions))
        self._watchdogs = list(map(self._bind, reactor["watchdogs"], definition.watchdogs))

    def _add_member(self, member: Member, codec: Codec) -> None:
        instance, index, child = self._instance, len(self._members), member["child"]
        if member["kind"] == "action":
            self._members.append(instance.action(index, codec, member["readers"]))
            return
        ports = instance.ports(
            index, codec, member["readers"], member["writers"], member["mutable"]
        )
        owners = 1 if child is None else instance.bank_width(child)
        handles: list[Any] = ports
        if member["kind"] == "multiport":
            width = len(ports) // max(owners, 1)
            watched = instance.watch(index) if member["watched"] else None
            handles = [
                Multiport(ports[owner * width : (owner + 1) * width]) for owner in range(owners)
            ]
            if watched is not None:
                for owner, handle in enumerate(handles):
                    channels = owner * width, (owner + 1) * width
                    handle._find_present = partial(instance.present, watched, *channels)
        self._members.append(handles[0] if child is None else handles)
        if child is not None:
            bank = self._children.setdefault(child, [SimpleNamespace() for _ in range(owners)])
            for owner_ports, handle in zip(bank, handles, strict=True):
                setattr(owner_ports, member["name"], handle)

    def _handle(self, kind: str, index: int) -> Any:
        def of_child(child: int | None, items: list[Any]) -> Any:
            return (
                items if child is None or self._reactor["children"][child]["is_bank"] else items[0]
            )

        match kind:
            case "member":
                return of_child(self._reactor["members"][index]["child"], self._members[index])
            case "child":
                return of_child(index, self._children[index])
            case "timer":
                return Timer(self._instance, index)
            case "watchdog":
                return Watchdog(self._instance, index)
        return Mode(self._instance, index, kind == "history")

    def _bind(self, reaction: Reaction, bodies: list[Any]) -> list[Any]:
        handles = [self._handle(**handle) for handle in reaction["handles"]]
        if self._reactor["can_recover"]:
            bodies = [body and partial(_run_and_flush, body) for body in bodies]
        return [body and partial(body, self._self, *handles) for body in bodies]

    def create_child(self, position: int, bank_index: int, instance: Instance) -> Built:
        child, evaluate = self._reactor["children"][position], self._scope.evaluate
        given = {
            name: evaluate(value, self._self, bank_index)
            for name, value in child["arguments"].items()
        }
        assert child["definition"] is not None
        return Built(self._definitions, child["definition"], instance, bank_index, given)

    def expire(self, watchdog: int) -> None:
        self._watchdogs[watchdog][0]()

    def save_state(self) -> bytes:
        from . import saving

        save, restore = self._reactor["save"], self._reactor["restore"]
        if save:
            getattr(self._self, save)()
        return saving.save(self._self, self._given(), bool(save or restore))

    def restore_state(self, saved: bytes) -> None:
        from . import saving

        saving.restore(self._self, self._given(), saved)
        if restore := self._reactor["restore"]:
            getattr(self._self, restore)()

    def _given(self) -> list[object]:
        """What state can refer to, and keep referring to after a restore. The order must not
        depend on the code, which may be edited before a run is resumed."""
        return [self._self, self._scope.names.get("lf"), *self._members]

    def reset_state(self, mode: int | None) -> None:
        for state in self._reactor["states"]:
            if state["reset"] and state["mode"] == mode:
                setattr(
                    self._self,
                    state["name"],
                    self._scope.initial(state, self._self, self._bank_index),
                )
