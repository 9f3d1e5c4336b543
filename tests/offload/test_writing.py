import json
import re

from tests.offload.results import error_of, kept_text


def test_the_toolset_has_eleven_tools_within_its_share_of_the_listing(daemon):
    tools = daemon.client(toolsets=["offload"]).request("tools/list")["tools"]
    assert len(tools) == 11
    assert len(json.dumps(tools, separators=(",", ":"))) <= 6500


def test_the_context_precedes_the_system_prompt_and_files_precede_the_prompt(project, client, ollama, says):
    project.write(".brain/context.md", "We sell tea.")
    project.write("notes.txt", "caf\xe9\r\nau lait\r\n".encode("utf-16"))
    says("Done.")
    assert client.call("codebrain_generate", prompt="Sum up", system="Be kind.", files=["notes.txt"]).text == "Done."
    client.call("codebrain_generate", prompt="Sum up", system="Be kind.", use_brain=False)
    client.call("codebrain_explain", files="notes.txt", question="Why milk?")

    first, second, third = ollama.calls
    assert (first.system, second.system) == ("We sell tea.\n\nBe kind.", "Be kind.")
    assert first.prompt == '<file path="notes.txt">\ncaf\xe9\nau lait\n</file>\n\nSum up'
    assert third.prompt.endswith("au lait\n</file>\n\nWhy milk?")


def test_bad_input_is_refused_before_the_model_is_called(project, client, ollama):
    project.write(".env", "KEY=1")
    project.write("long.txt", "many words " * 20_000)
    for tool, arguments, reason in [
        ("generate", {"prompt": " "}, "empty"),
        ("generate", {"prompt": "a", "files": [".env"]}, "dotfile"),
        ("generate", {"prompt": "a", "files": ["long.txt"]}, r"about \d+ tokens.*8192"),
        ("explain", {"code": "many words " * 20_000}, r"about \d+ tokens.*8192"),
        ("explain", {}, "`code` or `files`"),
        ("polish", {"instructions": "a"}, "`text` or `files`"),
        ("batch_generate", {"prompts": ["a"] * 201}, "limits.batch_prompts"),
        ("generate_verified", {"prompt": "a", "must_match": "("}, "must_match"),
        ("generate_verified", {"prompt": "a", "json_schema": {"$ref": f"{ollama.url}/schema"}}, "never fetched"),
    ]:
        assert re.search(reason, error_of(client.call(f"codebrain_{tool}", **arguments)))
    assert ollama.calls == []
    assert "/schema" not in ollama.requests


def test_a_cut_answer_is_a_failure_and_is_never_saved(project, client, ollama):
    ollama.fail_next("length")
    result = client.call("codebrain_generate", prompt="Write", save_to="out.txt")
    assert "cut off" in error_of(result)
    assert kept_text(client, result).startswith("[codebrain warning] This text is cut off.")
    assert not (project.root / "out.txt").exists()


def test_a_failure_in_a_batch_stays_at_its_index(client, ollama):
    ollama.answer = lambda call: call.prompt.upper()
    ollama.fail_next("500")
    text = client.call("codebrain_batch_generate", prompts=["a", "b", ""]).text
    assert re.fullmatch(r"--- \[0\] ---\n\[codebrain error\] .*\n\n--- \[1\] ---\nB\n\n--- \[2\] ---\n.*empty.*", text)

    ollama.stop()
    assert "ollama serve" in error_of(client.call("codebrain_batch_generate", prompts=["a", "b"]))


def test_polish_retries_an_unchanged_text_and_at_last_warns(client, ollama, says):
    says("one  two\n", "One, two.")
    assert client.call("codebrain_polish", text="one two", instructions="Punctuate").text == "One, two."
    assert "unchanged" in ollama.calls[1].prompt

    says("one two")
    assert client.call("codebrain_polish", text="one two", instructions="a").text.startswith("[codebrain warning]")


def test_polish_takes_a_blank_text_for_none_and_compares_with_the_files(project, client, says):
    project.write("a.txt", "one two")
    says("one two")
    assert "unchanged" in client.call("codebrain_polish", text=" ", files=["a.txt"], instructions="a").text


def test_each_retry_of_the_verifier_names_the_fault(client, ollama, says):
    says("short", "long enough but wrong", "long enough and right")
    result = client.call("codebrain_generate_verified", prompt="Write", min_words=3, must_match="right$")
    assert result.text == "long enough and right"
    assert "it has 1 word" in ollama.calls[1].prompt
    assert "does not match" in ollama.calls[2].prompt

    says('{"n": "one"}')
    schema = {"properties": {"n": {"type": "integer"}}}
    result = client.call("codebrain_generate_verified", prompt="Write", json_schema=schema, max_retries=1)
    assert re.fullmatch(r"\[codebrain warning\] After 2 attempts .*\$\.n.*\n\n\{\"n\": \"one\"\}", result.text)
    assert [call.body.get("format") for call in ollama.calls] == [None, schema]


def test_the_judge_picks_among_candidates_sampled_with_different_seeds(client, ollama, says):
    says("red", " green\n", '{"index": 1}')
    assert client.call("codebrain_consensus_generate", prompt="Colour", n=0).text == " green\n"

    says("blue", "red hot", "red", "red wine", "green", '{"index": 7}')
    assert client.call("codebrain_consensus_generate", prompt="Colour", n=99).text == "red"
    assert len({call.body["options"]["seed"] for call in ollama.calls[:5]}) == 5

    says("same")
    assert client.call("codebrain_consensus_generate", prompt="Colour").text == "same"
    assert len(ollama.calls) == 3
