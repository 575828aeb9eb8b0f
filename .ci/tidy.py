"""Runs clang-tidy on each source whose content, headers or flags have not passed before."""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def own_includes(build: Path) -> dict[Path, list[Path]]:
    """By object file, what the compiler read from the checkout and the build folder."""
    includes: dict[Path, list[Path]] = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        head, *lines = record.splitlines()
        paths = (Path(os.path.normpath(build / line.strip())) for line in lines)
        own = sorted(path for path in paths if path.is_relative_to(ROOT))
        includes[build / head.partition(": #deps")[0]] = own
    return includes


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished Ninja build")
    parser.add_argument("verdicts", type=Path, help="a folder that belongs to one environment")
    args = parser.parse_args()
    args.verdicts.mkdir(parents=True, exist_ok=True)
    includes = own_includes(args.build)
    prefix = Path(os.environ["CONDA_PREFIX"])
    compiler = prefix / "bin" / "c++"
    toolchain = [
        f"--extra-arg=-isystem{prefix / 'include'}",
        f"--extra-arg=--target={output_of(compiler, '-dumpmachine').strip()}",
        f"--extra-arg=--sysroot={output_of(compiler, '-print-sysroot').strip()}",
        # The compiler's warnings are GCC's to give.
        "--extra-arg=-w",
    ]

    def passes(unit: dict[str, str]) -> bool:
        read = [Path(__file__), ROOT / ".clang-tidy", *includes[args.build / unit["output"]]]
        content = [unit["command"].replace(str(ROOT), ""), *map(digest, read)]
        verdict = args.verdicts / hashlib.sha256(json.dumps(content).encode()).hexdigest()
        if verdict.exists():
            return True
        command = ["clang-tidy", "--quiet", "-p", args.build, *toolchain, unit["file"]]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            verdict.touch()
        else:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    units = json.loads((args.build / "compile_commands.json").read_text())
    written = [unit for unit in units if not Path(unit["file"]).is_relative_to(args.build)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, written)).count(False)
    print(f"clang-tidy: {len(written) - failures} of {len(written)} files pass", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
