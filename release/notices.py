"""Prints the notices that the licences of the crates in a release ask for."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

SHIPPED = ["lfc-multi", "lfc-library", "lfc-python"]
TARGETS = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"]
NOTICE = re.compile(r"(licen[cs]e|copying|copyright|notice)(?!.*\.(rs|py|c|h)$)", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def shipped() -> list[dict[str, Any]]:
    flags = [f"--package={it}" for it in SHIPPED] + [f"--target={it}" for it in TARGETS]
    tree = cargo("tree", *flags, "--edges=normal,no-proc-macro", "--prefix=none")
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    platforms = [f"--filter-platform={it}" for it in TARGETS]
    packages = json.loads(cargo("metadata", "--format-version=1", *platforms))["packages"]
    return [it for it in packages if it["source"] and (it["name"], f"v{it['version']}") in used]


def main() -> None:
    print("lfc-multi contains Rust's standard library (MIT OR Apache-2.0) and these crates.\n")
    users: dict[str, list[str]] = defaultdict(list)
    for crate in shipped():
        name = f"{crate['name']} {crate['version']}"
        if not crate["license"]:
            sys.exit(f"{name} states no licence")
        print(f"{name}: {crate['license']}; {', '.join(crate['authors']) or crate['repository']}")
        # A crate that wraps another's code has that one's licence further down.
        for file in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
            if NOTICE.match(file.name) and file.is_file():
                users[file.read_text(errors="replace").strip()].append(name)
    for text, names in users.items():
        print(f"\n{'=' * 80}\n{', '.join(dict.fromkeys(names))}\n\n{text}")


if __name__ == "__main__":
    main()
