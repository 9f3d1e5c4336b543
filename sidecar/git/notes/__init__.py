"""The notes' git repository."""
