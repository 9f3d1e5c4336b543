"""`find_references`, `read_symbol` and the outline of `get_brain`, as an agent reads them."""

import json
import re

import pytest

from tests.support.project import section
from tests.support.web import new_token

MONEY = '''"""Money."""

from decimal import Decimal

PLACES = 2  # cents


# Half up, as the tax office wants.
def round_price(amount: Decimal, places: int = PLACES) -> Decimal:
    """Rounds a price."""
    return round(amount, places)
'''
CART = """from shop.money import round_price


class Cart:
    def __init__(self):
        self.lines = []

    def total(self):
        first = round_price(self._sum())
        return first or round_price(0)

    def _sum(self):
        return sum(self.lines)


class GiftCart(Cart):
    def total(self):
        return 0


EMPTY = round_price(0)
"""
FILES = {
    "README.md": "# Shop\n\nIt sells things.\n",
    "prices.csv": "tea,3\n",
    "shop/__init__.py": "from shop.money import round_price as rounded\n",
    "shop/money.py": MONEY,
    "shop/cart.py": CART,
    "shop/report.py": "def report(thing):\n    # round_price is not called here\n    return thing.total()\n",
    "tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_total():\n    assert Cart().total() == 0\n",
}


@pytest.fixture
def daemon(project, start, ollama):
    ollama.models = []
    for path, text in FILES.items():
        project.write(path, text)
    return start()


@pytest.fixture
def agent(daemon):
    return daemon.client()


def refs(agent, symbol, **more):
    return agent.call("find_references", symbol=symbol, **more).text


def read(agent, *symbols, **more):
    return agent.call("read_symbol", symbols=list(symbols), **more).text


def pages_of(ask):
    pages = [ask()]
    while cursor := re.search(r"^next_cursor: (.*)$", pages[-1], re.MULTILINE):
        pages.append(ask(cursor=cursor[1]))
    assert len(pages) > 1 and all(len(page.encode()) <= 25_000 for page in pages)
    return pages


def test_uses_are_grouped_by_file_with_the_possible_ones_last(agent):
    assert refs(agent, "round_price") == (
        "shop/money.py::round_price L9-11  def round_price(amount: Decimal, places: int = PLACES) -> Decimal\n"
        "shop/__init__.py  import 1\n"
        "shop/cart.py  import 1\n"
        " 9 Cart.total  first = round_price(self._sum())\n"
        " 10  return first or round_price(0)\n"
        " 21 EMPTY  EMPTY = round_price(0)\n"
        "3 uses in 1 file, 1 only importing; complete.\n"
    )
    assert refs(agent, "total") == (
        "shop/cart.py::Cart.total L8-10  def total(self)\n"
        "tests/test_cart.py\n"
        " 5 test_total  assert Cart().total() == 0\n"
        "Overridden or implemented in:\n"
        "shop/cart.py: GiftCart L17-18\n"
        "Possible, by name alone:\n"
        "shop/report.py\n"
        " 3 report  return thing.total()\n"
        "1 use in 1 file, 1 possible; complete.\n"
    )
    assert "\nSubtypes: GiftCart\n" in refs(agent, "Cart")
    assert refs(agent, "Cart", path="./tests").endswith("\n1 use in 1 file under tests/; complete.\n")
    assert "No source file's path starts with `test/`" in refs(agent, "Cart", path="test/")


def test_a_symbol_is_found_however_it_is_spelt(project, agent):
    project.write("c#/norms.py", "class L2:\n    pass\n")
    project.write("pool.go", "package store\n\ntype Pool struct{}\n\nfunc (p *Pool) Get() {}\n")
    project.write("point.h", "typedef struct point { int x; } point_t;\n")
    project.write("menu.py", "def cafe\u0301(): ...\n")
    spellings = {
        "point.h::point_t.x": ["point.x", "struct point->x"],
        "menu.py::caf\xe9": ["caf\xe9", "cafe\u0301"],
        "shop/cart.py::Cart.total": [
            *("Cart.total", "Cart::total", "Cart#total", "Cart->total()", "`Cart.total(self)`", "(*Cart).total"),
            *("shop.cart.Cart.total", "shop.cart:Cart.total", "cart.py::Cart::total", "shop/cart.py:Cart.total"),
            *("shop/cart.py:9", "cart.py#L10", "shop/cart.py:9:17", "./shop/cart.py::Cart.total L8-10"),
            *("shop\\cart.py::Cart.total", f"{project.root}/shop/cart.py::Cart.total", "shop/::Cart.total"),
        ],
        "shop/cart.py::Cart._sum": ["GiftCart._sum", "self._sum", "def _sum", "shop/cart.py::_sum"],
        "shop/money.py::round_price": ["rounded", "shop.rounded", "shop/__init__.py::rounded", "shop.round_price"],
        "c#/norms.py::L2": ["c#/norms.py::L2"],
        "pool.go::Pool.Get": ["store.Pool.Get", "func (p *Pool) Get()"],
    }
    for meant, ways in spellings.items():
        assert {way: read(agent, way).partition(" ")[0] for way in ways} == dict.fromkeys(ways, meant)


def test_a_name_that_fits_none_or_many_says_so(project, agent):
    for number in range(6):
        project.write(f"jobs/job_{number}/tasks.py", "def run():\n    return removed()\n")
    messages = {
        "roundPrice": "Nearest: round_price. No source file has that word.",
        "GiftCart._sums": "Nearest: shop/cart.py::Cart._sum.",
        "shop/cart.py::report": "Nearest: shop/report.py::report.",
        "removed": "The word stands at jobs/job_0/tasks.py:2 ",
        "tasks.py:1": "6 files end in tasks.py",
        "shop/carts.py::Cart": "Did you mean shop/cart.py?",
        "shop/cart.py:99-100": "has only 21 lines",
        "shop/cart.py:9-3": "end before they start",
        "prices.csv:1": "open it directly",
        " ": "is not a symbol",
        "x" * 5000: "is not a symbol",
    }
    for given, expected in messages.items():
        assert expected in agent.call("read_symbol", symbols=given).json["message"]
    for answer in (read(agent, "run"), refs(agent, "run")):
        assert answer.startswith("6 definitions fit `run`; name one as path::name.\njobs/job_0/tasks.py::run L1-2 ")
    assert re.findall(r"^\S+::\S+", read(agent, "total"), re.MULTILINE) == [
        "shop/cart.py::Cart.total",
        "shop/cart.py::GiftCart.total",
    ]
    assert "> No definition is named `nothing`" in read(agent, "nothing", "PLACES")


def test_the_source_comes_with_its_comment_its_calls_and_its_users(agent):
    assert read(agent, "Cart.total") == (
        "shop/cart.py::Cart.total L8-10\n"
        "8\t    def total(self):\n"
        "9\t        first = round_price(self._sum())\n"
        "10\t        return first or round_price(0)\n"
        "Calls: round_price, _sum\n"
        "1 use in 1 file: tests/test_cart.py:5 test_total; 1 more possible\n"
    )
    assert agent.get_brain("shop/cart.py::Cart.total") == read(agent, "Cart.total")
    assert "\n8\t# Half up, as the tax office wants.\n9\tdef round_price(" in read(agent, "round_price")
    assert (
        read(agent, "money.py:1-3") == 'shop/money.py L1-3 of 11\n1\t"""Money."""\n2\n3\tfrom decimal import Decimal\n'
    )
    assert read(agent, "PLACES, EMPTY") == read(agent, "PLACES", "EMPTY")
    assert read(agent, "README.md:3-3") == "README.md L3-3 of 3\n3\tIt sells things.\n"
    assert read(agent, "shop/money.py").endswith("\n11\t    return round(amount, places)\n")


def test_an_outline_has_every_definition(project, daemon, agent):
    daemon.configure('brains.extra_extensions = [".ml"]')
    project.write("shop/page.ml", "let name = String.trim title\n")

    assert agent.get_brain("shop/cart.py") == (
        "---\nsource: shop/cart.py\nprose: pending\n---\n\n## Outline\n\n"
        "L1-3 imports\n"
        "L4-13 class Cart\n L6 lines\n L5-6 def __init__(self)\n L8-10 def total(self)\n L12-13 def _sum(self)\n"
        "L16-18 class GiftCart(Cart)\n L17-18 def total(self)\n"
        "L21 EMPTY = round_price(0)\n"
        "\n## Collaborators\n\nImports: shop/money.py\n"
        "\n## Tests\n\ntests/test_cart.py\n"
    )
    assert section(agent.get_brain("shop/__init__.py"), "Outline") == "Re-exports: rounded"
    assert "no parser for .ml files" in agent.get_brain("shop/page.ml")

    project.write("User.php", "<?php\nclass User {\n  public $id;\n  function __construct(private int $age) {}\n}\n")
    assert section(agent.get_brain("User.php"), "Outline").splitlines()[-3:] == [
        " L3 public $id",
        " L4 function __construct(private int $age)",
        " L4 private int $age",
    ]


def test_what_is_long_is_outlined_summed_up_or_paged_and_misses_nothing(project, agent):
    methods = "".join(f"    def step_{n}(self, first, second):\n        return rounded({n})\n" for n in range(900))
    project.write("big.py", f"from shop import rounded\nclass Big:\n{methods}")
    project.write("long.py", "def long(a):\n" + "".join(f"    a.total({n}, '{'x' * 40}')\n" for n in range(900)))
    project.write("wide.py", f"from shop import cart\nprint('{'é' * 300}', cart.EMPTY, '{'x' * 300}')\n")
    for number in range(30):
        project.write(f"users/{'ab'[number % 2]}/user_{number}.py", "import shop.cart\n")

    uses = pages_of(lambda **more: refs(agent, "round_price", **more))
    assert re.findall(r"rounded\((\d+)\)", "".join(uses)) == list(map(str, range(900)))
    assert "cut here" in uses[0] and "complete" not in uses[0] and uses[-1].endswith("; complete.\n")
    assert "\nlong.py  a.total 2,3,4," in refs(agent, "Cart.total")
    assert "\n 2 long  a.total(0, " in refs(agent, "Cart.total", path="long.py")
    assert re.search(r"\n 2  …é+', cart.EMPTY, 'x+…\n", refs(agent, "EMPTY"))

    source = "".join(pages_of(lambda **more: read(agent, "long", **more)))
    assert re.findall(r"^(\d+)\t", source, re.MULTILINE) == list(map(str, range(1, 902)))
    for ask in (
        lambda **more: read(agent, "Big", **more),
        lambda **more: agent.call("get_brain", paths="big.py", **more).text,
    ):
        outline = "".join(pages_of(ask))
        assert len(re.findall(r"L\d+-\d+ def step_", outline)) == 900 and "return" not in outline
    assert "Imported by 31: users/a/ 15, users/b/ 15, ./ 1\n" in agent.get_brain("shop/cart.py")


def test_an_answer_names_what_it_could_not_read(project, daemon, agent):
    daemon.configure('brains.extra_extensions = [".pyx"]\nlimits.source_bytes = 2000')
    project.write("fast.pyx", "cdef price():\n    return round_price(1)\n")
    project.write("deploy.sh", "echo round_price\n")
    project.write("broken.py", 'def broken(:\n    x = """\n    round_price(1)\n"""\n')
    project.write("huge.py", "round_price(1)\n" * 200)
    project.write("huge_but_idle.py", "other(1)\n" * 400)
    daemon.sync()

    assert refs(agent, "round_price").endswith(
        "may be incomplete: the name is also in files that have no parser (fast.pyx:2); "
        "the name is also in files that do not wholly parse (broken.py:3); "
        "files that were skipped may use it (huge.py).\n"
    )
    assert not daemon.command("refs", symbol="round_price")["complete"]
    assert daemon.command("refs", symbol="round_price", path="shop")["complete"]


def test_code_that_gets_no_brain_is_read_or_named(project, daemon, agent):
    project.write("lib.js", "export function shout() {}\n")
    project.write("lib.rb", "def whisper\nend\n")
    project.write("lib.hpp", "int hum(int a);\n")
    project.write("window.pyw", "from shop.money import round_price\n")
    project.write("lib.inl", '#include "lib.hpp"\nint twice() { return hum(2); }\n')
    project.write("lib.gemspec", 'require_relative "lib"\nwhisper()\n')
    project.write("fast.pyx", "round_price(1)\n")
    project.write("idle.pyx", "around_price(1)\nround_prices(1)\n")
    project.write("binary.py", "x = '\0\0\0\1\2'\nround_price(1)\n")
    project.write("app.min.js", "shout();shout();\n")
    project.write("LICENSE", "round_price shout whisper hum\n")
    project.write("table.inc", "hum(1), round_price(2)\n")
    for number in range(6):
        project.write(f"views/{number}.erb", "<%= whisper %>\n")
    daemon.sync()

    def gaps(name):
        return daemon.command("refs", symbol=name)["gaps"]

    unparsed, skipped = "the name is also in files that have no parser", "files that were skipped may use it"
    assert gaps("round_price") == [f"{unparsed} (fast.pyx)", f"{skipped} (binary.py)"]
    assert gaps("shout") == [f"{skipped} (app.min.js)"]
    assert gaps("hum") == [f"{unparsed} (table.inc)"]
    assert gaps("whisper") == [f"{unparsed} (views/0.erb views/1.erb views/2.erb views/3.erb and 2 more)"]
    assert "window.pyw" in refs(agent, "round_price")
    assert "lib.inl" in refs(agent, "hum") and "lib.gemspec" in refs(agent, "whisper")

    project.write("table.inc", "other(1)\n")
    project.write("new.inc", "hum(3)\n")
    project.write("App.swift", "let a = 1\nlet b = hum(a) + round_price(a)\n")
    daemon.sync()
    assert gaps("hum") == [f"{unparsed} (new.inc)", "the name is also in files of another language (App.swift:2)"]
    assert gaps("round_price") == [f"{unparsed} (fast.pyx)", f"{skipped} (binary.py)"]


def test_no_use_is_not_passed_off_as_dead_code(project, agent):
    project.write("views.py", "@route('/')\ndef home():\n    pass\n\n\nNEXT = 'views.home'\n")

    assert refs(agent, "home").endswith(
        "0 uses; complete.\nIt is decorated with route, so a framework may use it.\n"
        "A string has its name, as at views.py:6.\n"
    )

    project.write("plain.py", "class Plain:\n    @staticmethod\n    @functools.cache\n    def idle():\n        pass\n")
    project.write("idle.rs", '#[inline]\n#[allow(unused)]\nfn rests() {}\n#[inline]\n#[get("/")]\nfn serves() {}\n')
    project.write(
        "Old.java", "class Old {\n  @Deprecated void gone(@Named int a) {}\n  @Override @Bean void made() {}\n}\n"
    )
    for name in ("Plain.idle", "rests", "Old.gone"):
        assert refs(agent, name).endswith("0 uses; complete.\n"), name
    assert "decorated with get," in refs(agent, "serves") and "decorated with Bean," in refs(agent, "Old.made")


def test_a_small_answer_repeats_nothing(project, agent):
    project.write(
        "Ledger.java",
        "class Ledger {\n"
        "  private static int post(final String account, final String counterAccount, long amountInCents, int day) {}\n"
        "  void open() {\n    post(a, b, 1, 2);\n  }\n"
        "  void close() {\n    post(a, b, 1, 2);\n  }\n"
        "}\n",
    )

    assert refs(agent, "Ledger.post") == (
        "Ledger.java::Ledger.post L2  static int post(String account, String counterAccount, …\n"
        " 4 .open; 7 .close  post(a, b, 1, 2);\n"
        "2 uses in 1 file; complete.\n"
    )


def test_only_the_gotchas_and_notes_about_the_symbol_come_with_it(project, start, ollama):
    gotchas = [{"name": "_sum", "surprise": "ignores the tax."}, {"name": "lines", "surprise": "is shared."}]
    ollama.answer = lambda _: json.dumps({"purpose": "Carts.", "gotchas": gotchas, "conventions": []})
    project.write("shop/cart.py", CART)
    daemon = start()
    daemon.settle()
    agent = daemon.client()
    for name, cited in {"sums": "::Cart._sum", "totals": "::Cart.total", "all": ""}.items():
        note = {"path": f"shared/{name}.md", "content": f"`shop/cart.py{cited}`", "commit_message": "Add"}
        assert not agent.call("write_document", **note).failed
    assert not agent.call("claim_resource", space="shared", resource_key="shop/cart.py").failed

    answer = read(agent, "_sum")

    assert re.findall(r"^(?:Gotcha|Note): (`.*?`)", answer, re.MULTILINE) == ["`_sum`", "`shared/sums.md`"]
    assert re.search(r"^Claim: .* \(you\) holds `repo:shop/cart.py`", answer, re.MULTILINE)


def test_without_the_source_grant_there_are_only_locations_and_signatures(project, daemon):
    project.write("shop/limits.py", "LIMIT: int = 731\n\n\nclass Plan:\n    seats = 732\n\n\nprint(LIMIT, 733)\n")
    remote = daemon.client(token=new_token(daemon, code=True))

    answers = [read(remote, each) for each in ("LIMIT", "Plan", "shop/limits.py", "shop/limits.py:1-8", "limits.py:8")]
    answers += [refs(remote, "LIMIT"), refs(remote, "seats"), remote.get_brain("shop/limits.py::Plan")]

    assert all("takes the grant --source" in answer for answer in answers)
    assert answers[5].startswith("shop/limits.py::LIMIT L1  LIMIT: int\n 8\n")
    brains = [remote.get_brain("shop/limits.py"), remote.request("resources/read", {"uri": "brain:///shop/limits.py"})]
    assert not re.search(r"\b73\d\b", str([answers, brains]))

    project.write("docs/plans.md", "# Plans\n\nThe zebra plan is secret.\n")
    assert daemon.client().call("search_code", query="zebra").json["hits"]
    searched = remote.call("search_code", query="zebra").json
    assert searched["hits"] == [] and "takes the grant --source" in searched["note"]


def test_other_worktrees_are_read_and_private_files_are_not(project, agent, tmp_path):
    project.write(".gitignore", "private/\n")
    project.commit()
    other = project.add_worktree(tmp_path / "other")
    other.write("shop/money.py", "def only_there():\r\n    return '\x0c\u2028'\r\n\r\n\r\nonly_there()\r\n")
    for path in (project.root / "private/keys.py", project.root / ".hidden.py", tmp_path / "outside.py"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("def key():\n    return 1\n")
    (project.root / "link.py").symlink_to(project.root / "private/keys.py")

    assert "\n 5  only_there()\n" in refs(agent, f"{other.root}/shop/money.py::only_there")
    for path in ("private/keys.py", ".hidden.py", "../outside.py", "link.py"):
        for given in (f"{path}::key", f"{path}:1-2", path):
            assert agent.call("read_symbol", symbols=[given]).json["error"] == "forbidden", given
    assert agent.call("read_symbol", symbols=["key"]).json["error"] == "not_found"


def test_the_commands_give_the_tools_answers_and_json(project, agent):
    assert "def total" in project.sidecar("show", "nothing_here", "Cart.total", status=1).stdout
    assert project.sidecar("show", "cart.py::Cart.total", cwd=project.root / "shop").stdout == read(agent, "Cart.total")
    assert project.sidecar("refs", "Cart").stdout == refs(agent, "Cart")
    assert [
        (each["path"], each["line"], each["symbol"], each["kind"])
        for each in project.json("refs", "Cart")["references"]
    ] == [
        ("shop/cart.py", 16, "GiftCart", "extends"),
        ("tests/test_cart.py", 1, "", "import"),
        ("tests/test_cart.py", 5, "test_total", "call"),
    ]
