"""The command groups for knowledge."""

import typer

from sidecar.cli import knowledge_notes, knowledge_proposals, notes_folder


def add_commands(app: typer.Typer) -> None:
    knowledge_notes.app.command()(notes_folder.path)
    knowledge_notes.app.command()(notes_folder.edit)
    app.add_typer(knowledge_notes.app, name="notes", rich_help_panel="Knowledge")
    app.add_typer(knowledge_proposals.app, name="proposals", rich_help_panel="Knowledge")
