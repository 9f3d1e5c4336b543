"""Long chains and circles of names end without an error, lose no use, and give the same answer in any order."""

import pytest

from sidecar.syntax.registry import meanings_in
from sidecar.syntax.symbols.references import find_references
from sidecar.syntax.symbols.values import Symbol
from sidecar.syntax.text_codebase import TextCodebase

CART = "class Cart:\n    def copy(self): return self\nv0 = w0 = Cart()\n"
STEPS = {
    "chain": (6, lambda n: f"v{n + 1} = v{n}" + ".copy()" * 10 + "\n"),
    "forks": (40, lambda n: f"v{n + 1} = v{n}.copy() or w{n}\nw{n + 1} = w{n} or v{n}\n"),
    "circles": (16, lambda n: f"v{n + 1} = v{(n + 2) % 17}.copy() or v{n * 7 % 17}\n"),
}


@pytest.mark.parametrize("shape", STEPS)
def test_every_use_is_found_whatever_was_asked_before(shape):
    count, step = STEPS[shape]
    text = CART + "".join(map(step, range(count)))
    codebase = TextCodebase({"shop.py": text})
    terms = [use.term for use in codebase.uses("shop.py").named("copy")]
    forwards, backwards = meanings_in(codebase), meanings_in(codebase)

    answers = [forwards.of("shop.py", term) for term in terms]

    assert answers == [backwards.of("shop.py", term) for term in reversed(terms)][::-1]
    assert len(find_references(forwards, Symbol("shop.py", "Cart.copy"))) == text.count(".copy()")
