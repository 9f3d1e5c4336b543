"""The languages that are described by a query and a short table, and what turns such a description into a language."""
