"""What `search_code` says of a name or a quoted message: all of it, or that there is more, or that there is none."""

from sidecar.search import hits
from sidecar.store.code_index import PASSAGE_LINES, CodeIndex


def told(shop, query, **options):
    answer = shop.ask(query, **options).json
    places = [":".join(map(str, [hit["path"], hit["line"], *hit.get("also", ())])) for hit in answer.pop("hits")]
    return [*places, *answer.values()]


def test_a_name_that_is_nowhere_gets_no_hit_but_the_nearest_names(project, shop):
    project.write("shop/rates.py", "import os\n\n\ndef rate():\n    def per_day():\n        os.path.join()\n")
    nowhere = "is in no source file or doc"
    expected = {
        "parse_amounts": [f"`parse_amounts` {nowhere}. Nearest names: `parse_amount`."],
        "who calls drainQueueTwice?": [f"`drainQueueTwice` {nowhere}."],
        "Cart.totals": [f"`Cart.totals` {nowhere}. Nearest names: `Cart.total`."],
        "Trolley.total": [f"`Trolley.total` {nowhere}. Nearest names: `Cart.total`."],
        "Mailers": [f"`Mailers` {nowhere}. Nearest names: `Mailer`."],
        "zeppelin": [f"`zeppelin` {nowhere}."],
        "parseAmount": ["shop/money.py:9", "No source file has `parseAmount`; this one spells it another way."],
        "Money.total": [
            "shop/cart.py:8",
            "Nothing is defined as `Money.total`. These define `total`, and it may be one of them.",
        ],
        "shop.rates": ["shop/rates.py:1"],
        "WareHouse": ["shop/cart.py:16", "No file has `WareHouse` in that case."],
        "per_day": ["shop/rates.py:5"],
        "os.path.join": ["shop/rates.py:6"],
    }

    assert {query: told(shop, query) for query in expected} == expected
    assert told(shop, "parse_amount", path="web") == [f"`parse_amount` {nowhere} under web/."]
    assert told(shop, "round the money in apply_coupon")[-1] == f"`apply_coupon` {nowhere}."
    assert told(shop, "baskets")[-1] == f"The word `baskets` {nowhere}; these files are about words like it."


def test_the_lines_with_a_name_are_all_listed_or_else_counted(project, shop):
    def use_in(count):
        for number in range(count):
            project.write(f"shop/till_{number}.py", f"one = parse_amount('{number}')\ntwo = parse_amount('2')\n")

    project.write("shop/lookalike.py", "parse_amounts = amount_parser = None\n")
    assert told(shop, "parse_amount") == ["shop/money.py:9", "shop/checkout.py:6:2:7"]

    use_in(3)
    assert told(shop, "parse_amount") == [
        "shop/money.py:9",
        "The name is on 9 more lines in 4 files; find_references lists the uses.",
    ]
    assert len(told(shop, "parse_amount", limit=20)) == 5

    use_in(12)
    assert told(shop, "parse_amount")[1:] == ["Up to 14 more files have the name; find_references lists the uses."]
    assert told(shop, "money.parse_amount") == ["shop/money.py:9", "find_references lists the uses."]
    assert shop.ask("parse the amount", limit=4).json["more"] == 11


def test_a_quoted_message_is_found_as_it_stands_or_as_a_template_or_is_said_to_be_nowhere(project, shop):
    project.write("shop/stock.py", "def take(sku):\n    raise KeyError('Unknown product %r' % sku)\n")
    built = "No source file has those very words; these lines may build them from values."
    nowhere = "That text is in no source file or doc. Without quotes, its words are searched one by one."
    expected = {
        '"the basket holds no lines"': ["shop/cart.py:10", "tests/test_cart.py:5"],
        "where is 'Basket Holds No' raised?": ["shop/cart.py:10", "tests/test_cart.py:5"],
        "\"Unknown product 'AB-1'\"": ["shop/stock.py:2", built],
        '"Cannot reserve 3 units of AB-1 because the warehouse has run out of stock."': ["shop/cart.py:15", built],
        '"the basket holds too many lines"': [nowhere],
        'ValueError: "warehouse total is unknown"': [nowhere],
        "because the warehouse has run out of stock": ["shop/cart.py:15"],
    }

    assert {query: told(shop, query) for query in expected} == expected


def test_punctuation_in_quotes_is_matched_or_said_to_be_missing(project, shop):
    project.write("shop/motor.py", "def halt(motor):\n    motor.halt = 1\n    motor.halt()\n    return motor ** 2\n")
    nowhere = "That text is in no source file or doc. Without quotes, its words are searched one by one."
    expected = {
        '".halt()"': ["shop/motor.py:3"],
        '"motor.halt()"': ["shop/motor.py:3"],
        '"halt("': ["shop/motor.py:1:3"],
        '".hal"': ["shop/motor.py:2:3"],
        '" ** "': ["shop/motor.py:4"],
        '".halt(1)"': ["shop/motor.py:2", "No line has it with that punctuation; these have its words."],
        '".halt["': [nowhere],
    }

    assert {query: told(shop, query) for query in expected} == expected


def test_a_huge_index_finds_a_name_or_a_message_without_weighing_its_words(shop, monkeypatch):
    queries = ["parse_amount", "Cart.total", "RetryQueue", "parseAmount", "the basket holds no lines"]
    expected = [told(shop, query) for query in queries]
    weighed, occurrences = [], CodeIndex.occurrences
    monkeypatch.setattr(hits, "MOST_TERMS_TO_BREAK_TIES", 0)
    monkeypatch.setattr(CodeIndex, "occurrences", lambda *given: weighed.append(given[2]) or occurrences(*given))

    assert [told(shop, query) for query in queries] == expected
    assert weighed and all(term.startswith("0") for term in weighed)
    assert shop.paths("round the money")[0] == "shop/money.py"


def test_a_message_is_found_though_others_share_half_of_it_or_both_its_ends_are_cut(project, shop, monkeypatch):
    monkeypatch.setattr(hits, "MOST_TERMS_TO_BREAK_TIES", 0)
    start = "the following options are never allowed here"
    for number in range(12):
        project.write(f"shop/a{number}.py", f'ERROR = "{start}: {number}"\n' + "x = 1\n" * 200)
    joined = f'ERROR = ("{start} while the "\n    "ledger of this branch stays open")\n'
    project.write("shop/zone.py", "x = 1\n" * (PASSAGE_LINES - 1) + joined)
    project.write("tests/test_zone.py", 'WHY = "the following options are what a test expects"\n')
    project.write("shop/wire.py", 'ERROR = "unreachable peers were dropped from this evening\'s synchronisation"\n')

    assert told(shop, f"{start} while the ledger of this branch stays open") == [f"shop/zone.py:{PASSAGE_LINES}"]
    assert told(shop, "the following options are what a test expects") == ["tests/test_zone.py:1"]
    assert told(shop, "chable peers were dropped from this evening's synchr") == ["shop/wire.py:1"]


def test_a_message_is_sought_only_in_what_the_files_hold_now(project, shop):
    message = "the ledger of this branch stays open until closing time"
    for number in range(3):
        project.write("shop/zone.py", "\n" * number + f'ERROR = "{message}"\n')
        assert told(shop, message) == [f"shop/zone.py:{number + 1}"]

    project.write("shop/zone.py", "ERROR = None\n")
    assert "shop/zone.py" not in shop.paths(message)
