"""A small repository in several languages, and a client that searches it."""

SHOP = {
    "shop/money.py": '''"""Amounts of money."""


class Money:
    def rounded(self):
        return self


def parse_amount(text):
    return Money()
''',
    "shop/cart.py": '''"""A customer's basket."""

from shop.money import Money


class Cart:
    @property
    def total(self):
        if not self.lines:
            raise ValueError("the basket holds no lines")
        return Money()

    def update(self, sku, count):
        raise KeyError(
            f"Cannot reserve {count} units of {sku} because the "
            "warehouse has run out of stock."
        )
''',
    "shop/checkout.py": '''from shop.cart import Cart
from shop.money import Money, parse_amount


def pay(cart: Cart, other: Cart):
    """Takes the Cart total: parse_amount, then parse_amount again. No basket holds the lines; update them."""
    total = cart.total + other.total + parse_amount("1")
    return total
''',
    "shop/login.py": 'def sign_in(user):\n    # Vérifie le numéro\n    raise PermissionError("用户名或密码错误")\n',
    "tests/test_cart.py": """from shop.cart import Cart


def test_total_of_an_empty_cart():
    assert str(Cart().total) == "the basket holds no lines"
    assert Cart(), "a fresh one must be truthy"
""",
    "examples/proxies.ts": "export function setTrustedProxies(ranges: string[]) {\n  return ranges;\n}\n",
    "web/proxies.ts": "export function setTrustedProxies(ranges: string[]) {\n  return ranges?.length;\n}\n",
    "engine/src/lib.rs": "mod queue;\npub use queue::RetryQueue;\n",
    "engine/src/queue.rs": "pub struct RetryQueue;\n\nimpl RetryQueue {\n    pub fn drain(&self) {}\n}\n",
    "app/src/main/java/com/example/Mailer.java": """package com.example;

public class Mailer {
    @Deprecated
    public void sendHTMLInvoice() {}
}
""",
}


class Searcher:
    def __init__(self, daemon, where=None):
        self.client = daemon.client(where, toolsets=["code"])

    def ask(self, query, **options):
        return self.client.call("search_code", query=query, **options)

    def hits(self, query, **options):
        answer = self.ask(query, **options).json
        assert answer.keys() - {"more", "note"} == {"hits"}, answer
        return answer["hits"]

    def paths(self, query, **options):
        return [hit["path"] for hit in self.hits(query, **options)]

    def first(self, query):
        return next((f"{hit['path']}:{hit['line']} {hit['symbol']}".strip() for hit in self.hits(query)), None)

    def map(self, **options):
        result = self.client.call("repo_map", **options)
        assert not result.failed, result.text
        return result.text
