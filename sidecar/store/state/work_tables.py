"""The tables for tasks, their dependencies and history, and claims on resources."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from sidecar.store.state.schema import metadata


def _number() -> Column[int]:
    """Gives rows their age. It is never shown, since its gaps would count the rows that a caller may not read."""
    return Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _lease() -> list[Column[Any]]:
    """The latest lease. It is live while it has a `lease_until` and no `ended_as`.

    `follows_until` is set if it lasts as long as the proxy `holder_id`, which is a client of the daemon `site`.
    """
    texts = ("holder", "holder_id", "site", "token_digest", "ended_as")
    moments = ("claimed_at", "lease_until", "follows_until")
    return [*(Column(name, Text) for name in texts), *(Column(name, Double) for name in moments)]


# `waiting` counts the dependencies that are not COMPLETED. Lists are JSON. The long texts come last, where SQLite need
# not read past them. In a team, `seals` stands in for `owner_vouched`; see `Seat`.
tasks = Table(
    "tasks",
    metadata,
    _number(),
    Column("id", Text, nullable=False, unique=True),
    Column("space", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("priority", Text, nullable=False),
    Column("waiting", Integer, nullable=False),
    Column("mode", Text, nullable=False),
    Column("needs_review", Boolean, nullable=False),
    Column("owner_vouched", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("edited_by", Text),
    Column("approved_by", Text),
    Column("decision", Text),
    *_lease(),
    Column("type", Text),
    Column("execution_mode", Text),
    Column("risk_level", Text),
    Column("action_class", Text),
    Column("preferred_agent", Text),
    Column("target_ref", Text),
    Column("target_path", Text),
    Column("title", Text, nullable=False),
    Column("tags", Text, nullable=False),
    Column("required_capabilities", Text, nullable=False),
    Column("result_refs", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("feedback", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("result", Text, nullable=False),
    Column("seals", Text, nullable=False, server_default=""),
    Index("tasks_in_turn", "status", "waiting", "space", "priority", "number"),
    Index("tasks_by_lease", "ended_as", "lease_until"),
    Index("tasks_by_target", "target_path"),
)

task_dependencies = Table(
    "task_dependencies",
    metadata,
    Column("task", Text, ForeignKey("tasks.id"), primary_key=True),
    Column("needs", Text, ForeignKey("tasks.id"), primary_key=True),
    Index("task_dependencies_by_needs", "needs"),
)

task_history = Table(
    "task_history",
    metadata,
    _number(),
    Column("task", Text, ForeignKey("tasks.id"), nullable=False),
    Column("at", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("move", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("note", Text, nullable=False),
    Index("task_history_by_task", "task"),
)

# `pattern` is the glob of a `repo:` key. Every path that it matches starts with `head`, and backwards with `tail`.
# Heads are searched by range, so they must sort by code point.
claims = Table(
    "claims",
    metadata,
    _number(),
    Column("space", Text, nullable=False),
    Column("resource_key", Text, nullable=False),
    Column("pattern", Text),
    Column("head", Text().with_variant(Text(collation="C"), "postgresql")),
    Column("tail", Text),
    *_lease(),
    Column("worktree", Text, nullable=False),
    Column("note", Text, nullable=False),
    Index("claims_by_lease", "ended_as", "lease_until"),
    Index("claims_by_head", "ended_as", "head"),
    Index("claims_by_token", "token_digest"),
)

# What a holder lost without giving it up, until it has been told.
lost_leases = Table(
    "lost_leases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("holder", "holder_id", "site", "space", "subject", "cause")),
    Index("lost_leases_by_holder", "holder_id"),
    Index("lost_leases_by_age", "at"),
)
