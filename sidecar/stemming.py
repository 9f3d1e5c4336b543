"""Reduces English words to their stems, for the searches of code and of notes."""

import Stemmer  # type: ignore[import-not-found]


def stem(word: str) -> str:
    """The Snowball stem of a lower-case word: `proxies` and `proxy` both give `proxi`."""
    # A stemmer must not be shared between threads, and making one without a cache takes about a microsecond.
    stemmed: str = Stemmer.Stemmer("english", 0).stemWord(word)
    return stemmed
