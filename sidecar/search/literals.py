"""Finds a quoted text together with its punctuation, of which the index knows nothing."""

import re
from collections.abc import Iterator

from sidecar.search.files import File
from sidecar.search.hits import Matches
from sidecar.search.terms import parts_in

_END_WORDS = re.compile(r"^\w+|\w+$")


def literal_places(matches: Matches) -> Iterator[tuple[File, list[int]]]:
    """Each file with the lines that have the text, in any case. The product's files come first."""
    literal = matches.query.literal
    pattern = re.compile(r"\s+".join(map(re.escape, literal.split())), re.IGNORECASE)
    read: set[str] = set()
    # Its ends may be cut from longer words, which are looked for only if it stands whole nowhere.
    for text in (literal, _END_WORDS.sub("", literal)):
        files = [file for file in matches.holding(set(parts_in(text))) if file.entry.path not in read]
        is_found = False
        for file in sorted(files, key=lambda file: (not file.is_product, file.entry.path)):
            read.add(file.entry.path)
            # Not through `matches`, which would keep the text of every file.
            lines = matches.indexer.lines_of(file.entry)
            if numbers := [number for number, line in enumerate(lines, 1) if pattern.search(line)]:
                is_found = True
                yield file, numbers
        if is_found:
            return
