"""What `search_code` answers."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.search.shop import Searcher

MAILER = "app/src/main/java/com/example/Mailer.java"


def check(shop, expected):
    assert {query: shop.first(query) for query in expected} == expected


def test_a_name_finds_its_definition_before_the_files_that_use_it_more(shop):
    assert shop.hits("parse_amount")[0] == {
        "path": "shop/money.py",
        "line": 9,
        "symbol": "parse_amount",
        "snippet": "def parse_amount(text):",
        "end": 10,
    }
    check(
        shop,
        {
            "Cart": "shop/cart.py:6 Cart",
            "where is `Cart.total` defined?": "shop/cart.py:8 Cart.total",
            "update": "shop/cart.py:13 Cart.update",
            "parseAmount()": "shop/money.py:9 parse_amount",
            "RetryQueue": "engine/src/queue.rs:1 RetryQueue",
            "RetryQueue::drain": "engine/src/queue.rs:4 RetryQueue.drain",
            "setTrustedProxies": "web/proxies.ts:1 setTrustedProxies",
            "Mailer#sendHTMLInvoice": f"{MAILER}:5 Mailer.sendHTMLInvoice",
        },
    )


def test_words_find_identifiers_paths_and_text_in_any_language(shop):
    check(
        shop,
        {
            "where is the trusted proxy handled?": "web/proxies.ts:1 setTrustedProxies",
            "RetryQueue class draining": "engine/src/queue.rs:4 RetryQueue.drain",
            "sending html invoices": f"{MAILER}:5 Mailer.sendHTMLInvoice",
            "login": "shop/login.py:1 sign_in",
            "shop/money.py": "shop/money.py:1",
            "wareh": "shop/cart.py:16 Cart.update",
            "verifie numero": "shop/login.py:2 sign_in",
            "在哪里检查密码": "shop/login.py:3 sign_in",
            "?.": "web/proxies.ts:2 setTrustedProxies",
            "zeppelin": None,
        },
    )


def test_an_error_message_finds_the_line_that_raises_it(shop):
    check(
        shop,
        {
            "the basket holds no lines": "shop/cart.py:10 Cart.total",
            'ValueError: "the basket holds no lines"': "shop/cart.py:10 Cart.total",
            "KeyError: Cannot reserve 3 units of AB-1 because the warehouse": "shop/cart.py:15 Cart.update",
            "because the warehouse has run out of stock.": "shop/cart.py:15 Cart.update",
            "用户名或密码错误": "shop/login.py:3 sign_in",
            "a fresh one must be truthy": "tests/test_cart.py:6 test_total_of_an_empty_cart",
        },
    )


def test_tests_and_examples_come_first_only_when_asked_for(shop):
    expected = {
        "cart total": "shop/cart.py",
        "tests for the cart total": "tests/test_cart.py",
        "fix the cart total and add tests": "shop/cart.py",
        "test_total_of_an_empty_cart": "tests/test_cart.py",
        "an example of trusted proxies": "examples/proxies.ts",
    }
    assert {query: shop.paths(query)[0] for query in expected} == expected


def test_the_models_prose_is_searched_once_it_is_written(project, start, ollama):
    ollama.hold()
    ollama.answer = lambda _: json.dumps(
        {"purpose": "Throttles visitors who ask too often.", "gotchas": [], "conventions": []}
    )
    project.write("bucket.py", "def take(count):\n    return count - 1\n")
    daemon = start()
    searcher = Searcher(daemon)
    assert searcher.paths("throttling") == []

    ollama.release()
    daemon.settle()

    assert searcher.first("throttling") == "bucket.py:1 take"


def test_a_path_narrows_the_search_and_a_bad_argument_says_what_is_wrong(project, shop):
    project.write("shopping/cart.py", "class Cart:\n    pass\n")

    for path in ("shop", "./shop/", str(project.root / "shop"), "shop\\c"):
        assert shop.paths("Cart", path=path) == ["shop/cart.py", "shop/checkout.py"]
    assert len(shop.hits("Cart", limit=1)) == 1
    assert shop.ask("Cart", path="nowhere").json["error"] == "not_found"
    assert shop.ask("Cart", path="../").json["error"] == "forbidden"
    assert "`limit`" in shop.ask("Cart", limit=0).json["message"]
    assert "The query is empty" in shop.ask(" \n").json["message"]


def test_a_file_gives_the_same_hit_however_it_was_saved_and_an_ignored_one_none(project, shop):
    text = 'import os\n\n\ndef greet():\n    raise OSError("Le café est fermé")\n'
    project.write(".gitignore", "private/\n")
    project.write("private/plain.py", text)
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        project.write(f"saved/{encoding}.py", text.replace("\n", "\r\n").encode(encoding))

    hits = [(hit["line"], hit["snippet"]) for hit in shop.hits("café est fermé")]

    assert hits == [(5, 'raise OSError("Le café est fermé")')] * 3


def test_answers_and_the_tool_list_stay_under_3_kb(project, shop):
    line = 'TEXT = "' + '长句子 \\"quoted\\" ' * 40 + "needle in here " + "more words " * 20 + '"\n'
    for number in range(12):
        project.write(f"{'a_long_folder_name/' * 6}file_{number}.py", line)

    answer = shop.ask("needle")

    assert ["needle" in hit["snippet"] for hit in answer.json["hits"]] == [True] * 10
    assert len(answer.text.encode()) < 3000
    assert len(json.dumps(shop.client.request("tools/list"))) < 3000


def test_the_default_tool_list_stays_under_20_kb(daemon):
    assert len(json.dumps(daemon.client().request("tools/list"))) <= 20_000


def test_no_punctuation_or_script_fails_a_search_or_harms_the_index(shop, caplog):
    pieces = st.sampled_from([*"\"'*^-+:()[]{}\\%_\0 ", "NEAR", "OR", "AND", "cart", "密", "İ", "ǅ", "½", "हिन्दी"])

    @settings(max_examples=60)
    @given(st.lists(pieces | st.characters(exclude_categories=["Cs"]), max_size=12).map("".join))
    def answers(query):
        shop.hits(f"{query}!")
        shop.hits(f"a{query}")

    answers()
    assert shop.paths("cart " * 5000)[0] == "shop/cart.py"
    assert "Rebuilding" not in caplog.text


def test_a_hit_tells_where_to_read(project, shop):
    project.write(
        "web/gate.spec.ts",
        "import {\n  Drawbridge,\n  Portcullis,\n} from 'castle'\n\n"
        "describe('gates', () => {\n  test('opens at 6.30', () => {\n    lift(Portcullis, Drawbridge)\n  })\n})\n",
    )
    project.write(
        "moat.py", "".join(f"def {name}():\n    pass\n" for name in ("fill_moat", "fill_moat_twice", "fill_moats"))
    )

    for query in ("Portcullis", '"Portcullis"', "drawbridge portcullis"):
        hit = shop.hits(query)[0]
        assert (hit["line"], hit["symbol"], hit["start"], hit["end"]) == (8, '"opens at 6.30"', 7, 9), query
    assert shop.ask("fill_moat").json["note"] == "Longer names: `fill_moat_twice`."


def test_one_file_gives_a_hit_for_each_definition_and_a_quoted_word_is_no_stem(shop):
    def places(query, **options):
        return [(hit["symbol"], hit["line"]) for hit in shop.hits(query, **options)]

    assert places('"raise"', path="shop/cart.py") == [("Cart.total", 10), ("Cart.update", 14)]
    assert places("basket or warehouse", path="shop/cart.py") == [("Cart.update", 16), ("", 1), ("Cart.total", 10)]
    assert shop.hits("reserving") and not shop.hits('"reserving"')
