from tests.offload.results import error_of


def write_sources(project):
    for number, path in enumerate(["a.py", "src/b.py", "src/c.js", "src/old/d.py"]):
        project.write(path, f"value_{number} = {number}\n")


def test_scans_can_be_narrowed_and_say_when_nothing_is_set_up(project, start):
    write_sources(project)
    client = start(set_up=False).client()
    text = client.call("codebrain_scan_repo", root="src", extensions=["PY", ".foo"], exclude_dirs=["old"]).text
    assert text.startswith("Scanned 1 files: 1 generated, 0 skipped, 0 failed.\n`.foo` is not a source extension")
    assert "`sidecar up`" in text

    assert client.call("codebrain_scan_file", path="src/b.py").text.startswith("skipped")
    assert client.call("codebrain_scan_file", path="src/b.py", force=True).text.startswith("generated: src/b.py")
    text = client.call("codebrain_scan_repo", root=str(project.root)).text
    assert text.startswith("Scanned 4 files: 3 generated, 1 skipped, 0 failed.")
    assert project.brains() == []
    for tool, arguments, reason in [
        ("scan_repo", {"root": ".."}, "outside"),
        ("scan_repo", {"root": "a.py"}, "is a file"),
        ("scan_file", {"path": "src"}, "is a folder"),
        ("scan_file", {"path": "gone.py"}, "does not exist"),
        ("init", {"root": ".."}, "outside"),
    ]:
        assert reason in error_of(client.call(f"codebrain_{tool}", **arguments))


def test_a_slow_scan_answers_with_what_is_queued_and_the_background_finishes_it(project, start, ollama):
    write_sources(project)
    ollama.hold()
    daemon = start()
    daemon.configure("[offload]\nanswer_seconds = 0.1")
    text = daemon.client().call("codebrain_scan_repo", root=".").text
    assert text.startswith("Scanned 4 files: 0 generated, 0 skipped, 0 failed.\nStill queued: 4 files")
    ollama.release()
    daemon.settle()
    assert daemon.status()["prose"]["fresh"] == 4


def test_init_keeps_an_existing_context_unless_forced(project, client):
    project.write(".brain/context.md", "Mine.")
    assert client.call("codebrain_init", root=".").text.startswith("Kept")
    assert project.read(".brain/context.md") == "Mine."
    client.call("codebrain_init", root=".", force=True)
    assert "## Notes for Claude" in project.read(".brain/context.md")


def test_status_shows_the_models_and_without_ollama_the_fix_but_not_to_a_guest(project, daemon, client, ollama):
    daemon.command("principal.add", name="guest", role="AGENT")
    daemon.command("principal.change", name="guest", can_use_code=True, can_use_model=True)
    guest = daemon.client(token=daemon.command("token.create", name="guest")["token"])
    ollama.models.append("other:7b")
    ollama.gpu_share = 0.95
    client.call("codebrain_generate", prompt="Write")
    text = client.call("codebrain_status").text
    assert text.startswith("Model: qwen2.5-coder:14b")
    assert "GPU share: 95%\nInstalled: other:7b, qwen2.5-coder:14b\nQueue: " in text
    assert guest.call("codebrain_status").text == f"{text.splitlines()[0]}\nQueue: 0 calls running, 0 waiting"

    ollama.stop()
    project.write("a.py", "value_1 = 100\n")
    assert "ollama serve" in error_of(client.call("codebrain_status"))
    assert "ollama serve" in error_of(client.call("codebrain_scan_file", path="a.py"))
    calls = {"status": {}, "scan_file": {"path": "a.py"}, "batch_generate": {"prompts": ["Write"]}}
    for tool, arguments in calls.items():
        said = error_of(guest.call(f"codebrain_{tool}", **arguments))
        assert "whoever runs" in said and ollama.url not in said
