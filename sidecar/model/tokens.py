"""Token counts without a tokenizer, which Ollama does not expose. Both bounds run at the speed of a byte scan."""

import math
import string

_KINDS = bytes.maketrans(
    (string.ascii_lowercase + string.ascii_uppercase + string.digits).encode(), b"a" * 26 + b"A" * 26 + b"0" * 10
)
# Tokenizers merge letters and spaces well, and at worst spend a token on each other byte, non-ASCII ones included.
_DISCOUNTS = ((b"a", 0.75), (b"A", 0.25), (b" ", 0.875))
# A change of kind starts a new token, which is what makes hashes, tables of numbers and Base64 costly.
_SURCHARGES = ((b"0a", 1.0), (b" 0", 1.0), (b"aA", 1.0))


def estimate_tokens(text: str) -> int:
    """A count that errs on the high side, for deciding how much to put in one request."""
    kinds = text.encode(errors="replace").translate(_KINDS)
    discount = sum(kinds.count(kind) * saving for kind, saving in _DISCOUNTS)
    surcharge = sum(kinds.count(pair) * cost for pair, cost in _SURCHARGES)
    return math.ceil(len(kinds) - discount + surcharge)


def fewest_tokens(text: str) -> int:
    """A count that errs far on the low side, for refusing input without asking the model."""
    return (len(text) - sum(text.count(blank) for blank in " \t\r\n")) // 8
