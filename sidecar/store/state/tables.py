"""Every table of the state. Moments are seconds since the epoch, in `Double` columns.

Secrets are stored as digests, and lists of scopes or addresses with spaces between. No table holds a worker's
command or the Telegram bot's token.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    true,
)

metadata = MetaData()


def site_column(*, primary_key: bool = False) -> Column[str]:
    """Whose daemon a row belongs to; see `Member.site`."""
    return Column("site", Text, nullable=False, server_default="", primary_key=primary_key)


principals = Table(
    "principals",
    metadata,
    Column("name", Text, primary_key=True),
    Column("folded_name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("enabled", Boolean, nullable=False),
    Column("can_use_code", Boolean, nullable=False),
    Column("can_use_model", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("can_read_source", Boolean, nullable=False, server_default=false()),
)

spaces = Table(
    "spaces",
    metadata,
    Column("key", Text, primary_key=True),
    Column("private", Boolean, nullable=False),
)

grants = Table(
    "grants",
    metadata,
    Column("principal", Text, ForeignKey("principals.name"), primary_key=True),
    Column("space", Text, ForeignKey("spaces.key"), primary_key=True),
    Column("can_read", Boolean, nullable=False),
    Column("can_write", Boolean, nullable=False),
    Column("can_create_tasks", Boolean, nullable=False),
    Column("can_claim_tasks", Boolean, nullable=False),
    Column("can_complete_tasks", Boolean, nullable=False),
    Column("can_review", Boolean, nullable=False),
    Column("can_approve", Boolean, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("principal", Text, ForeignKey("principals.name"), nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("label", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    Column("revoked_at", Double),
    Column("grace_until", Double),
    Column("signed_in_at", Double),
)

# `at` and `details` are text, so that the hashed bytes are the same in every database.
audit = Table(
    "audit",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    Column("at", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("via", Text, nullable=False),
    Column("holder", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("space", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("details", Text, nullable=False),
    Column("previous", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

# One row: the newest record. Writers lock it to take turns, and a log that ends before it has lost its tail.
audit_head = Table(
    "audit_head",
    metadata,
    Column("number", BigInteger, nullable=False),
    Column("hash", Text, nullable=False),
)


# A client has no principal until its first consent.
clients = Table(
    "oauth_clients",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("redirect_uris", Text, nullable=False),
    Column("scopes", Text, nullable=False),
    Column("secret_digest", Text),
    Column("principal", Text, ForeignKey("principals.name"), unique=True),
    Column("created_at", Double, nullable=False),
)

# `token_id` names the connection that a code was exchanged for.
codes = Table(
    "oauth_codes",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("client_id", Text, ForeignKey("oauth_clients.id", ondelete="CASCADE"), nullable=False),
    Column("redirect_uri", Text),
    Column("challenge", Text, nullable=False),
    Column("scopes", Text, nullable=False),
    Column("resource", Text, nullable=False),
    Column("approved_by", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("token_id", Text, ForeignKey("tokens.id")),
)

# A connection is what one consent led to. Its row in `tokens` says whether it still stands.
connections = Table(
    "oauth_connections",
    metadata,
    Column("token_id", Text, ForeignKey("tokens.id"), primary_key=True),
    Column("client_id", Text, ForeignKey("oauth_clients.id", ondelete="CASCADE"), nullable=False),
    Column("scopes", Text, nullable=False),
    Column("resource", Text, nullable=False),
    Column("approved_by", Text, nullable=False),
)

# An access token and the refresh token that came with it. `used` is of the first, and `spent_at` of the second.
pairs = Table(
    "oauth_pairs",
    metadata,
    Column("access_digest", Text, primary_key=True),
    Column("refresh_digest", Text, nullable=False, unique=True),
    Column("token_id", Text, ForeignKey("oauth_connections.token_id", ondelete="CASCADE"), nullable=False),
    Column("generation", Integer, nullable=False),
    Column("scopes", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("used", Boolean, nullable=False),
    Column("spent_at", Double),
    Index("oauth_pairs_by_generation", "token_id", "generation"),
)


# `base` is the text that the proposer changed, or null for a new note. It outlives a rewritten history.
proposals = Table(
    "proposals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("space", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("proposer", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("decided_at", Double),
    Column("decided_by", Text),
    Column("reason", Text),
    Column("git_commit", Text),
    Column("content", Text, nullable=False),
    Column("base", Text),
    Index("proposals_by_status", "status"),
)

# One citation in one `passage`, on that `line` of the note's version `blob`. `core` is the passage as it was tied,
# before any lines were added. `digest` is the code's, which began on `code_line`, and null where there was none.
# `also_true_of` has the digests from before it was confirmed. `neighbours` has the symbol's full name, and the names
# that it cannot have been renamed to. It is not `in_force` once the passage has gone.
note_anchors = Table(
    "note_anchors",
    metadata,
    Column("note", Text, primary_key=True),
    Column("file", Text, primary_key=True),
    Column("symbol", Text, primary_key=True),
    Column("blob", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("digest", Text),
    site_column(primary_key=True),
    Column("passage", Text, nullable=False, server_default="", primary_key=True),
    Column("core", Text, nullable=False, server_default=""),
    Column("also_true_of", Text, nullable=False, server_default=""),
    Column("line", Integer, nullable=False, server_default="1"),
    Column("code_line", Integer, nullable=False, server_default="1"),
    Column("neighbours", Text),
    Column("in_force", Boolean, nullable=False, server_default=true()),
    Index("note_anchors_by_file", "file"),
)

# The text of each version of code that an anchor was tied to, with its secrets masked.
cited_code = Table(
    "cited_code", metadata, Column("digest", Text, primary_key=True), Column("text", Text, nullable=False)
)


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
# not read past them. In a team, `seals` stands in for `owner_vouched`; see `Member`.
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

# A claim's line has the `traces` of `tasks/traces.py`, and a completion's its result. `seal` marks a result that a
# daemon's own job gave for a task that its owner had vouched for.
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
    Column("traces", Text, nullable=False, server_default="[]"),
    Column("seal", Text, nullable=False, server_default=""),
    Column("result_refs", Text, nullable=False, server_default="[]"),
    Column("result", Text, nullable=False, server_default=""),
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


# At most one row for each site. A dispatcher without one is paused.
dispatcher = Table("dispatcher", metadata, Column("paused", Boolean, nullable=False), site_column())

# `capabilities` is a JSON list. `failures` counts the jobs that failed in a row, and `tripped` is the breaker.
agents = Table(
    "agents",
    metadata,
    Column("name", Text, ForeignKey("principals.name"), primary_key=True),
    Column("worker", Text, nullable=False),
    Column("capabilities", Text, nullable=False),
    Column("concurrency", Integer, nullable=False),
    Column("timeout_seconds", Double),
    Column("enabled", Boolean, nullable=False),
    Column("tripped", Boolean, nullable=False),
    Column("failures", Integer, nullable=False),
    site_column(),
)

# A task's latest job says which attempt comes next, and that it comes no sooner than `retry_at`.
jobs = Table(
    "jobs",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("task", Text, ForeignKey("tasks.id"), nullable=False),
    Column("space", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("next_attempt", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("heartbeat_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("retry_at", Double),
    Column("process_started", Double),
    Column("pid", Integer),
    Column("note", Text, nullable=False),
    Column("detail", Text, nullable=False),
    site_column(),
    Index("jobs_by_task", "task"),
    Index("jobs_by_status", "status"),
    Index("jobs_by_retry_at", "retry_at"),
)


# A row is written before its message is sent, by the daemon `site`, which has until `sending_until` to add the
# `message_id`. `key` is what the buttons carry, and `closed_at` is set once the message shows its outcome.
telegram_notices = Table(
    "telegram_notices",
    metadata,
    Column("key", Text, primary_key=True),
    Column("bot_id", BigInteger, nullable=False),
    Column("chat_id", BigInteger, nullable=False),
    Column("user_id", BigInteger, nullable=False),
    Column("principal", Text, nullable=False),
    Column("item", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("site", Text, nullable=False),
    Column("sending_until", Double, nullable=False),
    Column("message_id", BigInteger),
    Column("closed_at", Double),
    Column("text", Text, nullable=False),
    Index("telegram_notices_once", "item", "version", "bot_id", "chat_id", "user_id", "principal", unique=True),
    Index("telegram_notices_by_closing", "closed_at"),
)
