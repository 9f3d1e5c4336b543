"""What a change touches: its symbols, their users, the tests to run, and work in other worktrees."""
