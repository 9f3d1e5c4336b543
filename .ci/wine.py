"""Runs Windows CPython under wine, in a new virtual environment and a wine prefix that ends with the run.

With no arguments it installs the wheel there and runs the `TESTS`. Any arguments go to Python, which then
imports this checkout: `.venv/bin/python .ci/wine.py -m pytest tests/client`. It needs Debian's `wine`,
`wine64-preloader` and `gcc-mingw-w64-x86-64-win32`, and micromamba. What it downloads stays in .cache/wine.
"""

import io
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock

CHECKOUT = Path(__file__).resolve().parents[1]
CACHE = (CHECKOUT / ".cache").resolve() / "wine"
PYTHON = CACHE / "python"
PREFIX = CACHE / "prefix"
VERSION = "3.11"
TEST_TOOLS = ("pip", "pytest", "hypothesis", "pyyaml", "psycopg[binary]", "playwright")
TESTS = (
    "tests/system/test_main_job.py",
    "tests/system/test_windows.py",
    "tests/system/test_paths.py",
    "tests/editors/test_shells.py",
)
STEP_SECONDS = 600
COMPILER = "x86_64-w64-mingw32-gcc"
# Rust's libraries import this function, which wine 8 has under another name.
RANDOM_BYTES = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def main() -> None:
    signal.signal(signal.SIGTERM, stop)
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        install_python()
        make_prefix()
    with tempfile.TemporaryDirectory(prefix="wine-") as name:
        folder = Path(name).resolve()
        run("cp", "-a", "--link" if folder.stat().st_dev == PREFIX.stat().st_dev else "--", PREFIX, folder / "prefix")
        make_git(folder / "bin")
        with Wine(folder / "prefix", folder).running() as wine:
            wine.run(PYTHON / "python.exe", "-m", "venv", "--without-pip", "--system-site-packages", folder / "my env")
            python = folder / "my env" / "Scripts" / "python.exe"
            if sys.argv[1:]:
                install(wine, python, folder, "editable")
                wine.run(python, *sys.argv[1:], seconds=None)
            else:
                run_main_job(wine, python, folder)


def stop(*_: object) -> None:
    """`timeout` sends its signal twice, and the second must not cut the clearing up short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit("Stopped by a signal.")


def install(wine: "Wine", python: Path, folder: Path, kind: str) -> None:
    run(sys.executable, "-m", "hatchling", "build", "-t", f"wheel:{kind}", "-d", folder, cwd=CHECKOUT)
    wine.run(python, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-compile", *folder.glob("*.whl"))


def run_main_job(wine: "Wine", python: Path, folder: Path) -> None:
    """Beside a copy of the tests alone, so that nothing but the wheel can be imported."""
    install(wine, python, folder, "standard")
    shutil.copytree(CHECKOUT / "tests", folder / "tests", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(CHECKOUT / "pyproject.toml", folder)
    wine.run(python, "-m", "pytest", *TESTS, cwd=folder)


def install_python() -> None:
    finished = PYTHON / "finished"
    if not finished.exists():
        installer = shutil.which("micromamba") or sys.exit(
            "Windows CPython comes from conda-forge; install micromamba."
        )
        shutil.rmtree(PYTHON, ignore_errors=True)
        channel = ("--override-channels", "-c", "conda-forge", "--platform", "win-64")
        environment = os.environ | {"CONDA_OVERRIDE_WIN": "10"}
        run(installer, "create", "-y", "-q", "-p", PYTHON, *channel, f"python={VERSION}", env=environment)
        finished.touch()
    run("make", "-s", ".cache/uv/bin/uv", cwd=CHECKOUT)
    run(
        *(CHECKOUT / ".cache/uv/bin/uv", "pip", "install", "-q", "--only-binary", ":all:", "--python", sys.executable),
        *("--target", PYTHON / "Lib/site-packages", "--python-platform", "windows", "--python-version", VERSION),
        *("-c", "constraints.txt", "-r", "pyproject.toml", *TEST_TOOLS),
        cwd=CHECKOUT,
    )


def make_prefix() -> None:
    library = PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
    finished = PREFIX / "finished"
    if finished.exists():
        return
    shutil.rmtree(PREFIX, ignore_errors=True)
    PREFIX.mkdir()
    with Wine(PREFIX, PREFIX).running() as wine:
        wine.run("wineboot", "--init")
        wine.run("winecfg", "-v", "win10")
    if not library.exists():
        library.with_suffix(".def").write_text(RANDOM_BYTES)
        run(COMPILER, "-shared", library.with_suffix(".def"), "-o", library)
    finished.touch()


def make_git(folder: Path) -> None:
    folder.mkdir()
    run(
        COMPILER,
        "-municode",
        "-Wall",
        "-Werror",
        f'-DFOLDER="{folder}"',
        CHECKOUT / ".ci/wine_git.c",
        "-o",
        folder / "git.exe",
    )


class Wine:
    """One prefix, with a home and temporary files in `folder`."""

    def __init__(self, prefix: Path, folder: Path) -> None:
        (folder / "tmp").mkdir()
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            # Or wine would offer to download .NET and a browser, write menu entries, and for each `stat` ask another
            # process for the disk's serial number.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,mountmgr.sys=",
            "WINEPATH": ";".join(map(for_windows, (folder / "bin", PYTHON / "Library" / "bin"))),
            # Python prefers this to the prefix's own folder, which is on a drive that git cannot reach.
            "TMPDIR": str(folder / "tmp"),
            "PYTHONUNBUFFERED": "1",
        }

    @contextmanager
    def running(self) -> Iterator["Wine"]:
        """Ends every process of this prefix afterwards, and none of another's."""
        try:
            # It ends by itself that many seconds after its last program, should this script be killed.
            run("wineserver", "-p30", env=self._environment)
            yield self
        finally:
            for order in ("--kill", "--wait"):
                subprocess.run(["wineserver", order], env=self._environment, timeout=60)
            self._end_strays()

    def _end_strays(self) -> None:
        """The server cannot end a program that was still starting, and ends none if it has crashed."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("WINEPREFIX") == self._environment["WINEPREFIX"]:
                    process.kill()

    def run(self, *command: str | Path, cwd: Path | None = None, seconds: float | None = STEP_SECONDS) -> None:
        """Python needs its output to be a pipe, which wine's services then keep open until the prefix ends."""
        words = [for_windows(word) if isinstance(word, Path) else word for word in command]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen(["wine", *words], cwd=cwd, env=self._environment, **streams)
        threading.Thread(target=pass_on, args=(process.stdout,)).start()
        if status := process.wait(seconds):
            sys.exit(status)


def pass_on(output: io.BufferedReader) -> None:
    while data := output.read1():
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def for_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def run(*command: str | Path, **options) -> None:
    subprocess.run(command, check=True, timeout=STEP_SECONDS, **options)


if __name__ == "__main__":
    main()
