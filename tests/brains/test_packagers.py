import pytest

from sidecar.brains.files.exposure import packager_hints
from sidecar.config.settings import BrainSettings
from sidecar.packagers import Package

HATCH = '[build-system]\nbuild-backend = "hatchling.build"\n'


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"pyproject.toml": HATCH}, 'in pyproject.toml add exclude = ["?*.brain"] under [tool.hatch.build]'),
        ({"web/package.json": "{}", "web/src/a.js": ""}, "in web/.gitignore add the line ?*.brain"),
        ({"package.json": '{"name": "web"}', ".npmignore": "docs\n"}, "in .npmignore add the line ?*.brain"),
        ({"package.json": '{"files": ["src"]}'}, 'in package.json add "!**/?*.brain" at the end of "files"'),
        (
            {f"{folder}/{name}": "{}" for folder in "abcdef" for name in ("package.json", "a.js")},
            "in a/.gitignore, b/.gitignore, c/.gitignore, d/.gitignore and 2 more add the line ?*.brain, "
            'or set brains.placement = "mirror"',
        ),
        ({"Dockerfile": "COPY . .\n"}, "in .dockerignore add the line **/?*.brain at the end"),
        ({"pyproject.toml": HATCH + '[tool.hatch.build]\nexclude = ["?*.brain"]\n'}, None),
        (
            {"pyproject.toml": HATCH + '[tool.hatch.build.targets.sdist]\nexclude = ["docs"]\n'},
            'in pyproject.toml add "?*.brain" to exclude under [tool.hatch.build] and [tool.hatch.build.targets.sdist]',
        ),
        ({"package.json": '{"private": true}'}, None),
        ({"ajax/package.json": '{"main": "../dist/ajax.js"}', "src/ajax.js": ""}, None),
    ],
)
def test_each_packager_that_would_ship_brains_gets_its_ignore_line(project, files, advice):
    for name, text in files.items():
        project.write(name, text)

    hints = packager_hints(Package(project.root), files, BrainSettings(placement="beside"))

    assert [hint.partition("; ")[2] for hint in hints] == ([advice] if advice else [])
    assert packager_hints(Package(project.root), files, BrainSettings(placement="none")) == []


DOCKER = "in .dockerignore add the line .brain at the end"
PRUNE = "in MANIFEST.in add the line prune .brain at the end"


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"pyproject.toml": HATCH, "package.json": '{"files": ["**/*"]}', "MANIFEST.in": "graft src"}, None),
        ({"MANIFEST.in": "recursive-include . *"}, PRUNE),
        ({"MANIFEST.in": "prune .brain\r\nglobal-include *.py *.*\r\n"}, PRUNE),
        ({"MANIFEST.in": "graft .\nglobal-exclude ?*.brain"}, None),
        ({"Cargo.toml": '[package]\ninclude = ["src"]'}, 'in Cargo.toml add "!/.brain/**" at the end of include'),
        ({"Cargo.toml": '[package]\ninclude = ["src", "!/.brain/**"]'}, None),
        ({"Cargo.toml": '[package]\ninclude = ["src/**/*"]'}, None),
        (
            {"package.json": '{"files": ["**/*"]}', "pnpm-lock.yaml": "x"},
            'in package.json add "!.brain/**" at the end of "files"',
        ),
        ({"Dockerfile": "COPY . .", ".dockerignore": "?*.brain"}, DOCKER),
        ({"deploy/web.Dockerfile": "COPY . .", ".dockerignore": "*\n!**/src"}, DOCKER),
        ({"Dockerfile": "COPY . .", "Dockerfile.dockerignore": ""}, DOCKER.replace(" .d", " Dockerfile.d")),
        ({"Dockerfile": "COPY . .", ".dockerignore": "*\n!src"}, None),
        ({"Dockerfile": "COPY . .", ".dockerignore": "./.brain/\r\n"}, None),
        ({"Dockerfile": "COPY . .", ".dockerignore": "**/?*.brain"}, None),
        ({"src/dockerfile.py": ""}, None),
    ],
)
def test_only_a_packager_that_would_take_the_mirror_gets_a_line(project, files, advice):
    for name, text in files.items():
        project.write(name, text)

    hints = packager_hints(Package(project.root), ["src/cart.py"], BrainSettings())

    assert [hint.partition("; ")[2] for hint in hints] == ([advice] if advice else [])
