"""The `knowledge` settings."""

from sidecar.config.section import Section, setting


class KnowledgeSettings(Section):
    folder: str = setting(
        "",
        "The folder of the notes. Empty: `notes` in the state folder, which no packager reads. "
        "Only your own settings may name one outside the repository.",
        in_repository=True,
        pattern=r"^[^\x00-\x1f]*$",
    )
    settle_seconds: float = setting(
        2.0, "How long a note saved on disk must rest before it is committed.", ge=0, le=600
    )
    remote: str | None = setting(
        None,
        "The git repository through which the team shares its notes: a URL or a path. Open spaces are pushed there.",
        secret=True,
        pattern=r"^[^\x00-\x20-][^\x00-\x1f]*$",
    )
    push_private: tuple[str, ...] = setting(
        (), "The private spaces that are pushed to knowledge.remote too. Other private spaces stay on this machine."
    )
    branch: str | None = setting(
        None, "The branch of knowledge.remote. Unset: its default branch, else main.", pattern=r"^\w([\w./-]*\w)?$"
    )
    sync_seconds: float = setting(30.0, "How often knowledge.remote is asked for news.", ge=0.1, le=86_400)
    remote_timeout: float = setting(30.0, "Seconds of silence after which knowledge.remote is given up.", gt=0)
