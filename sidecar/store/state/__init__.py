"""What cannot be made again: in `state.db`, or through `team/` in a team's PostgreSQL.

A new table goes into `tables.py`, with a file in `migrations/versions/`. No table names its project: a database that
several projects share gives each a schema of its own.
"""
