"""A working day in the demo's bookshop, for the screenshot and for tests that look at every page."""

import sys

from sidecar.daemon.demo import play_history
from tests.support.project import wait_until
from tests.support.web import new_token

RELEASES = """\
# Releasing

A release goes out on Tuesdays, once the checkout tests pass. See [why money is in cents](../projects/money.md), and
[[postage]].

## Before

- [x] Tag the commit
- [ ] Check that `shop/checkout.py` declines an expired card

## Who to tell

| when | who |
|---|---|
| prices change | the shop floor |
| postage changes | customer service |

## Rolling back

```sh
./deploy --previous
```

> Never roll back between noon and two.
"""


def fill(daemon):
    """Gives the ids that pages are named by."""
    play_history(daemon.project.location)
    claude, codex = daemon.client(name="claude-code"), daemon.client(name="codex")
    new_token(daemon, "maria", "EDITOR", spaces=("shared", "projects"))
    _call(claude, "write_document", path="team/releasing.md", content=RELEASES, commit_message="Describe a release")
    _call(codex, "append_document", path="team/releasing.md", text="\nAsk Maria.\n", commit_message="Say who to ask")
    postage = (
        "# Postage\n\n`shop/pricing.py::postage` ships an order free from 40.00 upward, counted after the coupon.\n"
    )
    message = "Free postage now starts at 40.00"
    proposal = _call(codex, "propose_write", path="systems/postage.md", content=postage, commit_message=message)
    _call(claude, "claim_resource", space="projects", resource_key="repo:shop/cart.py", note="Rounding each line")
    return {"proposal": proposal["proposal_id"], **_tasks(claude, codex), "job": _job(daemon)}


def _tasks(claude, codex):
    def task(title, **fields):
        return _call(claude, "create_task", space="projects", title=title, **fields)["task_id"]

    def finish(task_id, result):
        token = _call(codex, "claim_task", task_id=task_id)["claim_token"]
        _call(codex, "complete_task", task_id=task_id, claim_token=token, result=result)

    cents = task("Store every price in whole cents", type="chore")
    finish(cents, "Done.")
    description = "Round **each line**, not the sum, so that the receipt adds up.\n\n- `Cart.total`\n- the basket"
    rounding = task(
        "Round each line of the cart", type="bug", priority="P2", description=description, dependencies=[cents]
    )
    _call(claude, "claim_task", task_id=rounding)
    task("Show the rounded lines in the basket", type="feature", dependencies=[rounding], tags=["web"])
    task("Sell gift cards", type="feature", status="OPEN", priority="P4")
    review = task("Reject coupons past their date", action_class="CODE_CHANGE", target_ref="shop/pricing.py")
    finish(review, "Coupons have an end date now, and `discounted` ignores those past it. Added three tests.")
    task("Deploy the new postage rule", type="ops", action_class="DEPLOY", description="After Tuesday's release.")
    return {"task": rounding, "review": review}


def _job(daemon):
    daemon.configure(
        f"[dispatcher.commands]\nnightly = ['{sys.executable}', '-S', '-c', 'print(\"No dead links.\")']\n"
    )
    daemon.command("agent.add", name="nightly", capabilities=["links"])
    daemon.command("task.create", space="projects", title="Check the links in the notes", preferred_agent="nightly")
    daemon.command("agent.resume")
    [job] = wait_until(lambda: daemon.command("agent.jobs", limit=1, status="succeeded"), 120)
    daemon.command("agent.pause")
    return job["job_id"]


def addresses(ids):
    """Every kind of page, by a name."""
    return {
        "overview": "",
        "inbox": "/inbox",
        "proposals": "/inbox/proposals",
        "proposal": f"/inbox/proposals/{ids['proposal']}",
        "board": "/tasks",
        "tasks": "/tasks/list",
        "task": f"/tasks/{ids['task']}",
        "review": f"/tasks/{ids['review']}",
        "new-task": "/tasks/new",
        "notes": "/notes",
        "note-search": "/notes?q=coupon",
        "note": "/notes/view?path=team/releasing.md",
        "outdated": "/notes/view?path=systems/postage.md",
        "editor": "/notes/edit?path=team/releasing.md",
        "history": "/notes/history?path=team/releasing.md",
        "brains": "/brains?path=shop",
        "code-search": "/brains?q=coupon",
        "brain": "/brains?path=shop/cart.py",
        "symbol": "/brains/symbol?name=postage",
        "claims": "/claims",
        "agents": "/agents",
        "agent": "/agents/view?name=nightly",
        "job": f"/agents/jobs/{ids['job']}",
        "principals": "/principals",
        "principal": "/principals/maria",
        "spaces": "/spaces",
        "tokens": "/tokens",
        "clients": "/oauth-clients",
        "audit": "/audit",
        "record": "/audit/3",
    }


def _call(client, tool, **arguments):
    result = client.call(tool, **arguments)
    assert not result.failed, result.text
    return result.json
