#!/usr/bin/env python3
"""Prints the licences of the other people's crates that a build holds. Arguments go to `cargo tree`."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# The last three are how the window's fonts name theirs.
NOTICE = re.compile(r"licen[cs]e|^copying|^copyright|^notice|^ofl\.|^ufl\.|^hack-regular\.txt", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", *sys.argv[1:])
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    crates_by_text: dict[str, list[str]] = defaultdict(list)
    print("Twinstep is built with Rust's standard library (MIT OR Apache-2.0) and these crates.\n")
    for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if name not in linked or crate["source"] is None:
            continue
        print(f"{name}: {crate['license']}", *crate["authors"], crate["repository"] or "", sep="  ")
        for file in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
            if file.is_file() and file.suffix != ".rs" and NOTICE.search(file.name):
                crates_by_text[file.read_text(encoding="utf-8", errors="replace").strip()].append(name)
    for text, names in crates_by_text.items():
        print("", "=" * 80, ", ".join(names), "=" * 80, text, sep="\n")


if __name__ == "__main__":
    main()
