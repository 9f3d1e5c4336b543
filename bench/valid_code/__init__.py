"""Real packages, and what their files are checked against."""
