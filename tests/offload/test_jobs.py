import re

from tests.offload.results import error_of, job_of, kept_text
from tests.support.project import wait_until

GENERATE = {"name": "codebrain_generate", "arguments": {"prompt": "Write"}}


def finished(client, job):
    return wait_until(lambda: "Still working" not in (got := client.call("codebrain_result", job_id=job)).text and got)


def test_long_work_goes_on_without_its_connection_or_its_waiter_and_for_its_starter_alone(daemon, ollama, says):
    daemon.configure("[offload]\nanswer_seconds = 0.1")
    says("At last.")
    ollama.hold()
    first, second = daemon.client(), daemon.client()
    job = job_of(first.call("codebrain_generate", prompt="Write"))
    first.close()
    waiting = second.send("tools/call", {"name": "codebrain_result", "arguments": {"job_id": job}})
    second.notify("notifications/cancelled", {"requestId": waiting})
    stranger = daemon.client(name="stranger")
    for cancel in (False, True):
        assert "no job" in error_of(stranger.call("codebrain_result", job_id=job, cancel=cancel))
    assert job_of(second.call("codebrain_result", job_id=job)) == job
    ollama.release()

    assert finished(second, job).text == finished(second, job).text == "At last."
    assert [call.cancelled for call in ollama.calls] == [False]
    assert "restarted" in error_of(second.call("codebrain_result", job_id="0123"))


def test_cancelling_the_first_call_stops_the_model(client, ollama):
    ollama.hold()
    number = client.send("tools/call", GENERATE)
    wait_until(lambda: ollama.calls)
    client.notify("notifications/cancelled", {"requestId": number})
    wait_until(lambda: ollama.calls[0].cancelled)


def test_a_stopped_batch_keeps_its_finished_items_and_frees_its_place(daemon, client, ollama):
    daemon.configure("[offload]\nanswer_seconds = 0.05\nrunning_jobs = 1")
    ollama.delay = 0.02
    job = job_of(client.call("codebrain_batch_generate", prompts=["a"] * 200))
    assert "offload.running_jobs" in error_of(client.call("codebrain_generate", prompt="Write"))
    wait_until(lambda: len(ollama.calls) > 1)

    text = kept_text(client, client.call("codebrain_result", job_id=job, cancel=True))
    assert text.startswith("--- [0] ---\nIt does")
    assert text.endswith("--- [199] ---\n[codebrain error] Not done, since the job was stopped.")
    assert not client.call("codebrain_generate", prompt="Write").failed


def test_a_token_holder_leaves_places_for_everyone_else(daemon, client, ollama):
    daemon.configure("[offload]\nanswer_seconds = 0.01\nrunning_jobs = 4")
    ollama.hold()
    for name, share in (("greedy", 2), ("second", 1), ("third", 0)):
        daemon.command("principal.add", name=name, role="AGENT")
        daemon.command("principal.change", name=name, can_use_model=True)
        holder = daemon.client(token=daemon.command("token.create", name=name)["token"])
        for _ in range(share):
            job_of(holder.call("codebrain_generate", prompt="Write"))
        refusal = error_of(holder.call("codebrain_generate", prompt="Write"))
        assert ("your share" if share else "kept for local callers") in refusal
    assert job_of(client.call("codebrain_generate", prompt="Write"))


def test_progress_only_rises(client, ollama):
    ollama.delay = 0.02
    call = {"name": "codebrain_batch_generate", "arguments": {"prompts": ["a"] * 3}, "_meta": {"progressToken": 1}}
    client.request("tools/call", call)
    values = [each["params"]["progress"] for each in client.notifications]
    assert len(values) >= 3
    assert values == sorted(set(values))
    assert "2 of 3 prompts done" in client.notifications[-1]["params"]["message"]


def test_a_long_result_comes_whole_in_pages_and_old_results_go(daemon, client, says):
    daemon.configure("[ollama]\nwindow = 32768\n[offload]\nkeep_bytes = 70000")
    text = "茶" * 10_000 + "\n" + ("é" * 500 + "\n") * 30
    says(text)
    result = client.call("codebrain_generate", prompt="Write")
    job, pages = job_of(result), []
    while more := re.search(r"\n\[Call .*\]\njob_id: \w+\nnext_cursor: (\d+)\n\Z", result.text):
        assert len(result.text.encode()) <= 25_000
        pages.append(result.text[: more.start()])
        result = client.call("codebrain_result", job_id=job, cursor=more[1])
    assert "".join([*pages, result.text]) == text
    assert "past the end" in error_of(client.call("codebrain_result", job_id=job, cursor="999999"))

    daemon.configure("[ollama]\nwindow = 32768\n[offload]\nkeep_bytes = 70000\nkeep_seconds = 0.05")
    newer = job_of(client.call("codebrain_generate", prompt="Write"))
    assert "expired" in error_of(client.call("codebrain_result", job_id=job))
    wait_until(lambda: client.call("codebrain_result", job_id=newer).failed)
