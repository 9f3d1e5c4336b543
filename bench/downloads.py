"""Third-party sources and programs, fetched once by pip and npm into `.cache/bench`."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from bench.figures import require

CACHE = Path(__file__).resolve().parents[1] / ".cache" / "bench"


class Downloads:
    """`environment` is the user's own, since it holds their registry settings."""

    def __init__(self, environment):
        self._environment = environment

    def wheel_files(self, name, version):
        """The bytes of every file in a pure-Python wheel, by path."""
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", f"{name}=={version}"]
        (wheel,) = self.fetch(f"{name}-{version}", [*command, "--dest"]).glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            return {path: archive.read(path) for path in archive.namelist() if not path.endswith("/")}

    def npm_program(self, package, version, program):
        return self.npm_packages(f"{program}-{version}", [f"{package}@{version}"]) / ".bin" / program

    def npm_packages(self, name, packages):
        """The `node_modules` that holds them and what they depend on."""
        require((CACHE / name).is_dir() or shutil.which("npm"), f"{name} needs npm; install Node.js.")
        options = ["--no-audit", "--no-fund", "--ignore-scripts", "--legacy-peer-deps"]
        return self.fetch(name, ["npm", "install", *options, *packages, "--prefix"]) / "node_modules"

    def fetch(self, name, command):
        """Runs `command` with a folder as its last argument. The folder takes its name only when it is whole."""
        folder = CACHE / name
        if not folder.is_dir():
            print(f"Downloading {name}.", file=sys.stderr)
            CACHE.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                partial = Path(scratch) / name
                done = subprocess.run([*command, partial], env=self._environment, capture_output=True, text=True)
                require(done.returncode == 0, f"{name} could not be downloaded: {done.stderr.strip()[-500:]}")
                if not folder.is_dir():
                    partial.rename(folder)
        return folder
