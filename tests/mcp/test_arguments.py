"""What a new agent sends in its first calls, through a real daemon."""


def test_a_first_call_is_read_as_it_was_meant_or_refused_with_the_way_to_go(project, start):
    project.write("cart.py", "def total():\n    return 1\n")
    daemon = start()
    daemon.command("space.add", key="hr", private=True)
    client = daemon.client()

    def answer(tool, **arguments):
        result = client.call(tool, **arguments)
        assert not result.failed, result.text
        return result

    def refusal(tool, **arguments):
        return client.call(tool, **arguments).json["message"]

    for paths in ({"paths": '["cart.py"]'}, {"paths": "['cart.py']"}, {"path": "cart.py"}, {"filePath": ["cart.py"]}):
        assert "def total()" in answer("get_brain", **paths).text
    assert "return 1" in answer("read_symbol", name="total").text
    assert "cart.py::total" in answer("find_references", symbols=["total"], cursor=0).text
    assert "cart.py" in answer("search_code", q="total", limit="", path=None).text
    assert "no argument `path`" in refusal("get_brain", paths="cart.py", path="other.py")
    assert "did you mean `read_symbol`?" in refusal("read_symbols")

    fields = {
        "tags": '["ui","slow"]',
        "priority": "High",
        "action_class": "internal read",
        "dependencies": "",
        "type": "",
    }
    task = answer("create_task", title="Round it", **fields).json
    assert (task["space"], task["tags"], task["priority"]) == ("shared", ["ui", "slow"], "P2")
    assert (task["action_class"], task["dependencies"]) == ("INTERNAL_READ", [])
    later = answer("create_task", title="Then", tags="ui, very-slow", dependencies=f"{task['task_id']} ").json
    assert (later["tags"], later["dependencies"]) == (["ui", "very-slow"], [task["task_id"]])
    assert answer("update_task", id=task["task_id"], priority=1).json["priority"] == "P1"
    token = answer("claim_task", taskId=task["task_id"]).json["claim_token"]
    assert len(answer("list_tasks", status="in progress").json["tasks"]) == 1
    assert "use claim_task and complete_task" in refusal("update_task", task_id=task["task_id"], status="done")
    assert answer("complete_task", space="shared", id=task["task_id"], token=token, summary="Ok").json["result"] == "Ok"
    assert answer("claim_resource", paths='["cart.py"]').json["resource_key"] == "repo:cart.py"

    assert answer("write_document", path="shared/tax", text="Rates\n").json["path"] == "shared/tax.md"
    answer("append_document", space="shared", path="shared/tax.md", content="More", message="Say more")
    answer("edit_document", path="shared/tax.md", old_string="More", new_string="", commit_message=" ")
    messages = [each["message"] for each in answer("document_history", path="shared/tax").json["commits"]]
    assert messages == ["Edit shared/tax.md", "Say more", "Write shared/tax.md"]

    # What was meant for a private space never lands in an open one.
    assert client.call("write_document", space="hr", path="pay.md", content="x").json["error"] == "forbidden"
    assert "starts with its space" in refusal("write_document", space="shared", path="hr/pay.md", content="x")
    assert "name a note like" in refusal("write_document", path="hr", content="x")
    assert [each["path"] for each in answer("list_documents").json["documents"]] == ["shared/tax.md"]
