"""Notes that a setting puts into the worktree are reported for as long as a packager would take them."""

import os

import pytest

from sidecar.brains.files.exposure import packager_hints
from sidecar.config.load import load_settings
from sidecar.config.settings import BrainSettings
from sidecar.notes.storage.exposure import placement
from sidecar.packagers import Package

NPM = '{"name": "shop", "version": "1.0.0"%s}'
HATCH = '[build-system]\nbuild-backend = "hatchling.build"\n'

# The project's files, a part of the advice, and the files once it is followed.
CASES = [
    ({"package.json": NPM % ""}, ".gitignore add the line /docs/notes/", {".gitignore": "!\n\\\n/docs/notes/\n"}),
    (
        {"package.json": NPM % "", ".gitignore": "docs\n", ".npmignore": ""},
        ".npmignore add the line /docs/notes/",
        {".npmignore": "\ufeff/docs/notes/\r\n"},
    ),
    (
        {"package.json": NPM % ', "files": ["./docs"]', ".gitignore": "docs\n"},
        '"!docs/notes/**" at the end',
        {"package.json": NPM % ', "files": ["./docs", "!docs/notes/**"]'},
    ),
    ({"docs/package.json": NPM % ""}, ".gitignore add the line /notes/", {"docs/.gitignore": "/notes/\n"}),
    ({"pyproject.toml": HATCH}, 'exclude = ["/docs/notes/"]', {".gitignore": "/docs/notes/\n"}),
    (
        {"pyproject.toml": f"{HATCH}[tool.hatch.build]\nignore-vcs = true\n", ".gitignore": "docs\n"},
        "under [tool.hatch.build]",
        {"hatch.toml": '[build.targets.sdist]\nexclude = ["/docs/notes/"]\n'},
    ),
    ({"MANIFEST.in": "graft docs\n"}, "prune docs/notes", {"MANIFEST.in": "graft docs\nprune docs/notes\n"}),
    ({"MANIFEST.in": "graft d*\nglobal-exclude notes\n"}, "prune", {"MANIFEST.in": "include *\n"}),
    ({"MANIFEST.in": "graft .\n"}, "prune docs/notes", {"MANIFEST.in": "graft .\nprune docs/notes\n"}),
    ({"MANIFEST.in": "recursive-include docs *.md\n"}, "prune", {"MANIFEST.in": "recursive-include docs *.rst\n"}),
    (
        {"Dockerfile": "FROM scratch\n", ".dockerignore": ".git\n.brain\nnotes\n*.md\n"},
        ".dockerignore add the line /docs/notes/",
        {".dockerignore": ".git\n/docs/notes/\n"},
    ),
    (
        {"Cargo.toml": '[package]\ninclude = ["docs/**"]\n'},
        '"!/docs/notes/**"',
        {"Cargo.toml": '[package]\ninclude = ["docs/**", "!/docs/notes/**"]\n'},
    ),
]


def leaks_with(project, files):
    for name, text in files.items():
        project.write(name, text)
    return placement(project.location, load_settings(project.location, os.environ)).leaks


@pytest.mark.parametrize(("files", "advice", "mended"), CASES)
def test_each_packager_is_named_until_its_advice_is_followed(project, files, advice, mended):
    assert leaks_with(project, files) == []
    (leak,) = leaks_with(project, {"sidecar.toml": 'knowledge.folder = "docs/notes"\n'})
    assert advice in leak
    assert leaks_with(project, mended) == []


COMPOSE = "services:\n  app:\n    build: {context: ., dockerfile: %s}\n"
IMAGES = [
    ({"Dockerfile": "COPY --chown=1:1 \\\n  . /app\n"}, [".dockerignore"]),
    ({"dockerfile": "ARG SRC=.\nCOPY ${SRC} /app\n"}, [".dockerignore"]),
    ({"Dockerfile": "", "Dockerfile.dockerignore": "", ".dockerignore": ".git"}, ["Dockerfile.dockerignore"]),
    ({"a/b/c/Dockerfile.prod": "", "a/b/c/.dockerignore": ".git"}, [".dockerignore"]),
    ({"deploy/docker/Dockerfile": "", "compose.yaml": COMPOSE % "deploy/docker/Dockerfile"}, [".dockerignore"]),
    ({"ci/image": "", "ci/image.dockerignore": "", "compose.yaml": COMPOSE % "./ci/image"}, ["ci/image.dockerignore"]),
    ({"Containerfile": "", ".containerignore": "", ".dockerignore": ".git"}, [".containerignore"]),
    ({"Dockerfile": "", ".containerignore": ""}, [".containerignore", ".dockerignore"]),
    ({"Dockerfile": "", ".dockerignore": "*\n!**/*.md\n!**/src"}, [".dockerignore"]),
    ({"Dockerfile": "", ".dockerignore": "*\n!src"}, []),
    ({"compose.yaml": "services: {db: {image: redis}}", "src/dockerfile.py": "", "docs/Dockerfile.md": ""}, []),
]


@pytest.mark.parametrize(("files", "used"), IMAGES)
def test_the_ignore_file_that_an_image_is_built_with_gets_one_advice_for_state_and_brains(project, files, used):
    project.location.make_state_folder()

    fixes = [leak.partition("; ")[2] for leak in leaks_with(project, files)]

    assert fixes == [f"in {project.root / name} add the lines /.git/sidecar/ and .brain at the end" for name in used]
    assert packager_hints(Package(project.root), ["src/cart.py"], BrainSettings()) == []
    assert leaks_with(project, {name: f"{files.get(name, '')}\n/.git/sidecar/\n.brain\n" for name in used}) == []
    assert packager_hints(Package(project.root), ["src/cart.py"], BrainSettings()) == []


def test_doctor_fails_meanwhile(project):
    project.write("sidecar.toml", 'knowledge.folder = "docs/notes"\n')
    project.write("Dockerfile", "FROM scratch\n")
    checks = project.json("doctor", status=1)["checks"]
    assert [each["result"] for each in checks if each["name"] == "notes"] == ["problem"]
