"""Third-party sources and programs, fetched once by pip and npm into `.cache/bench`."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from bench.figures import require

CACHE = Path(__file__).resolve().parents[1] / ".cache" / "bench"
_APT = 'apt-get -o Dir::Etc::sourceparts="$1" -o Dir::State::lists="$1/lists" -o Dir::Cache="$1"'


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

    def source_files(self, name, version):
        """The bytes of every file in a Python source distribution, by path."""
        command = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={name}", f"{name}=={version}"]
        (packed,) = self.fetch(f"{name}-{version}-source", [*command, "--dest"]).glob("*.tar.gz")
        return _unpacked(packed)

    def debian_files(self, package, version, folder):
        """The bytes of every file in a folder of a Debian package, by path."""
        require(shutil.which("dpkg-deb"), f"{package} needs Debian's apt-get.")
        script = f'mkdir "$0" && cd "$0" && apt-get download "{package}={version}-*" && dpkg-deb -x ./*.deb unpacked'
        return files_in(self.fetch(f"{package}-{version}", ["sh", "-c", script]) / "unpacked" / folder)

    def debian_source_files(self, package, version):
        """The bytes of every file in the upstream source of a Debian package, by path."""
        lists = self._source_lists("debian-sources")
        script = f'mkdir "$2" && cd "$2" && {_APT} source --download-only "{package}={version}"'
        (packed,) = self.fetch(f"{package}-{version}-source", ["sh", "-c", script, "sh", lists]).glob("*.orig.tar.*z*")
        return _unpacked(packed)

    def newest_files(self, registry, name, is_wanted):
        """The wanted files of the release that is newest when it is first fetched. Debian's is that of its stable."""
        if registry == "npm":
            command = ["sh", "-c", f'mkdir "$0" && npm pack --silent {name} --pack-destination "$0"']
        elif registry == "pypi":
            options = ["--no-deps", "--only-binary=:all:", "--python-version=3.14.9"]
            command = [sys.executable, "-m", "pip", "download", *options, name, "--dest"]
        else:
            script = f'mkdir "$2" && cd "$2" && {_APT} source --download-only --only-source {name}'
            command = ["sh", "-c", script, "sh", self._source_lists("debian-13-sources", "trixie")]
        folder = self.fetch(f"{registry}-{name.replace('/', '-')}-newest", command)
        for wheel in folder.glob("*.whl"):
            with zipfile.ZipFile(wheel) as archive:
                return {path: archive.read(path) for path in archive.namelist() if is_wanted(path)}
        return _unpacked(min([*folder.glob("*.tgz"), *folder.glob("*.orig.tar.*")]), is_wanted)

    def _source_lists(self, name, suite=""):
        """apt's lists of source packages, for this machine's suites or for another one."""
        require(shutil.which("apt-get"), f"{name} needs Debian's apt-get.")
        edit = "s/^Types: deb$/Types: deb-src/" + (suite and f"; s/^Suites: .*/Suites: {suite}/; /^$/q")
        sources = f"sed '{edit}' /etc/apt/sources.list.d/debian.sources"
        script = f'mkdir -p "$1/lists/partial" && {sources} > "$1/debian.sources" && {_APT} update'
        return self.fetch(name, ["sh", "-c", script, "sh"])

    def conda_folder(self, name, packages):
        """The folder in which conda-forge's packages, and what they depend on, are installed."""
        require((CACHE / name).is_dir() or shutil.which("micromamba"), f"{name} needs micromamba.")
        return self.fetch(name, ["micromamba", "create", "--yes", "--channel", "conda-forge", *packages, "--prefix"])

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


def _unpacked(packed, is_wanted=bool):
    with tarfile.open(packed) as archive:
        members = ((each.name.partition("/")[2], each) for each in archive if each.isfile())
        return {path: archive.extractfile(each).read() for path, each in members if is_wanted(path)}


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if ".git" not in path.parts}
