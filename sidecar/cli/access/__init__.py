"""The commands for principals, spaces, grants, tokens, OAuth and the audit log."""
