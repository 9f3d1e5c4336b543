"""Shares the notes with a team through a git remote."""
