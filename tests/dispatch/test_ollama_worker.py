import pytest

from sidecar.client.location import pause_marker
from sidecar.dispatch import dispatcher
from sidecar.dispatch.workers import ollama as ollama_worker
from tests.dispatch.driver import DispatchDriver
from tests.support.fake_ollama import SENTENCE
from tests.support.project import wait_until


@pytest.fixture
def writer(driver, monkeypatch):
    monkeypatch.setattr(dispatcher, "LOOK_AGAIN_SECONDS", 0.05)
    monkeypatch.setattr(dispatcher, "FIRST_REST_SECONDS", 0.05)
    monkeypatch.setattr(ollama_worker, "PAUSE_CHECK_SECONDS", 0.05)
    driver.command("agent.add", name="ollama")
    driver.command("agent.resume")
    return driver


def note(driver, path, content):
    driver.command("notes.write", path=path, content=content, commit_message="Add a note")


def test_the_model_gets_the_task_the_brain_and_only_the_notes_that_its_agent_may_read(writer, ollama):
    writer.command("space.add", key="hr", private=True)
    note(writer, "team/money.md", "# Money\n\n`cart.py` counts in cents.\n")
    note(writer, "team/rounding.md", "# Rounding\n\nWe round half up.\n")
    note(writer, "hr/rounding.md", "# Rounding\n\nSalaries in `cart.py` are confidential.\n")
    task = writer.wait(writer.file("Rounding", description="Explain it.", type="research", target_ref="cart.py:4"))

    [call] = ollama.calls
    for text in ("Explain it.", "Prices a basket.", "counts in cents", "round half up"):
        assert text in call.prompt
    assert "confidential" not in call.prompt
    assert task["result"] == SENTENCE
    assert task["result_refs"] == ["repo:cart.py", "team/money.md", "team/rounding.md"]


def test_filing_a_task_is_no_way_to_read_with_the_agents_grants(writer, ollama):
    note(writer, "team/rounding.md", "# Rounding\n\nWe round half up.\n")
    note(writer, "shared/rounding.md", "# Rounding\n\nAsk the team.\n")
    writer.command("principal.add", name="guest", role="AGENT")
    writer.command("grant.set", name="guest", space="shared", flags=["create_tasks"])
    guest = writer.daemon.client(token=writer.command("token.create", name="guest")["token"])

    def file(**target):
        return guest.call("create_task", space="shared", title="Rounding", type="content", **target).json["task_id"]

    assert writer.wait(file())["result_refs"] == ["shared/rounding.md"]
    targets = ("cart.py", "team/rounding.md", "nowhere/rounding.md")
    assert len({writer.wait(file(target_ref=target), "FAILED")["reason"] for target in targets}) == 1
    assert not any("half up" in call.prompt or "basket" in call.prompt for call in ollama.calls)


def test_a_private_note_goes_only_into_a_task_of_its_own_space(writer):
    writer.command("space.add", key="hr", private=True)
    writer.command("grant.set", name="ollama", space="hr", flags=["all"])
    note(writer, "hr/rounding.md", "# Rounding\n\nSalaries are rounded down.\n")

    for space, sources in (("shared", []), ("hr", ["hr/rounding.md"])):
        assert writer.wait(writer.file("Rounding", type="research", space=space))["result_refs"] == sources


def test_it_uses_only_what_every_reader_of_the_task_may_read(writer):
    for space in ("team", "projects"):
        note(writer, f"{space}/rounding.md", "# Rounding\n\nWe round half up.\n")
    writer.command("principal.add", name="guest", role="READER")
    writer.command("grant.set", name="guest", space="team", flags=["read"])

    everything = ["projects/rounding.md", "repo:cart.py", "team/rounding.md"]
    for space, target, sources in (("team", None, ["team/rounding.md"]), ("projects", "cart.py", everything)):
        task = writer.wait(writer.file("Rounding", type="research", space=space, target_ref=target))
        assert sorted(task["result_refs"]) == sources


def test_a_target_is_never_dropped_in_silence(writer, ollama):
    def file(space, target):
        return writer.file("Zebra plan", type="research", space=space, target_ref=target)

    writer.command("space.add", key="hr", private=True)
    writer.command("grant.set", name="ollama", space="hr", flags=["all"])
    for space in ("projects", "hr"):
        note(writer, f"{space}/plan.md", "# Stripes\n")
    writer.command("principal.add", name="guest", role="READER")
    writer.command("grant.set", name="guest", space="team", flags=["read"])

    withheld = ("projects/plan.md", "projects/missing.md", "hr/plan.md", "cart.py", "repo:missing.py:3")
    [reason] = {writer.wait(file("team", target), "FAILED")["reason"] for target in withheld}
    assert "not every reader of this task may read it" in reason
    assert (writer.statuses(), ollama.calls) == (["FAILED"] * len(withheld), [])

    for target in ("projects/missing.md", "docs/new.md", "missing.py", "https://example.com/plan"):
        assert "The target was not shown" in writer.wait(file("projects", target))["result"]
    task = writer.wait(file("projects", "projects/plan.md"))
    assert (task["result"], task["result_refs"]) == (SENTENCE, ["projects/plan.md"])


def test_it_takes_only_tasks_that_ask_for_text(writer):
    others = [writer.file(), writer.file(type="bug"), writer.file(type="content", action_class="CODE_CHANGE")]

    writer.pass_over(*others, type="content")


def test_nothing_is_cut_in_silence(writer, ollama):
    note(writer, "team/long.md", "# Rounding\n\n" + "Rounding is hard. " * 3000)
    assert "Not shown to the model" in writer.wait(writer.file("Rounding", type="research"))["result"]
    assert "is hard" not in ollama.calls[0].prompt

    too_long = writer.file(type="research", description="word " * 12_000)
    assert "the model's window is" in writer.wait(too_long, "FAILED")["reason"]
    assert writer.statuses(too_long) == ["FAILED"]

    ollama.fail_next("length")
    cut_off = writer.file(type="research")
    writer.wait(cut_off)
    assert writer.statuses(cut_off) == ["FAILED", "SUCCEEDED"]


def test_an_outage_burns_no_attempt(writer, ollama):
    writer.configure(attempts=1, breaker_failures=1)
    ollama.hold()
    task_id = writer.file(type="research")
    wait_until(lambda: ollama.calls)
    ollama.stop()
    wait_until(lambda: writer.statuses() == ["DEFERRED"])
    assert writer.command("agent.show", agent_name="ollama")["state"] == "unavailable"

    ollama.release()
    ollama.fail_next("503")
    ollama.start()
    writer.wait(task_id)
    assert [(job["status"], job["attempt"]) for job in writer.jobs()] == [("DEFERRED", 1)] * 2 + [("SUCCEEDED", 1)]


def test_a_waiting_caller_and_a_model_pause_both_win(writer, ollama):
    ollama.hold()
    task_id = writer.file(type="research")
    wait_until(lambda: ollama.calls)
    client = writer.daemon.client()
    asking = client.send("tools/call", {"name": "codebrain_generate", "arguments": {"prompt": "Me first."}})
    wait_until(lambda: ollama.calls[0].cancelled and "Me first." in ollama.calls[-1].prompt)

    pause_marker().parent.mkdir(parents=True, exist_ok=True)
    pause_marker().touch()
    writer.command("reload")
    ollama.release()
    assert not client.result_of(asking).failed
    wait_until(lambda: writer.statuses() == ["DEFERRED"])
    assert "sidecar model resume" in writer.why(task_id, "ollama")

    pause_marker().unlink()
    writer.command("reload")
    writer.wait(task_id)


def test_it_finishes_a_task_on_the_real_ollama(live_ollama, monkeypatch, start, tmp_path):
    monkeypatch.setenv("SIDECAR_OLLAMA_URL", live_ollama.url)
    monkeypatch.setenv("SIDECAR_MODEL", live_ollama.model)
    monkeypatch.setenv("SIDECAR_OLLAMA_THREADS", "1")
    monkeypatch.setenv("SIDECAR_OLLAMA_WINDOW", "2048")
    driver = DispatchDriver(start(set_up=False), tmp_path)
    driver.configure(attempts=5, breaker_failures=9)  # So small a model sometimes rambles until it is cut off.
    driver.command("agent.add", name="ollama")
    driver.command("agent.resume")
    task_id = driver.file("What is the capital of France? Answer in one word.", type="research", risk_level="HIGH")

    wait_until(lambda: driver.task(task_id)["status"] in ("AWAITING_REVIEW", "FAILED"), 600)
    task = driver.task(task_id)
    assert (task["status"], task["worked_by"]) == ("AWAITING_REVIEW", "ollama")
    assert task["result"].strip()


def test_rework_shows_the_model_its_last_answer_and_the_review(writer, ollama):
    task_id = writer.file("Rounding", type="research", execution_mode="REVIEW")
    writer.wait(task_id, "AWAITING_REVIEW")
    writer.command("task.review", task_id=task_id, decision="reject", rework=True, note="Mention the tax.")
    writer.wait(task_id, "AWAITING_REVIEW")
    first, second = ollama.calls
    assert SENTENCE not in first.prompt and f"> {SENTENCE}" in second.prompt and "Mention the tax." in second.prompt
