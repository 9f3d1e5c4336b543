"""The symbols of each worktree: their index, and who uses them."""
