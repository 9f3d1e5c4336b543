"""Notices what changes in a worktree."""
