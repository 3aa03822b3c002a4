"""Checks or formats the source files. Run it as `./dev lint` or `./dev format`, which supply the tools."""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHELL_SCRIPTS = {ROOT / "dev", ROOT / ".ci/run"}


def passes(command: Sequence[str | Path], files: Sequence[Path]) -> bool:
    """Runs a tool on `files`, if there are any, and prints its output if it fails."""
    if not files:
        return True
    result = subprocess.run([*command, *files], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(re.sub(r"(?m)^\d+ warnings? (treated as errors?|generated\.)\n", "", result.stdout), end="", flush=True)
    return result.returncode == 0


def source_files(places: list[Path]) -> list[Path]:
    """The files in `places`, leaving out what git ignores."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *map(str, places)]
    names = subprocess.run(listing, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


@cache
def included_names(file: Path) -> list[str]:
    return re.findall(r'(?m)^\s*#\s*include\s*["<](.+?)[">]', file.read_text(errors="replace"))


@dataclass
class Unit:
    """A translation unit, which may be a whole folder, with the project's files that it reads."""

    source: Path
    command: str

    def __post_init__(self) -> None:
        folders = [Path(word[2:]) for word in shlex.split(self.command) if word.startswith("-I")]
        self.inputs = {self.source}
        pending = [self.source]
        while pending:
            file = pending.pop()
            candidates = (folder / name for name in included_names(file) for folder in [file.parent, *folders])
            found = {path.resolve() for path in candidates if path.is_file()} - self.inputs
            self.inputs |= found
            pending += found

    def fingerprint(self) -> str:
        """Changes whenever clang-tidy's verdict could, and is the same in every checkout."""
        digest = hashlib.sha256(self.command.replace(str(ROOT), "").encode())
        for file in [Path(__file__), ROOT / ".clang-tidy", *sorted(self.inputs)]:
            digest.update(file.read_bytes())
        return digest.hexdigest()


def generate_headers(build: Path) -> None:
    targets = subprocess.check_output(["ninja", "-C", build, "-t", "targets", "all"], text=True)
    if headers := re.findall(r"(?m)^([^/].*\.(?:h|inc)): CUSTOM_COMMAND$", targets):
        subprocess.run(["ninja", "-C", build, "--quiet", *headers], check=True, stdout=subprocess.DEVNULL)


def read_units(build: Path) -> list[Unit]:
    """The project's units without GCC's precompiled headers, which clang cannot read and which hide includes."""
    entries = json.loads((build / "compile_commands.json").read_text())
    for entry in entries:
        entry["command"] = re.sub(r" -Winvalid-pch -include \S+", "", entry["command"])
    (build / "lint").mkdir(exist_ok=True)
    (build / "lint/compile_commands.json").write_text(json.dumps(entries))
    commands = {Path(entry["file"]): entry["command"] for entry in entries}

    def is_ours(source: Path) -> bool:
        return not source.is_relative_to(build) or source.parent.name == "Unity"

    return [Unit(source, command) for source, command in commands.items() if is_ours(source)]


def units_for(files: list[Path], units: list[Unit]) -> list[Unit]:
    """The units of the given sources, and enough others to see each of the given headers once."""
    chosen = [unit for unit in units if any(file.suffix != ".h" for file in unit.inputs.intersection(files))]
    for file in files:
        if any(file in unit.inputs for unit in chosen):
            continue
        if readers := [unit for unit in units if file in unit.inputs]:
            chosen.append(min(readers, key=lambda unit: len(unit.inputs)))
        else:
            print(f"clang-tidy: skipping {file.relative_to(ROOT)}, which the build does not use", file=sys.stderr)
    return chosen


def tidy(files: list[Path], options: argparse.Namespace) -> bool:
    if not files:
        return True
    generate_headers(options.build)
    options.cache.mkdir(parents=True, exist_ok=True)
    units = units_for(files, read_units(options.build))
    stamps = {unit.source: options.cache / unit.fingerprint() for unit in units}
    changed = [source for source, stamp in stamps.items() if not stamp.exists()]
    print(f"clang-tidy: {len(changed)} to check, {len(stamps) - len(changed)} known to pass", file=sys.stderr)

    # The environment's GCC finds its own headers and the libraries' unaided, and clang has to be told.
    sysroot = next(options.toolchain.glob("*/sysroot"))
    builtins = next(Path(sys.prefix).glob("lib/clang/*"))
    flags = [f"--sysroot={sysroot}", f"-resource-dir={builtins}", f"-isystem{options.toolchain}/include", "-w"]
    command = ["clang-tidy", "--quiet", "-p", options.build / "lint", *(f"--extra-arg={flag}" for flag in flags)]

    def check(source: Path) -> bool:
        if passed := passes(command, [source]):
            stamps[source].touch()
        return passed

    with ThreadPoolExecutor(options.jobs) as pool:
        return all(list(pool.map(check, changed)))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("places", nargs="*", type=Path, metavar="FILE", help="files or folders; all by default")
    parser.add_argument("--format", action="store_true", help="rewrite the files instead of checking them")
    parser.add_argument("--jobs", type=int, required=True)
    for name in ("--build", "--toolchain", "--cache"):
        parser.add_argument(name, type=Path, required=True)
    options = parser.parse_args()
    places = [place.resolve() for place in options.places]
    for place in places:
        if not place.exists() or not place.is_relative_to(ROOT):
            parser.error(f"{place} is not in the project")

    files = source_files(places)
    cpp = [file for file in files if file.suffix in (".c", ".cpp", ".h")]
    python = [file for file in files if file.suffix == ".py"]
    if options.format:
        done = [
            passes(["clang-format", "-i"], cpp),
            passes(["ruff", "check", "--select=I", "--fix"], python),
            passes(["ruff", "format"], python),
        ]
        return 0 if all(done) else 1

    # Scripts stand alone, and may import packages that only their own users install.
    mypy = ["mypy", "--disallow-untyped-defs", "--disallow-incomplete-defs", "--ignore-missing-imports"]
    mypy.append(f"--cache-dir={options.build}/mypy")
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    results = {
        "clang-format": passes(["clang-format", "--dry-run", "--Werror"], cpp),
        "ruff format": passes(["ruff", "format", "--diff"], python),
        "ruff": passes(["ruff", "check"], python),
        "mypy": sum(not passes(mypy, [file]) for file in typed) == 0,
        "shellcheck": passes(["shellcheck"], [file for file in files if file in SHELL_SCRIPTS or file.suffix == ".sh"]),
        "clang-tidy": tidy(cpp, options),
    }
    failed = [tool for tool, passed in results.items() if not passed]
    print(f"lint failed: {', '.join(failed)}" if failed else "lint is clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
