"""Drives `lfc-multi lsp` as an editor does."""

import json
import os
import queue
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

COMPILER = os.environ.get("LFC_MULTI", "lfc-multi")
# Only there to end a hang.
LIMIT = 240
Json = dict[str, Any]


class Editor:
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        self.folder, self.count = folder.resolve(), 0
        self.texts: dict[str, str] = {}
        self.versions: dict[str, int] = {}
        self.shown: list[str] = []
        self.messages: queue.Queue[Json] = queue.Queue()
        self.server = subprocess.Popen(
            [COMPILER, "lsp"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | variables,
        )
        threading.Thread(target=self.listen, daemon=True).start()
        self.request("initialize", {"capabilities": {}})
        self.send({"method": "initialized", "params": {}})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.request("shutdown", {})
        self.send({"method": "exit"})
        assert self.server.wait(LIMIT) == 0

    def listen(self) -> None:
        assert self.server.stdout
        while header := self.server.stdout.readline():
            self.server.stdout.readline()
            self.messages.put(json.loads(self.server.stdout.read(int(header.split(b":")[1]))))

    def send(self, message: Json) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def wait(self, is_wanted: Callable[[Json], bool]) -> Json:
        while True:
            message = self.messages.get(timeout=LIMIT)
            if message.get("method") == "window/showMessage":
                self.shown.append(message["params"]["message"])
            if is_wanted(message):
                return message

    def request(self, method: str, params: Json) -> Any:
        """The result, or the message of an error."""
        self.count += 1
        self.send({"id": self.count, "method": method, "params": params})
        answer = self.wait(lambda it: it.get("id") == self.count and "method" not in it)
        return answer["error"]["message"] if "error" in answer else answer.get("result")

    def uri(self, name: str) -> str:
        return (self.folder / name).as_uri()

    def notify(self, what: str, name: str, text: str, **params: object) -> None:
        self.count += 1
        self.texts[name], self.versions[name] = text, self.count
        document = {
            "uri": self.uri(name),
            "version": self.count,
            "text": text * (what == "didOpen"),
        }
        self.send(
            {"method": f"textDocument/{what}", "params": {"textDocument": document, **params}}
        )

    def open(self, name: str, text: str) -> None:
        self.notify("didOpen", name, text)

    def change(self, name: str, text: str) -> None:
        self.notify("didChange", name, text, contentChanges=[{"text": text}])

    def save(self, name: str) -> None:
        document = {"uri": self.uri(name)}
        self.send({"method": "textDocument/didSave", "params": {"textDocument": document}})

    def position(self, name: str, marked: str) -> Json:
        """That of the `|` in a piece of the file's text."""
        text = self.texts[name]
        lines = text[: text.index(marked.replace("|", "")) + marked.index("|")].split("\n")
        return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}

    def ask(self, what: str, name: str, marked: str | None = None, **params: object) -> Any:
        place = {"position": self.position(name, marked)} if marked else {}
        document = {"textDocument": {"uri": self.uri(name)}}
        return self.request(f"textDocument/{what}", document | place | params)

    def diagnostics(self, name: str, are_wanted: Callable[[list[Json]], bool]) -> list[Json]:
        """Waits for such ones, of the file's present text."""

        def is_wanted(message: Json) -> bool:
            params = message.get("params", {})
            is_current = (params.get("uri"), params.get("version")) == (
                self.uri(name),
                self.versions[name],
            )
            return is_current and are_wanted(params["diagnostics"])

        return list(self.wait(is_wanted)["params"]["diagnostics"])
