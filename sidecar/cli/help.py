"""The list of commands in `sidecar --help`: a line for each everyday one, and only the names of the rest."""

from typing import Any

from typer.core import TyperGroup

# A command names its section with `rich_help_panel`.
_EVERYDAY = ("Setting up", "Watching", "Code", "Knowledge", "Work")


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
