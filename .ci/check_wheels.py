"""Fails if an install would need a compiler on a supported system: from pyproject.toml's bounds, or from the lock.

Asking for wheels alone would prove nothing, since uv then falls back on older releases where pip and pipx do not. So
this resolves as a plain install does, and then looks for a wheel of each release that was picked. Its argument is uv.
"""

import itertools
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PLATFORMS = (
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "aarch64-unknown-linux-gnu",
    "x86_64-unknown-linux-gnu",
)
VERSIONS = ("3.11", "3.12", "3.13", "3.14")
SOURCES = (("pyproject.toml", "--extra", "postgres"), ("constraints.txt", "--no-deps"))


def fault(target: tuple[tuple[str, ...], str, str]) -> str:
    source, platform, version = target
    command = [sys.argv[1], "pip", "compile", *source, "--format", "pylock.toml", "--python", sys.executable]
    command += ["--python-platform", platform, "--python-version", version]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=300)
    where = f"{source[0]}, for Python {version} on {platform}"
    if done.returncode:
        return f"{where}:\n{done.stderr}"
    # uv lists only the wheels that fit the target.
    lacking = (each for each in tomllib.loads(done.stdout)["packages"] if not each.get("wheels"))
    return "".join(f"{where}: {each['name']} {each['version']} has no wheel.\n" for each in lacking)


def main() -> None:
    first, *others = itertools.product(SOURCES, PLATFORMS, VERSIONS)
    # The first fills uv's cache for the others.
    faults = [fault(first)]
    with ThreadPoolExecutor(8) as pool:
        faults += pool.map(fault, others)
    if any(faults):
        sys.exit("".join(faults))
    print(f"Wheels alone will do for Python {VERSIONS[0]} to {VERSIONS[-1]} on {', '.join(PLATFORMS)}.")


if __name__ == "__main__":
    main()
