import pytest

from sidecar.brains.packagers import packager_hints
from sidecar.config.settings import BrainSettings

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
        ({"Dockerfile": "COPY . .\n"}, "in .dockerignore add the line **/?*.brain"),
        ({"pyproject.toml": HATCH + '[tool.hatch.build]\nexclude = ["?*.brain"]\n'}, None),
        ({"package.json": '{"private": true}'}, None),
        ({"ajax/package.json": '{"main": "../dist/ajax.js"}', "src/ajax.js": ""}, None),
    ],
)
def test_each_packager_that_would_ship_brains_gets_its_ignore_line(project, files, advice):
    for name, text in files.items():
        project.write(name, text)

    hints = packager_hints(project.root, files, BrainSettings(placement="beside"))

    assert [hint.partition("; ")[2] for hint in hints] == ([advice] if advice else [])
    assert packager_hints(project.root, files, BrainSettings(placement="mirror")) == []
