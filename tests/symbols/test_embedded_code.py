"""Components, notebooks and scripts with no extension, through every tool."""

import json

import pytest

from sidecar.syntax.registry import code_of, read_facts, read_symbols
from tests.impact.test_hook import edit
from tests.support.project import section

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
PRICE = f"""<template>
  <b :title="format(net)">
    {{{{ format(net) }}}} format
  </b>
</template>

<script setup lang="ts">
import {{ format }} from './money'
const props = defineProps<{{
  net: number
}}>()
const token = '{KEY}'
function doubled() {{
  return props.net * 2
}}
</script>
"""
CELLS = [
    ("markdown", "# On tax\ndef prose(): tax(0)"),
    ("code", "%matplotlib inline\n!pip install tax\nfrom rates import tax"),
    ("code", f'def gross(net):\n    """With "tax"."""\n    return net + tax(net)\ntoken = "{KEY}"'),
    ("code", "%%bash\necho $(tax 1"),
    ("code", "%time gross(2)"),
]


def notebook(cells, output="tax(9) zebra", **layout):
    outputs = [{"output_type": "display_data", "data": {"application/json": {"source": output}}}]
    written = [{"cell_type": kind, "outputs": outputs, "source": text.splitlines(True)} for kind, text in cells]
    return json.dumps({"cells": written, "nbformat": 4}, **layout)


NOTEBOOK = notebook(CELLS, indent=1)
FILES = {
    "money.ts": "export function format(cents: number) {\n  return `${cents}`\n}\n",
    "Price.vue": PRICE,
    "Twin.vue": PRICE,
    "Cart.vue": '<script setup>\nimport Price from "./Price.vue"\n</script>\n'
    '<template>\n<Price :net="1" />\n</template>\n',
    "Tag.svelte": "<script>\n  import { format } from './money'\n</script>\n\n<i>é {format(1)}</i>\n",
    "Page.astro": "---\nimport { format } from './money'\nfunction slug() {}\n---\n<p>{format(2)}</p>\n",
    "rates.py": "def tax(net):\n    return net / 5\n",
    "study.ipynb": NOTEBOOK,
    "bin/rollup": "#!/usr/bin/env python3\nfrom rates import tax\n\n\n# All.\ndef roll_up():\n    return tax(3)\n",
    "bin/ignored": "#!/usr/bin/env python3\nfrom rates import tax\n",
    ".gitignore": "ignored\n",
    "Rakefile": "def tidy_up\nend\n",
    "notes": "def tidy_up\nend\n",
    "bin/tool": b"\x7fELF\0\0tax" * 200_000,
}


def line_of(text):
    return next(number for number, line in enumerate(NOTEBOOK.split("\n"), 1) if text in line)


@pytest.fixture
def daemon(project, start, ollama):
    ollama.models = []
    for path, text in FILES.items():
        project.write(path, text)
    project.commit()
    return start()


def uses(daemon, symbol):
    answer = daemon.command("refs", symbol=symbol)
    assert answer["complete"] and all(each["certain"] for each in answer["references"])
    return [f"{each['path']}:{each['line']}" for each in answer["references"] if each["kind"] != "import"]


def left_behind(daemon):
    return sorted(
        f"{each['path']}:{each['line']}" for each in daemon.command("impact")["users"] if each.get("left_behind")
    )


def test_components(project, daemon):
    agent = daemon.client()
    calls = ["Page.astro:5", "Price.vue:2", "Price.vue:3", "Tag.svelte:5", "Twin.vue:2", "Twin.vue:3"]
    assert sorted(uses(daemon, "format")) == calls
    assert uses(daemon, "Price") == ["Cart.vue:5"] and uses(daemon, "Twin") == []
    assert sorted(uses(daemon, "Price.net")) == ["Cart.vue:5", "Price.vue:14", "Price.vue:2", "Price.vue:3"]
    assert all(name in agent.get_brain("money.ts") for name in ("Price.vue", "Tag.svelte", "Page.astro"))
    outline = section(agent.get_brain("Price.vue"), "Outline")
    assert all(row in outline for row in ("L1-16 component Price", "L10 net: number", "L13-15 function doubled()"))
    source = agent.call("read_symbol", symbols=["Price"]).text
    assert "3\t    {{ format(net) }} format" in source and KEY not in source + outline
    assert "Page.astro" in agent.call("search_code", query="slug").text

    project.write("money.ts", FILES["money.ts"].replace("number", "number, unit: string"))
    assert left_behind(daemon) == calls
    project.git("checkout", ".")
    project.write("Price.vue", PRICE.replace("net", "gross"))
    assert left_behind(daemon) == ["Cart.vue:5"]
    project.write("Price.vue", PRICE.replace("<b ", "<b hidden "))
    assert [each["symbol"] for each in daemon.command("impact")["changed"]] == ["Price.vue::Price"]
    project.write("Price.vue", PRICE.replace("* 2", "* 3"))
    assert "Price.vue::doubled" in [each["symbol"] for each in daemon.command("impact")["changed"]]
    (project.root / "Price.vue").unlink()
    assert "Cart.vue:5" in left_behind(daemon)


def test_notebooks_and_scripts(project, daemon):
    agent = daemon.client()
    calls = ["bin/rollup:7", f"study.ipynb:{line_of('return net')}"]
    assert sorted(uses(daemon, "tax")) == calls
    assert uses(daemon, "gross") == [f"study.ipynb:{line_of('%time')}"]
    assert "bin/rollup" in (brain := agent.get_brain("rates.py")) and "study.ipynb" in brain and "ignored" not in brain
    source = agent.call("read_symbol", symbols=[f"study.ipynb:1-{line_of('%time')}"]).text
    assert f"# %% cell 3\n{line_of('def gross')}\tdef gross(net):\n" in source and '"""With "tax"."""' in source
    assert not any(text in source for text in (KEY, "zebra", "prose"))
    assert "5\t# All.\n6\tdef roll_up():" in agent.call("read_symbol", symbols=["roll_up"]).text
    assert "Rakefile::tidy_up" in agent.call("read_symbol", symbols=["tidy_up"]).text
    assert "bin/rollup" in agent.call("search_code", query="roll_up").text
    assert "study.ipynb" in agent.call("search_code", query="gross").text
    assert "study.ipynb" not in agent.call("search_code", query="zebra").text
    assert agent.call("get_brain", paths="notes").failed and agent.call("get_brain", paths="bin/tool").failed

    project.write("study.ipynb", notebook(CELLS, output=["run", "again"], indent=1))
    assert daemon.command("impact")["changed"] == []
    project.git("checkout", ".")
    project.write("rates.py", FILES["rates.py"].replace("(net)", "(net, rate)"))
    assert left_behind(daemon) == calls
    project.git("checkout", ".")

    project.write("bin/rollup", FILES["bin/rollup"].replace("tax(3)", "tax(4)"))
    assert [each["symbol"] for each in daemon.command("impact")["changed"]] == ["bin/rollup::roll_up"]
    project.write(
        "bin/rollup", "#!/usr/bin/env -S node --no-warnings\nconst { format } = require('../money')\nformat(1)\n"
    )
    assert "bin/rollup:3" in uses(daemon, "format") and uses(daemon, "tax") == calls[1:]
    project.write("bin/rollup", "No longer a script: format(1)\n")
    assert "bin/rollup:3" not in uses(daemon, "format")

    project.write("study.ipynb", NOTEBOOK[:-20])
    assert daemon.command("refs", symbol="tax")["gaps"] == ["files that were skipped may use it (study.ipynb)"]
    assert daemon.command("impact")["files"]
    project.write("study.ipynb", notebook(CELLS))
    assert "def gross(net):" in agent.call("read_symbol", symbols=["gross"]).text


def test_the_hook_names_uses_in_them(project, daemon, monkeypatch):
    monkeypatch.setattr("sidecar.hooks.code_changes.SECONDS", 30)
    assert edit(project, PRICE.replace("net", "gross"), "Price.vue").endswith("Cart.vue:5.")
    assert "Tag.svelte:5" in edit(project, "export {}\n", "money.ts")
    renamed = NOTEBOOK.replace("def gross", "def whole")
    assert edit(project, renamed, "study.ipynb").endswith(f"study.ipynb:{line_of('%time')}.")
    script = FILES["bin/rollup"] + "roll_up()\n"
    project.write("bin/rollup", script)
    assert edit(project, script.replace("def roll_up", "def other"), "bin/rollup").endswith("bin/rollup:8.")


@pytest.mark.parametrize("path", ["Price.vue", "Tag.svelte", "Page.astro"])
def test_any_markup_keeps_its_lines(path):
    odd = [
        "{" * 300,
        "<a {" * 300,
        "{(<a>" * 300,
        "{`${" * 300,
        "<a b='",
        "<",
        "</",
        "<!--",
        "{#each}{:then}{@const =}{/}",
    ]
    for text in [*(FILES[path][:end] for end in range(len(FILES[path]))), *(f"<template>\n{each}\n" for each in odd)]:
        assert code_of(path, text).text.count("\n") == text.removesuffix("\n").count("\n") + 1
        assert read_symbols(path, text)[0].definitions


def test_a_template_in_another_language_is_not_passed_off_as_read():
    assert read_facts("A.vue", '<script>\n</script>\n<template lang="pug">\np {{ a }}\n</template>\n').error_line == 3
