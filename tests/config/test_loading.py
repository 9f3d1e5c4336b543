import re
import tomllib
from pathlib import Path

import pytest

from sidecar.brains.set_up import set_up
from sidecar.config.load import load_settings, settings_files
from sidecar.config.settings import Settings
from sidecar.errors import BadSetting


@pytest.fixture
def location(project):
    project.location.make_state_folder()
    return project.location


def model(location, environment, **options):
    return vars(load_settings(location, environment, **options).described()["ollama.model"])


def test_each_source_outranks_the_one_before(location):
    assert model(location, {}) == {"value": None, "origin": "default"}
    for path in settings_files(location):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'ollama.model = "{path.parent.name}"')
        assert model(location, {}) == {"value": path.parent.name, "origin": str(path)}
    assert model(location, {"CODEBRAIN_MODEL": "a"})["value"] == "a"
    assert model(location, {"CODEBRAIN_MODEL": "a", "SIDECAR_MODEL": "b"}) == {"value": "b", "origin": "SIDECAR_MODEL"}


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::]:9", "http://[::1]:9"),
        ("gpu.example", "http://gpu.example:11434"),
        ("https://gpu.example/ollama/", "https://gpu.example/ollama"),
    ],
)
def test_ollama_host_is_read_in_all_its_forms(location, given, url):
    assert load_settings(location, {"OLLAMA_HOST": given}).settings.ollama.url == url


def test_credentials_in_a_url_are_used_but_not_shown(location):
    loaded = load_settings(location, {"SIDECAR_OLLAMA_URL": "https://me:pw@gpu.example"})

    assert loaded.settings.ollama.url == "https://me:pw@gpu.example"
    assert loaded.described()["ollama.url"].value == "https://gpu.example"


def test_a_variable_is_remembered_until_a_file_says_otherwise_or_it_is_emptied(location, project):
    model(location, {"SIDECAR_MODEL": "mine"}, remember=True)
    assert model(location, {}) == {"value": "mine", "origin": "SIDECAR_MODEL, remembered"}
    assert model(location, {"SIDECAR_MODEL": ""})["value"] is None

    project.write("sidecar.toml", 'ollama.model = "newer"')
    assert model(location, {})["value"] == "newer"


def test_a_repository_cannot_send_code_elsewhere(location, project):
    project.write("sidecar.toml", '[ollama]\nurl = "http://elsewhere.example"\n[brains]\nplacement = "none"\n')

    loaded = load_settings(location, {})

    assert loaded.settings.ollama.url == Settings().ollama.url
    assert loaded.settings.brains.placement == "none"
    assert "`ollama.url` is ignored" in loaded.warnings[0]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[brains]\nexcludes = []", "`brains.excludes` is not a setting; did you mean `brains.exclude`?"),
        ("placement = 'none'", "did you mean `brains.placement`?"),
        ("[brain]\nplacement = 'none'", "did you mean `brains.placement`?"),
        ("brains.placement = 'besides'", "`brains.placement` is wrong: it should be 'beside', 'mirror' or 'none'"),
        ("brains.exclude = 'docs/'", "`brains.exclude` is wrong: it should be a list"),
        ("\n[brains", "is not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(location, project, text, complaint):
    path = project.write("sidecar.toml", text)

    with pytest.raises(BadSetting, match=f"^{re.escape(str(path))}.*{re.escape(complaint)}"):
        load_settings(location, {})


def test_wrong_and_misspelt_variables_are_named(location):
    with pytest.raises(BadSetting, match=r"^CODEBRAIN_TIMEOUT: `ollama\.timeout` is wrong"):
        load_settings(location, {"CODEBRAIN_TIMEOUT": "soon"})
    assert "did you mean SIDECAR_OLLAMA_URL?" in load_settings(location, {"SIDECAR_OLAMA_URL": "x"}).warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_saved_on_windows_reads_the_same(location, project, encoding):
    project.write("sidecar.toml", '[brains]\r\nexclude = ["Entwürfe/"]\r\n'.encode(encoding))

    assert load_settings(location, {}).settings.brains.exclude == ("Entwürfe/",)


def test_the_drafted_file_sets_nothing_and_is_valid_with_every_line_in_use(location, project):
    set_up(location, Settings())
    drafted = project.read("sidecar.toml")
    assert tomllib.loads(drafted) == {}

    project.write("sidecar.toml", re.sub(r"(?m)^# (?=\w+\.\w+ = )", "", drafted))

    assert {"brains.placement", "brains.extensions", "ollama.model"} <= load_settings(location, {}).origins.keys()


def test_the_projects_own_settings_are_valid(location, project):
    project.write("sidecar.toml", (Path(__file__).parents[2] / "sidecar.toml").read_bytes())

    assert load_settings(location, {}).warnings == ()


def test_a_running_daemon_keeps_the_last_good_settings_while_the_file_is_broken(project, start):
    project.write("sidecar.toml", 'brains.placement = "beside"')
    daemon = start()

    project.write("sidecar.toml", "brains.placement = ")
    project.write("cart.py", "def total():\n    pass\n")
    daemon.configure("")

    assert project.brains() == ["cart.py.brain"]
    assert "last good settings" in daemon.status()["problems"][0]
