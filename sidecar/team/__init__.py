"""Team mode: the state in a PostgreSQL database that several daemons share."""
