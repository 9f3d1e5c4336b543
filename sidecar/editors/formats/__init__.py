"""Edits to the editors' JSON, TOML and text files that leave the rest as it was."""
