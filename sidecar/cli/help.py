"""The list of commands in `sidecar --help`: a line for each everyday one, and only the names of the rest."""

from typing import Any

from typer.core import TyperGroup

# A command names its section with `rich_help_panel`.
_EVERYDAY = ("Setting up", "Watching", "Code", "Knowledge", "Work")
# The first sentence of each everyday command's help. It is repeated here so that the list need not import them all.
SUMMARIES = {
    "up": "Set the repository up, start the daemon, and update every brain",
    "connect": "Add Sidecar's server, hooks and instructions to an editor",
    "disconnect": "Take out of an editor's files what `connect` put in",
    "down": "Stop the daemon",
    "clean": "Stop the daemon, and remove the brains and the index",
    "status": "Show the brains, the model, and anything that is wrong",
    "doctor": "Diagnose the set-up, with a fix for each fault",
    "logs": "Show the daemon's log",
    "ui": "Open the pages in a browser, signed in through a link that works once",
    "brain": "Show the current brain of a file",
    "scan": "Have the model describe files now, and wait for it",
    "search": "Find the code for a question, a symbol or an error message",
    "map": "Show the most central files, with their main symbols",
    "model": "Fetch, pause or resume the local model",
    "notes": "Read, search and mend the notes that people and agents share",
    "proposals": "Approve or reject the changes to notes that agents propose",
    "tasks": "File tasks for agents, watch them, and review the work",
    "claims": "Who holds which files and resources",
    "agent": "Agents that do tasks unattended, and the dispatcher that feeds them",
    "telegram": "Decide on proposals, reviews and approvals from Telegram",
}


class CommandList(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        _summarise_commands(self)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, dict[str, str]] = {heading: {} for heading in _EVERYDAY}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            if not command.hidden:
                heading = getattr(command, "rich_help_panel", None) or "Other"
                sections.setdefault(heading, {})[name] = command.short_help or ""
        for heading in _EVERYDAY:
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in sections.pop(heading).items()])
        with formatter.section("More"):
            formatter.write_dl([(heading.ljust(width), ", ".join(names)) for heading, names in sections.items()])


def _summarise_commands(group: TyperGroup) -> None:
    """Every list shows a command's first sentence whole, where Typer would cut it at the edge of the screen."""
    for command in group.commands.values():
        command.short_help = " ".join((command.help or "").split()).partition(". ")[0].rstrip(".")
        if isinstance(command, TyperGroup):
            _summarise_commands(command)
