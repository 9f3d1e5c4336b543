"""markdown-it-py, set up so that neither its time nor its memory runs away with a large note."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote
from markdown_it.token import Token

_QUOTE_LOOKAHEAD_LINES = 20


def new_parser(*, html: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": html})
    parser.block.ruler.at("blockquote", _blockquote, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    return parser


def _blockquote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The library's rule reads on to the next empty line for each quotation, which takes time by the square."""

    def is_quoted(line: int) -> bool:
        return state.src.startswith(">", state.bMarks[line] + state.tShift[line])

    def may_end_at(line: int) -> bool:
        return state.sCount[line] < state.blkIndent or (is_quoted(line) and not is_quoted(line - 1))

    if not silent and is_quoted(start):
        end = next(filter(may_end_at, range(start + _QUOTE_LOOKAHEAD_LINES, end)), end)
    return blockquote(state, start, end, silent)


class _OutlineTokens(list[Token]):
    """A list that drops the other tokens as they come, since a long list of items has millions."""

    def append(self, token: Token) -> None:
        is_heading = token.type == "heading_open" and token.level == 0
        if is_heading or token.type in ("fence", "code_block") or (self and self[-1].type == "heading_open"):
            super().append(token)


_PARSER = new_parser(html=True)


def headings_and_code(text: str) -> list[Token]:
    """Each `fence` and `code_block`, and each outermost `heading_open` followed by the token with its text."""
    tokens = _OutlineTokens()
    _PARSER.block.parse(text, _PARSER, {}, tokens)
    return tokens
