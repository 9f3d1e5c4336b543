"""`sidecar proposals`: see what agents want to write, and decide."""

from typing import Annotated

import typer

from sidecar.api.proposals import ApproveProposal, ListProposals, Proposal, RejectProposal, ShowProposal
from sidecar.cli.options import AsJson, Root, ask, report
from sidecar.cli.output import local_time, print_diff, print_fields, print_json, print_table, say, warn
from sidecar.client.location import locate

app = typer.Typer(help="Approve or reject the changes to notes that agents propose.", no_args_is_help=True)

Key = Annotated[str, typer.Argument(metavar="ID", help="The proposal, as `sidecar proposals list` names it.")]


@app.command("list")
def list_proposals(
    status: Annotated[str, typer.Option("--status", help="pending, approved or rejected.")] = "pending",
    every: Annotated[bool, typer.Option("--all", help="Whatever their status.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the proposals that wait for a decision, newest first."""
    proposals = ask(locate(root), ListProposals(status=None if every else status))
    if as_json:
        print_json({"proposals": proposals})
        return
    rows = [
        (each.proposal_id, each.status, each.path, each.proposer, each.commit_message.partition("\n")[0])
        for each in proposals
    ]
    empty = "No proposals." if every else f"No {status} proposals; --all shows every one."
    print_table(("id", "status", "path", "proposer", "message"), rows, empty=empty)
    if any(each.decided_by is None for each in proposals):
        say("`sidecar proposals show ID` has the diff; then `approve ID`, or `reject ID`.", "dim", stderr=True)


@app.command()
def show(key: Key, root: Root = None, as_json: AsJson = False) -> None:
    """Show a proposal with the whole diff that approving it would make."""
    review = ask(locate(root), ShowProposal(key=key))
    proposal = review.proposal
    if as_json:
        print_json(vars(proposal) | {"diff": review.diff, "conflict": review.conflict})
        return
    subject, _, body = proposal.commit_message.partition("\n")
    fields = {
        "Proposal": f"{proposal.proposal_id}, {proposal.status.replace('_', ' ')}",
        "Note": proposal.path,
        "Proposed": f"by {proposal.proposer}, {local_time(proposal.created_at)}",
        "Message": subject.strip(),
        "Details": " ".join(body.split()),
        "Decided": proposal.decided_by and f"by {proposal.decided_by}, {local_time(proposal.decided_at)}",
        "Reason": proposal.reason,
    }
    print_fields({name: value for name, value in fields.items() if value})
    say("")
    print_diff(review.diff)
    if review.conflict:
        warn(review.conflict)


@app.command()
def approve(
    key: Key,
    reason: Annotated[str | None, typer.Option("--reason", help="A remark for the proposer.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Commit a proposal, merged with any later edits of the note."""
    report(root, as_json, ApproveProposal(key=key, reason=reason), _print_decision)


@app.command()
def reject(
    key: Key,
    reason: Annotated[str, typer.Option("--reason", help="Why; the proposer sees it.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Turn a proposal down."""
    report(root, as_json, RejectProposal(key=key, reason=reason), _print_decision)


def _print_decision(proposal: Proposal) -> None:
    commit = f", in commit {proposal.commit[:10]}" if proposal.commit else ""
    say(f"{proposal.proposal_id} for {proposal.path} is {proposal.status}{commit}.")
