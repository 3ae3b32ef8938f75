"""Runs clang-tidy on all the files of a CMake target as one translation unit.

Nearly all of clang-tidy's time goes to the headers of OpenMM and the standard library, which a batch reads only once.
Files whose private names clash cannot share a unit, so a quick parse first moves them to another batch.

usage: tidy_in_batches.py BUILD_FOLDER FILE...
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
#: clang-tidy needs one check, and this one costs nothing.
PARSE_ONLY = "--checks=-*,bugprone-suspicious-include"
#: The example is a project of its own. It needs the library's flags and these.
EXAMPLES = ROOT / "examples"
EXAMPLE_FLAGS = ['-DOPENMM_PLUGINS=""', '-DDENSITY_PLUGINS=""']


@dataclass
class Batch:
    files: list[Path]
    flags: list[str]
    #: Comes before the files: the text of the precompiled header, whose binary is GCC's and no use to clang.
    prefix: list[str]

    def tidy(self, *options: str) -> subprocess.CompletedProcess[str]:
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
            unit.writelines(f'#include "{path}" // NOLINT\n' for path in [*self.prefix, *self.files])
            unit.flush()
            command = ["clang-tidy-14", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *options, unit.name]
            flags = [*self.flags, "-std=c++17", "-w", "-ferror-limit=0", "-fno-caret-diagnostics"]
            return subprocess.run([*command, "--", *flags], capture_output=True, text=True)

    def separate_clashes(self) -> list["Batch"]:
        """Batches of the same files that each compile, or have one file only."""
        if len(self.files) == 1 or (parsed := self.tidy(PARSE_ONLY)).returncode == 0:
            return [self]
        blamed = {Path(path) for path in re.findall(r"^(\S+):\d+:\d+: error:", parsed.stdout, re.MULTILINE)}
        moved = [file for file in self.files[1:] if file in blamed] or self.files[len(self.files) // 2 :]
        kept = [file for file in self.files if file not in moved]
        return [batch for files in (kept, moved) for batch in replace(self, files=files).separate_clashes()]


def read_batches(build: Path, files: set[Path]) -> list[Batch]:
    """One batch for each target that has some of the files."""
    targets = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        targets[re.search(r"CMakeFiles/(\w+)\.dir/", entry["command"])[1]].append(entry)
    batches = []
    for name, entries in targets.items():
        words = dict.fromkeys(word for entry in entries for word in split_flags(entry["command"]))
        flags = [word for word in words if word.startswith(("-D", "-I", "-isystem", "-m"))]
        prefix = [word for word in words if word.endswith("cmake_pch.hxx")]
        own = sorted(files & {Path(entry["file"]).resolve() for entry in entries})
        if name == "OpenMMDensity":
            own += sorted(file for file in files if file.is_relative_to(EXAMPLES))
            flags += EXAMPLE_FLAGS
        if own:
            batches.append(Batch(own, flags, prefix))
    return batches


def split_flags(command: str) -> list[str]:
    return shlex.split(command.replace("-isystem ", "-isystem"))


def check(batch: Batch) -> list[str]:
    """The findings."""
    results = [part.tidy() for part in batch.separate_clashes()]
    return [result.stdout + result.stderr for result in results if result.returncode != 0]


def main(build: str, *names: str) -> int:
    files = {Path(name).resolve() for name in names}
    batches = sorted(read_batches(Path(build), files), key=lambda batch: -len(batch.files))
    findings = [f"No target builds {file}." for file in files.difference(*(batch.files for batch in batches))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings += [finding for found in pool.map(check, batches) for finding in found]
    print(*findings, f"clang-tidy read {len(files)} files", sep="\n")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
