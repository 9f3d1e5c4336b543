"""Measures Sidecar from outside, as processes. Run `python -m bench --help`; each benchmark's module has its method."""
