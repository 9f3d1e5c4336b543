"""Shared Markdown notes in git, which people and agents write without losing each other's edits."""
