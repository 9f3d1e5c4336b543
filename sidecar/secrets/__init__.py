"""Credentials in text: the guard refuses them in what is shared, and the mask hides them in what is read."""

from sidecar.secrets.guard import find_secret, refuse_secrets

__all__ = ["find_secret", "refuse_secrets"]
