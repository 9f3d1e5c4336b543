"""The operations that the daemon offers, with their arguments and results. It uses the standard library alone."""
