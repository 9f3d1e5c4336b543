"""A small project for these tests."""

MONEY = '''\
"""Prices."""

RATE = 19


def round_price(amount, places=2):
    return round(amount, places)


def tax(amount):
    return amount * RATE / 100


def legacy(amount):
    return int(amount)
'''
CART = """\
from shop.money import legacy, round_price


class Cart:
    def __init__(self, lines):
        self.lines = lines

    def total(self):
        return sum(round_price(line) for line in self.lines)

    def rough(self):
        return legacy(round_price(self.total(), 0))
"""
FILES = {
    "shop/__init__.py": "",
    "shop/money.py": MONEY,
    "shop/cart.py": CART,
    "shop/mail.py": "def send(text):\n    print(text)\n",
    "tests/test_rounding.py": "from shop.money import round_price\n\n\ndef test_half():\n    assert round_price(0.5)\n",
    "tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_total():\n    assert Cart([1]).total() == 1\n",
    "tests/test_mail.py": "from shop.mail import send\n\n\ndef test_send():\n    assert not send('a')\n",
    "README.md": "# Shop\n",
}
