"""The import path that docs/workers.md gives to plug-ins."""
