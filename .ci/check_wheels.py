"""Fails if an install would need a compiler on a supported system: from pyproject.toml's bounds, or from the lock.

Asking for wheels alone would prove nothing, since uv then falls back on older releases where pip and pipx do not. So
this resolves as a plain install does, and then asks for a wheel of each release that was picked. Its argument is uv.
"""

import itertools
import subprocess
import sys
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
WHEELS_ALONE = ("--only-binary", ":all:", "--no-deps")


def fault(target: tuple[str, str]) -> str:
    platform, version = target
    command = [sys.argv[1], "pip", "compile", "--no-header", "--no-annotate", "--python", sys.executable]
    command += ["--python-platform", platform, "--python-version", version]

    def resolve(*arguments: str, given: str = "") -> str:
        options = {"capture_output": True, "text": True, "check": True, "timeout": 300}
        return subprocess.run([*command, *arguments], input=given, cwd=CHECKOUT, **options).stdout

    try:
        resolve(*WHEELS_ALONE, "-", given=resolve("--extra", "postgres", "pyproject.toml"))
        resolve(*WHEELS_ALONE, "constraints.txt")
    except subprocess.CalledProcessError as error:
        return f"Python {version} on {platform}:\n{error.stderr}"
    return ""


def main() -> None:
    first, *others = itertools.product(PLATFORMS, VERSIONS)
    # The first fills uv's cache for the others.
    faults = [fault(first)]
    with ThreadPoolExecutor(4) as pool:
        faults += pool.map(fault, others)
    if any(faults):
        sys.exit("".join(faults))
    print(f"Wheels alone will do for Python {VERSIONS[0]} to {VERSIONS[-1]} on {', '.join(PLATFORMS)}.")


if __name__ == "__main__":
    main()
