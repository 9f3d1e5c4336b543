"""The workers that come with Sidecar, and the loading of others."""
