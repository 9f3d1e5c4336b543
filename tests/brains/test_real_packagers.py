"""Real bundlers and packagers, from their registries, meet no brain. Where `up` gives a line, it is enough."""

import json
import subprocess
import sys
import tarfile
import zipfile

import pytest

pytestmark = pytest.mark.slow

PYTHON_TOOLS = ("build==1.6.1", "hatchling==1.33.0", "setuptools==84.2.1", "setuptools-scm==10.3.4")
NODE_TOOLS = ("webpack@5.114.4", "npm@10.9.2")
WEBPACK = """
require(process.argv[1])({mode: "development", entry: "./main.js", output: {path: process.argv[2]}}, (error, stats) =>
  console.log(JSON.stringify(stats.toJson({all: false, errors: true, modules: true}))));
"""


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python-tools")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", "-q", *PYTHON_TOOLS)
    return folder / "bin/python"


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node-tools")
    run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *NODE_TOOLS)
    return folder / "node_modules"


@pytest.fixture
def shop(project, ollama):
    ollama.models = []
    project.write("shop/__init__.py", "VERSION = 'one'\n")
    project.write("screens/basket.js", "export const basket = 1;\n")
    return project


def check_package(project, start, files, pack, line, mend):
    """With `line`, brains are packed until the user follows that hint. `mend` is the file and the text that it adds."""
    for name, text in files.items():
        project.write(name, text)
    project.commit()
    daemon = start()
    project.commit()

    def packed_brains():
        names = pack()
        assert any(name.endswith("shop/__init__.py") for name in names)
        return [name for name in names if name.endswith((".py.brain", ".js.brain", ".pyd")) or ".brain/files" in name]

    assert len(project.brains()) == 2
    if line:
        assert [hint.partition("; ")[2] for hint in daemon.sync()["packagers"]] == [line]
        assert packed_brains()
        project.write(mend[0], project.read(mend[0]) + mend[1])
    assert daemon.sync()["packagers"] == []
    assert packed_brains() == []


def pyproject(backend, rest):
    head = f'[build-system]\nrequires = []\nbuild-backend = "{backend}"\n[project]\nname = "shop"\nversion = "1"\n'
    return {"pyproject.toml": head + rest}


def hatchling(rest=""):
    return pyproject("hatchling.build", rest)


def setuptools(manifest="", rest=""):
    return pyproject("setuptools.build_meta", f'[tool.setuptools]\npackages = ["shop"]\n{rest}') | {
        "MANIFEST.in": manifest
    }


BESIDE = {"sidecar.toml": 'brains.placement = "beside"'}
PRUNE = ("in MANIFEST.in add the line prune .brain at the end", ("MANIFEST.in", "prune .brain\n"))
NO_LINE = (None, None)
PYTHON_PROJECTS = {
    "hatchling": (hatchling(), *NO_LINE),
    "hatchling, include": (hatchling('[tool.hatch.build]\ninclude = ["shop"]\nignore-vcs = true\n'), *NO_LINE),
    "hatchling, skip-excluded-dirs": (
        hatchling("[tool.hatch.build]\nskip-excluded-dirs = true\n"),
        'in pyproject.toml add exclude = ["/.brain"] under [tool.hatch.build]',
        ("pyproject.toml", 'exclude = ["/.brain"]\n'),
    ),
    "hatchling, beside": (
        hatchling("[tool.hatch.build]\n") | BESIDE,
        'in pyproject.toml add exclude = ["?*.brain"] under [tool.hatch.build]',
        ("pyproject.toml", 'exclude = ["?*.brain"]\n'),
    ),
    "setuptools": (setuptools(), *NO_LINE),
    "setuptools, graft of a package": (setuptools("graft shop\nglobal-include *.py\n"), *NO_LINE),
    "setuptools, graft of the root": (setuptools("graft .\n"), *PRUNE),
    "setuptools, global-include": (setuptools("global-include *\n"), *PRUNE),
    "setuptools-scm": (setuptools(rest='[tool.setuptools_scm]\nfallback_version = "1"\n'), *NO_LINE),
    "setuptools, beside": (
        setuptools("graft shop\n") | BESIDE,
        "in MANIFEST.in add the line global-exclude ?*.brain",
        ("MANIFEST.in", "global-exclude ?*.brain\n"),
    ),
}


@pytest.mark.parametrize(("files", "line", "mend"), PYTHON_PROJECTS.values(), ids=PYTHON_PROJECTS)
def test_no_sdist_or_wheel_holds_a_brain(shop, start, python, tmp_path, files, line, mend):
    shop.write(".gitignore", "/build/\n")

    def pack():
        shop.git("clean", "-qfdx", "build", "shop.egg-info")
        run(python, "-m", "build", "--no-isolation", "--sdist", "--wheel", "-o", tmp_path / "out", shop.root)
        with (
            tarfile.open(next(tmp_path.glob("out/*.tar.gz"))) as sdist,
            zipfile.ZipFile(next(tmp_path.glob("out/*.whl"))) as wheel,
        ):
            return sdist.getnames() + wheel.namelist()

    check_package(shop, start, files, pack, line, mend)


def package(**fields):
    return {"package.json": json.dumps({"name": "shop", "version": "1.0.0", **fields})}


NPM_PROJECTS = {
    "no ignore file": (package(), *NO_LINE),
    ".gitignore": (package() | {".gitignore": "dist\n"}, *NO_LINE),
    ".npmignore": (package() | {".npmignore": "docs\n"}, *NO_LINE),
    "files": (package(files=["shop", "screens"]), *NO_LINE),
    "files, wildcard": (package(files=["**/*"]), *NO_LINE),
    "beside": (
        package() | {".npmignore": "docs\n"} | BESIDE,
        "in .npmignore add the line ?*.brain",
        (".npmignore", "?*.brain\n"),
    ),
}


@pytest.mark.parametrize(("files", "line", "mend"), NPM_PROJECTS.values(), ids=NPM_PROJECTS)
def test_npm_packs_no_brain(shop, start, node_modules, files, line, mend):
    def pack():
        listing = run("node", node_modules / "npm/bin/npm-cli.js", "pack", "--dry-run", "--json", cwd=shop.root)
        return [file["path"] for file in json.loads(listing)[0]["files"]]

    check_package(shop, start, files, pack, line, mend)


@pytest.mark.parametrize("folder", ["./screens/", "./"])
def test_webpack_bundles_a_whole_folder_and_meets_no_brain(shop, start, node_modules, tmp_path, folder):
    (shop.root / "shop/__init__.py").unlink()
    shop.write("main.js", f"export const show = (name) => import(`{folder}${{name}}`);\n")
    start()
    assert len(shop.brains()) == 2
    # A context on the root takes every file there that is not a dotfile, be it this one or a README.
    (shop.root / "sidecar.toml").unlink()

    built = json.loads(run("node", "-e", WEBPACK, node_modules / "webpack", tmp_path / "out", cwd=shop.root))

    assert [error["message"] for error in built["errors"]] == []
    assert "./screens/basket.js" in [module.get("name") for module in built["modules"]]
