"""A term says what an expression means as far as its own file can tell. `resolve.py` works out the rest.

In `cart = Cart()` and `cart.total`, with `Cart` imported from `shop`, the name `total` has the term
`(MEMBER, (CALL, (MEMBER, (MODULE, "shop"), "Cart")), "total")`. Locals are replaced by what they hold, so no term
depends on a scope. Terms are stored as JSON, and come back as lists.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Final

Term = Sequence[Any]

# Each is followed by the operands that its comment names.
DEFINED: Final = "d"  # the qualified name of a definition in this file
FREE: Final = "f"  # a name that this file does not bind; the qualified name of the definition around it
MODULE: Final = "m"  # a module as an import spells it
MEMBER: Final = "."  # a term; a name
KEYWORD: Final = "="  # the callee; the name of a keyword argument
CALL: Final = "c"  # the callee
INSTANCE: Final = "i"  # a type
GENERIC: Final = "g"  # a type; its arguments
ITEM: Final = "["  # a collection; the place of its items' type among its type's arguments
SUPER: Final = "s"  # the qualified name of a class in this file
PICKED: Final = "p"  # a name's term; which of its namesakes is wanted, as `namesakes.py` has it
EITHER: Final = "|"  # any number of terms
RULE: Final = "r"  # which of its own cases `SymbolRules.evaluate` is to take; the name that it ends in, or ""; any more

UNKNOWN: Final[Term] = ("?",)
# A string, a number or the like: no class of the repository has such a value.
LITERAL: Final[Term] = ("l",)
NOTHING: Final[Term] = (EITHER,)

_MOST_OPTIONS = 6
_MOST_PARTS = 40


def either(terms: Iterable[Term]) -> Term:
    options = list(dict.fromkeys(option for term in terms for option in (term[1:] if term[0] == EITHER else (term,))))
    if len(options) > _MOST_OPTIONS:
        options[_MOST_OPTIONS:] = [UNKNOWN]
    return options[0] if len(options) == 1 else (EITHER, *options)


def bounded(term: Term) -> Term:
    """The term, unless it is too large to be copied into each of its uses."""
    parts = [term]
    for part in parts:
        parts += [operand for operand in part if isinstance(operand, tuple)]
        if len(parts) > _MOST_PARTS:
            return UNKNOWN
    return term


def last_name(term: Term) -> str:
    """The name that the term ends in, such as `Cart` for `shop.Cart[int]`, or nothing."""
    if term[0] in (MEMBER, KEYWORD, RULE):
        return str(term[2])
    if term[0] in (FREE, DEFINED):
        return simple_name(term[1])
    return last_name(term[1]) if term[0] in (GENERIC, PICKED) else ""


def renamed(term: Term, name: str) -> Term:
    """The term of a member or a rule, ending in another name."""
    if term[0] == PICKED:
        return (PICKED, renamed(term[1], name), term[2])
    return (*term[:2], name, *term[3:]) if term[0] in (MEMBER, RULE) else term


def simple_name(qualified: str) -> str:
    """`total` for `Cart.total`, and `helper` for `helper@2`."""
    name = qualified.rpartition(".")[2]
    stem, _, count = name.rpartition("@")
    return stem if stem and count.isdigit() else name
