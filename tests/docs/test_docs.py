"""The manual names only what exists. Each test lists its faults with their pages."""

import re
from urllib.parse import urlsplit

import pytest
import typer

from sidecar.client.mcp_command import proxy_parser
from sidecar.config.settings import Settings, all_settings
from sidecar.config.sources import read_file, variables_for
from tests.docs.manual import ROOT, read_manual
from tests.docs.references import PAGES
from tests.support.command_line import app

OPTION = re.compile(r"(?<![\w-])--[a-z][\w-]*")
# Spelt like a setting or a command, but keys of `status --json`, a method, and a command of codegraph's.
LOOK_ALIKES = {"backup.latest", "backup.kept", "access.allows", "init --yes"}


@pytest.fixture(scope="module")
def manual():
    return read_manual()


@pytest.fixture(scope="module")
def source():
    """With the strings that run over several lines joined."""
    return re.sub(r'"\n *f?"', "", text_of("sidecar", "*.py"))


@pytest.fixture(scope="module")
def commands():
    return typer.main.get_command(app)


def text_of(folder, pattern):
    return "".join(path.read_text(encoding="utf-8") for path in (ROOT / folder).rglob(pattern))


def unknown(manual, named_in, exists):
    """The pages and names for which `exists` fails."""
    named = {(page.path.name, name) for page in manual for name in named_in(page)}
    assert named
    return sorted((page, name) for page, name in named if not exists(name))


def found(pattern, texts):
    return [name for text in texts for name in re.findall(pattern, text) if name not in LOOK_ALIKES]


def options_of(command):
    """With those of every command below it. The proxy and the hook parse their own."""
    own = {"mcp": OPTION.findall(proxy_parser().format_usage()), "hook": ["--editor", "--root"]}.get(command.name, [])
    declared = [name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)]
    below = [name for each in getattr(command, "commands", {}).values() for name in options_of(each)]
    return {"--help", *own, *declared, *below}


def is_valid_line(line, commands):
    command, words = commands, line.partition(" -- ")[0].split()[1:]
    while hasattr(command, "commands") and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        command = command.commands.get(words.pop(0))
    return command is not None and set(OPTION.findall(" ".join(words))) <= options_of(command)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_what_is_generated_is_current(path):
    assert path.read_text(encoding="utf-8") == PAGES[path](), "run `make docs`"


def test_links_lead_to_a_file_and_a_heading_that_exist(manual):
    anchors = {page.path: page.anchors for page in manual}

    def targets(page):
        links = [urlsplit(link) for link in page.links if not urlsplit(link).scheme]
        return [((page.path.parent / each.path).resolve() if each.path else page.path, each.fragment) for each in links]

    def exists(target):
        path, anchor = target
        return anchor in anchors.get(path, ()) if anchor else path.exists()

    assert unknown(manual, targets, exists) == []


def test_the_readme_leads_to_every_page(manual):
    readme, *pages = manual

    assert {page.path for page in pages} - {ROOT / link for link in readme.links} == set()


def test_each_command_exists_and_takes_its_options(manual, commands):
    groups = "|".join(name for name, each in commands.commands.items() if hasattr(each, "commands"))
    with_options = "|".join(commands.commands)

    def lines(page):
        whole = found(r"^(?:\w+=\S* |docker .* )?(sidecar .*)", page.command_lines)
        short = found(rf"^((?:{groups}) [a-z].*|(?:{with_options}) --.*)", page.spans)
        return [*whole, *(f"sidecar {line}" for line in short)]

    assert unknown(manual, lines, lambda line: is_valid_line(line, commands)) == []


@pytest.mark.parametrize("line", ["sidecar upp", "sidecar tasks bored", "sidecar up --force", "sidecar mcp --name x"])
def test_a_wrong_command_or_option_would_be_noticed(line, commands):
    assert not is_valid_line(line, commands)


def test_an_option_that_stands_alone_belongs_to_some_command_or_the_benchmarks(manual, commands):
    known = options_of(commands) | set(OPTION.findall(text_of("bench", "__main__.py")))

    assert unknown(manual, lambda page: found(rf"^{OPTION.pattern}", page.spans), known.__contains__) == []


def test_each_setting_exists(manual, source):
    keys = dict(all_settings())
    pattern = rf"^((?:{'|'.join(Settings.model_fields)})\.\w+)(?: = .*)?$"

    def exists(name):
        is_file_or_audit_action = f'"{name}"' in source
        return name in keys or is_file_or_audit_action

    assert unknown(manual, lambda page: found(pattern, page.spans), exists) == []


def test_each_example_of_a_settings_file_can_be_read(manual, tmp_path):
    examples = [text for page in manual for language, text in page.blocks if language == "toml"]

    assert examples
    for text in (text for text in examples if not text.startswith("[project")):
        (tmp_path / "config.toml").write_text(text, encoding="utf-8")
        assert read_file(tmp_path / "config.toml", trusted=True).values


def test_each_variable_is_a_setting_or_is_read_by_name(manual, source):
    variables = {name for key, _ in all_settings() for name in variables_for(key)}

    def named(page):
        return found(r"\b(?:SIDECAR|CODEBRAIN|BRAINY)_[A-Z_]+", page.command_lines)

    assert unknown(manual, named, lambda name: name in variables or f'"{name}"' in source) == []


def test_each_make_target_and_path_of_this_repository_exists(manual):
    targets = re.search(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(encoding="utf-8"), re.MULTILINE)[1].split()
    path = r"^(?:sidecar|tests|bench|hooks|prompts|docs|\.ci)/[a-z_/.-]*$"

    assert unknown(manual, lambda page: found(r"^make ([\w-]+)", page.command_lines), targets.__contains__) == []
    assert unknown(manual, lambda page: found(path, page.spans), lambda name: (ROOT / name).exists()) == []


def test_each_invariant_names_a_test_that_exists(manual):
    tests = set(re.findall(r"def (test_\w+)", text_of("tests", "test_*.py")))

    assert unknown(manual, lambda page: found(r"^test_\w+$", page.spans), tests.__contains__) == []


def test_troubleshooting_quotes_messages_as_they_are_worded(source):
    quotations = re.findall("“(.*?)”", (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8"))
    patterns = [r"\{[^\n]*?\}".join(map(re.escape, words.split("…"))) for words in quotations]

    assert patterns
    assert [words for words, pattern in zip(quotations, patterns, strict=True) if not re.search(pattern, source)] == []
