"""A daemon with an agent that asks for decisions."""


class Requester:
    def __init__(self, daemon, **greeting):
        self.daemon = daemon
        self.agent = daemon.client(toolsets=["knowledge", "tasks"], **(greeting or {"name": "bot"}))

    def add_editor(self, name, flags):
        """Gives the new principal's token."""
        self.daemon.command("principal.add", name=name, role="EDITOR")
        self.daemon.command("grant.set", name=name, space="shared", flags=flags)
        return self.daemon.command("token.create", name=name)

    def propose(self, path="shared/plan.md", content="# Plan\n", message="Add the plan"):
        return self.call("propose_write", path=path, content=content, commit_message=message)["proposal_id"]

    def ask_approval(self, title="Deploy", **fields):
        return self.call("create_task", space="shared", title=title, execution_mode="APPROVAL", **fields)["task_id"]

    def ask_review(self, result="It is done."):
        task_id = self.call("create_task", space="shared", title="Refactor", execution_mode="REVIEW")["task_id"]
        self.finish(task_id, result)
        return task_id

    def finish(self, task_id, result):
        token = self.call("claim_task", task_id=task_id)["claim_token"]
        self.call("complete_task", task_id=task_id, claim_token=token, result=result)

    def status_of(self, item_id):
        if item_id.startswith("t-"):
            return self.daemon.command("task.show", task_id=item_id)["status"]
        return next(
            each["status"] for each in self.call("list_proposals")["proposals"] if each["proposal_id"] == item_id
        )

    def call(self, tool, **arguments):
        result = self.agent.call(tool, **arguments)
        assert not result.failed, result.text
        return result.json
