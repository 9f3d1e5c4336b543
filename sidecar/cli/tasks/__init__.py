"""The commands for tasks, claims and the dispatcher's agents."""
