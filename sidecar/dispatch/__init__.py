"""Hands tasks to agents that run unattended."""
