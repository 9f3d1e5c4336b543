"""The one answer for a file: its brain, and the notes, claims and tasks about it."""
