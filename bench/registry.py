"""Every benchmark by name, in the order of the table. A new one is a module in `bench/measures` and a line here."""

import importlib

NAMES = (
    "cold",
    "ready",
    "launch",
    "editing",
    "footprint",
    "restart",
    "importers",
    "typescript_imports",
    "size",
    "replay",
    "reuse",
    "prose",
    "busy",
    "slots",
    "schema",
    "notes",
    "notes_killed",
    "false_alarms",
    "work",
    "work_contests",
    "search",
    "references",
    "symbols",
    "impact_tests",
    "hooks",
    "http",
    "valid_code",
    "growth",
    "limits",
    "scale",
    "soak",
    "team",
)


def load(name):
    return importlib.import_module(f"bench.measures.{name}")


def summary(name):
    return load(name).__doc__.partition("\n")[0]
