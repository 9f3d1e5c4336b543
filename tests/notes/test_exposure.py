"""Notes that a setting puts into the worktree are reported for as long as a packager would take them."""

import os

import pytest

from sidecar.config.load import load_settings
from sidecar.notes.storage.packagers import placement

NPM = '{"name": "shop", "version": "1.0.0"%s}'
HATCH = '[build-system]\nbuild-backend = "hatchling.build"\n'

# The project's files, a part of the advice, and the files once it is followed.
CASES = [
    ({"package.json": NPM % ""}, "/docs/notes/ to .gitignore", {".gitignore": "!\n\\\n/docs/notes/\n"}),
    (
        {"package.json": NPM % "", ".gitignore": "docs\n", ".npmignore": ""},
        "/docs/notes/ to .npmignore",
        {".npmignore": "\ufeff/docs/notes/\r\n"},
    ),
    (
        {"package.json": NPM % ', "files": ["./docs"]', ".gitignore": "docs\n"},
        '"!docs/notes/**" at the end',
        {"package.json": NPM % ', "files": ["./docs", "!docs/notes/**"]'},
    ),
    ({"docs/package.json": NPM % ""}, "/notes/ to .gitignore", {"docs/.gitignore": "/notes/\n"}),
    ({"pyproject.toml": HATCH}, "/docs/notes/ to .gitignore", {".gitignore": "/docs/notes/\n"}),
    (
        {"pyproject.toml": f"{HATCH}[tool.hatch.build]\nignore-vcs = true\n", ".gitignore": "docs\n"},
        "exclude under [tool.hatch.build.targets.sdist]",
        {"hatch.toml": '[build.targets.sdist]\nexclude = ["/docs/notes/"]\n'},
    ),
    ({"MANIFEST.in": "graft docs\n"}, "prune docs/notes", {"MANIFEST.in": "graft docs\nprune docs/notes\n"}),
    ({"MANIFEST.in": "graft .\n"}, "prune docs/notes", {"MANIFEST.in": "graft .\nprune docs/notes\n"}),
    ({"MANIFEST.in": "recursive-include docs *.md\n"}, "prune", {"MANIFEST.in": "recursive-include docs *.rst\n"}),
    (
        {"Dockerfile": "FROM scratch\n", ".dockerignore": "notes\n*.md\n"},
        "/docs/notes/ to .dockerignore",
        {".dockerignore": "/docs/notes/\n"},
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


@pytest.mark.parametrize(
    ("line", "is_copied"),
    [
        ("COPY . .", True),
        ('add --chown=app ["./", "/app"]', True),
        ("COPY src . ", False),
        ("COPY --from=build . /app", False),
    ],
)
def test_an_image_of_the_whole_context_would_hold_the_state_folder(project, line, is_copied):
    leaks = leaks_with(project, {"deploy/Dockerfile": f"FROM scratch\n{line}\nCMD app\n"})
    assert ["/.git/sidecar/ to .dockerignore" in leak for leak in leaks] == [True] * is_copied
    assert leaks_with(project, {".dockerignore": ".git\n"}) == []


def test_doctor_fails_meanwhile(project):
    project.write("sidecar.toml", 'knowledge.folder = "docs/notes"\n')
    project.write("Dockerfile", "FROM scratch\n")
    checks = project.json("doctor", status=1)["checks"]
    assert [each["result"] for each in checks if each["name"] == "notes"] == ["problem"]
