"""How large a JSON message is for `limits.message_bytes`: as large as its text in UTF-8, however that was escaped."""

from sidecar.errors import InvalidRequest

# JSON spells a control character, and some encoders spell `<`, as six bytes. A form does that to a line's end.
MOST_GROWTH = 6


def unescaped_size(message: bytes) -> int:
    """Its length with each escape counted as the bytes that it stands for. It needs no parse, so any bytes will do."""
    rest = message.replace(b"\\\\", b"_").lower()
    escapes, numbered = rest.count(b"\\"), rest.count(b"\\u")
    if not numbered:
        return len(rest) - escapes
    ascii_ones = sum(rest.count(b"\\u00%x" % digit) for digit in range(8))
    up_to_two_bytes = sum(rest.count(b"\\u0%x" % digit) for digit in range(8))
    surrogates = sum(rest.count(b"\\ud%x" % digit) for digit in range(8, 16))
    return len(rest) - (escapes - numbered) - 3 * numbered - up_to_two_bytes - ascii_ones - surrogates


def check_message_size(message: bytes, limit: int, refusal: type[InvalidRequest] = InvalidRequest) -> None:
    if len(message) > limit and (len(message) > MOST_GROWTH * limit or unescaped_size(message) > limit):
        raise refusal(f"The message is over limits.message_bytes ({limit:,}); send less at once.")
