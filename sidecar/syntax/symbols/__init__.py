"""Definitions and their uses, in any language: a table for each file, and what its names mean across files."""
