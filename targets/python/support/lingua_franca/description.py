"""The shape of `module.json`, which `targets/python/src/description.rs` writes."""

from __future__ import annotations

import json
import os
from typing import Any, TypedDict

from .snippets import Snippet

# JSON's own values, or an object with one of the keys `integer`, `float`, `parameter`, `variant`
# and `code`.
Value = Any
# The arguments of the function that a value's `code` becomes.
VALUE_ARGUMENTS = ("self", "bank_index")


class Variable(TypedDict):
    name: str
    type: str | None
    # In a list, if it has one.
    value: list[Value]


class Parameter(Variable):
    # By which the runtime knows it.
    position: int


class State(Variable):
    reset: bool
    mode: int | None


class Function(TypedDict):
    name: str
    arguments: list[str]
    body: Snippet
    # False for a handler, which may run while a reaction awaits.
    may_await: bool


class Handle(TypedDict):
    """`kind` is `member`, `child`, `timer`, `watchdog`, `reset` or `history`."""

    kind: str
    index: int


class Reaction(TypedDict):
    # Its body, and the handlers of its deadline and of tardy inputs. A watchdog has just the first.
    bodies: list[Function | None]
    # One for each argument after `self`.
    handles: list[Handle]


class Member(TypedDict):
    name: str
    # `port`, `multiport` or `action`.
    kind: str
    type: str | None
    # The class of its Protocol Buffers messages, if it states one.
    message: Snippet | None
    child: int | None
    device: bool
    mutable: bool
    # Whether a recovery compares the bytes of its messages.
    compared: bool
    watched: bool
    readers: list[int]
    writers: list[int]


class Child(TypedDict):
    # `None` if it is in another module.
    definition: int | None
    is_bank: bool
    arguments: dict[str, Value]


class Reactor(TypedDict):
    name: str
    preambles: list[Snippet]
    parameters: list[Parameter]
    states: list[State]
    methods: list[Function]
    members: list[Member]
    children: list[Child]
    times: list[Value]
    reactions: list[Reaction]
    watchdogs: list[Reaction]
    # The names of its `@save` and `@restore` methods, if its federate saves its state.
    save: str | None
    restore: str | None
    # Whether its reactions may run a second time, with their output dropped.
    can_recover: bool
    has_stream: bool


class Module(TypedDict):
    index: int
    federated: bool
    source_directory: str
    package_directory: str
    protobufs: list[str]
    enums: dict[str, list[str]]
    structs: dict[str, dict[str, str]]
    constants: list[Variable]
    preambles: list[Snippet]
    # The main reactor's is the first.
    reactors: list[Reactor]


def load(folder: str) -> Module:
    with open(os.path.join(folder, "module.json"), encoding="utf-8") as file:
        module: Module = json.load(file)
    return module
