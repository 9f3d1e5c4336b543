"""Decides whether a request is first tried without its schema.

To enforce a schema, Ollama tests the whole vocabulary on one processor core for each token, which can take longer than
a GPU takes to write it. A capable model needs only to be shown the form.
"""

# How many requests go straight to the schema after one, two, and more invalid answers in a row.
_RESTS = (0, 15, 255)


class SchemaUse:
    """What is known of one model."""

    def __init__(self) -> None:
        self._misses = 0
        self._rest = 0

    def tries_without(self) -> bool:
        """Ask once for each request, and `note` the outcome if the answer is yes."""
        if self._rest:
            self._rest -= 1
            return False
        return True

    def note(self, *, was_valid: bool) -> None:
        self._misses = 0 if was_valid else min(self._misses + 1, len(_RESTS))
        self._rest = _RESTS[self._misses - 1] if self._misses else 0
