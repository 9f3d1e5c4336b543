from tests.offload.results import error_of


def offered(client):
    return {tool["name"] for tool in client.request("tools/list")["tools"]}


def test_the_tools_that_need_a_model_are_listed_once_there_has_been_one(start, ollama):
    ollama.stop()
    daemon = start(wait=False)
    client = daemon.client(toolsets=["offload"])
    assert offered(client) == {"codebrain_status", "codebrain_init"}
    assert "Ollama" in error_of(client.call("codebrain_generate", prompt="Greet."))

    ollama.start()
    client.call("codebrain_status")
    assert client.next_notification()["method"] == "notifications/tools/list_changed"
    assert "codebrain_generate" in offered(client)

    ollama.stop()
    daemon.stop()
    daemon.start()
    assert "codebrain_generate" in offered(daemon.client(toolsets=["offload"]))
