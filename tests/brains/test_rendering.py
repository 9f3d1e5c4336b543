import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.brains.files.parse import parse_brain
from sidecar.brains.files.render import HEADINGS, MAX_BYTES, render
from sidecar.brains.index.entry import Entry
from sidecar.brains.prose.text import Prose, tidy_prose
from sidecar.syntax.facts import Facts, Symbol
from tests.support.project import section

EXPECTED = f"""\
---
source: src/cart.py
source_hash: sha256:{"ab" * 32}
source_mtime: 2026-12-01T09:30:00Z
model: qwen2.5-coder:14b
generated_at: 2026-12-01T09:30:04Z
prose: fresh
---

## Purpose

Holds a customer's items and prices them.

## Key exports

- `Cart` (L12-88) — `class Cart(Base)` The items of one customer.
  - L20-30 `def add(self, item)`
  - L61-88 `def total(self)`
- `LIMIT` (L90) — `LIMIT: int`

## Collaborators

- `src/pricing.py` — imported here
- `src/checkout.py` — imports this

## Gotchas

- `total` (L61) rounds each line, not the sum.

## Conventions

_None._
"""


def entry(symbols=(), prose=None):
    facts = Facts(symbols=tuple(symbols))
    return Entry("src/cart.py", "ab" * 32, 1796117400, 1796117404, facts, 1, prose=prose, current=prose is not None)


def test_a_brain_has_the_documented_form():
    methods = (
        Symbol("add", "method", 20, 30, signature="def add(self, item)"),
        Symbol("_sum", "method", 31, 40, exported=False),
        Symbol("total", "method", 61, 88, signature="def total(self)"),
    )
    cart = Symbol("Cart", "class", 12, 88, "The items of one customer.", members=methods, signature="class Cart(Base)")
    limit = Symbol("LIMIT", "constant", 90, 90, signature="LIMIT: int = 5")
    gotchas = ("`total` rounds each line, not the sum.",)
    prose = Prose("Holds a customer's items and prices them.", gotchas, model="qwen2.5-coder:14b")

    assert render(entry([cart, limit], prose), ["src/pricing.py"], ["src/checkout.py"]) == EXPECTED


def test_long_lists_are_ranked_and_cut_with_a_count():
    symbols = [Symbol(f"small_{n}", "function", n, n) for n in range(1, 400)] + [Symbol("Main", "class", 400, 900)]
    importers = [f"{folder}/user_{n}.py" for n in range(200) for folder in ("a/tests", "z")]

    brain = render(entry(symbols), ["z/z/base.py"], importers)

    assert MAX_BYTES - 100 < len(brain.encode()) <= MAX_BYTES
    for heading, total, best in (("Key exports", 400, "`Main`"), ("Collaborators", 401, "`z/z/base.py`")):
        *lines, count = section(brain, heading).split("\n")
        assert count == f"- … and {total - len(lines)} more"
        assert best in "".join(lines)
    assert "tests/" not in brain


@pytest.mark.parametrize(
    ("methods", "shown"),
    [(50, "  - L50 `def step_49(self, first, second)`"), (150, "`step_149` L150."), (900, "894 more")],
)
def test_signatures_and_lines_are_kept_before_paths(methods, shown):
    steps = [
        Symbol(f"step_{n}", "method", n + 1, n + 1, signature=f"def step_{n}(self, first, second)")
        for n in range(methods)
    ]
    importers = [f"some/folder/user_{n}.py" for n in range(200)]

    brain = render(entry([Symbol("Big", "class", 1, methods, members=tuple(steps))]), [], importers)

    assert shown in brain and "user_0.py" in brain and len(brain.encode()) <= MAX_BYTES


lines = st.text(st.sampled_from("ab #-`:\n*<1.漢\x1b"), max_size=400)


@settings(max_examples=60)
@given(lines, st.lists(lines, max_size=6), st.lists(lines, max_size=6), st.integers(0, 300))
def test_any_prose_fits_keeps_the_sections_and_reads_back(purpose, gotchas, conventions, exports):
    prose = tidy_prose(purpose, gotchas, conventions)
    symbols = [Symbol(f"name_{n}", "function", n, n, "漢" * 50) for n in range(exports)]

    brain = render(entry(symbols, Prose(prose.purpose, prose.gotchas, prose.conventions, "m")), [], [])

    assert len(brain.encode()) <= MAX_BYTES
    assert [line[3:] for line in brain.split("\n") if line.startswith("#")] == list(HEADINGS)
    back = parse_brain(brain).prose()
    assert (back.purpose, back.gotchas, back.conventions) == (prose.purpose, prose.gotchas, prose.conventions)
