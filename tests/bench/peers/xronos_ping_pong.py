"""`programs/PingPongPythonInProcess.lf` in Xronos. The argument is the number of round trips."""

import sys
import time
from collections.abc import Callable

import xronos

Handler = Callable[[], None]


class Ping(xronos.Reactor):  # type: ignore[misc]
    receive = xronos.InputPortDeclaration[int]()
    send = xronos.OutputPortDeclaration[int]()
    serve = xronos.ProgrammableTimerDeclaration[None]()

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = self.left = count

    @xronos.reaction  # type: ignore[untyped-decorator]
    def on_startup(self, context: xronos.ReactionContext) -> Handler:
        context.add_trigger(self.startup)
        return lambda: print(f"began={time.monotonic_ns()}")

    @xronos.reaction  # type: ignore[untyped-decorator]
    def on_serve(self, context: xronos.ReactionContext) -> Handler:
        context.add_trigger(self.startup)
        context.add_trigger(self.serve)
        send = context.add_effect(self.send)
        return lambda: send.set(self.left)

    @xronos.reaction  # type: ignore[untyped-decorator]
    def on_receive(self, context: xronos.ReactionContext) -> Handler:
        receive, serve = context.add_trigger(self.receive), context.add_effect(self.serve)

        def handler() -> None:
            assert receive.get() == self.left
            self.left -= 1
            if self.left > 0:
                serve.schedule(None)
            else:
                print(f"ended={time.monotonic_ns()} checked={self.count}")

        return handler


class Pong(xronos.Reactor):  # type: ignore[misc]
    receive = xronos.InputPortDeclaration[int]()
    send = xronos.OutputPortDeclaration[int]()

    @xronos.reaction  # type: ignore[untyped-decorator]
    def on_receive(self, context: xronos.ReactionContext) -> Handler:
        receive, send = context.add_trigger(self.receive), context.add_effect(self.send)
        return lambda: send.set(receive.get())


environment = xronos.Environment(fast=True)
ping = environment.create_reactor("ping", Ping, int(sys.argv[1]))
pong = environment.create_reactor("pong", Pong)
environment.connect(ping.send, pong.receive)
environment.connect(pong.send, ping.receive)
environment.execute()
