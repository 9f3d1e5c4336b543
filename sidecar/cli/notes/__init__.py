"""The commands for notes and proposals."""
