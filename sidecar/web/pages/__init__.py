"""The pages at /admin."""
