"""How Markdown and reST files are searched."""

import pytest

from sidecar.search.headings import sections_in
from tests.search.shop import Searcher

GUIDE = "# Guide\n\n## Cart totals\n\nThe cart total is money.\n\n## Deploying\n\nRun gunicorn behind nginx.\n"
KEY = "sk_live_" + "4eC39HqLyjWDarjtT1zdp7dc"


def test_docs_follow_the_code_unless_asked_for_and_are_current(project, daemon, shop):
    project.write("docs/guide.md", GUIDE)
    project.write("CHANGELOG.md", "- The cart total was wrong.\n")

    assert shop.hits("gunicorn behind a firewall")[0] == {
        "path": "docs/guide.md",
        "line": 9,
        "symbol": "Deploying",
        "snippet": "Run gunicorn behind nginx.",
        "start": 7,
        "end": 9,
    }
    paths = shop.paths("cart total")
    assert (paths[0], paths[-1], "CHANGELOG.md" in paths) == ("shop/cart.py", "docs/guide.md", False)
    assert shop.paths("changelog of the cart total")[0] == "CHANGELOG.md"
    assert shop.paths("the guide to cart totals")[:2] == ["docs/guide.md", "shop/cart.py"]
    assert shop.paths("cart total", path="docs") == ["docs/guide.md"]
    assert shop.paths('"gunicorn behind nginx"') == shop.paths("guide.md") == ["docs/guide.md"]

    project.write("docs/guide.md", GUIDE.replace("gunicorn", "uvicorn").replace("\n", "\r\n").encode("utf-16"))
    assert (shop.first("gunicorn"), shop.first("uvicorn")) == (None, "docs/guide.md:9 Deploying")

    (project.root / "docs/guide.md").rename(project.root / "MANUAL.md")
    assert shop.paths("uvicorn") == ["MANUAL.md"]
    daemon.sync()
    assert not list(project.root.rglob("*.md.brain"))
    assert daemon.status()["files"] == 10
    assert "not a source extension" in shop.client.call("get_brain", paths=["MANUAL.md"]).text


def test_what_is_private_stays_out_of_the_search(project, start, ollama, tmp_path):
    ollama.hold()
    project.write("sidecar.toml", 'knowledge.folder = "wiki"\nbrains.exclude = ["drafts/"]\n')
    project.write(".gitignore", "ignored.md\n")
    for path in ("ignored.md", "drafts/a.md", ".github/a.md", "node_modules/a/README.md", "wiki/shared/a.md"):
        project.write(path, "# Zeppelin\n")
    project.write("large.md", "zeppelin\n" * 120_000)
    (tmp_path / "outside.md").write_text("# Zeppelin\n")
    (project.root / "link.md").symlink_to(tmp_path / "outside.md")
    project.write("README.md", f"# Keys\n\nThe zeppelin pays with {KEY}\n")
    # Tracked, the folder is refused for the notes: it gets no `.git`, and git does not ignore it.
    project.git("add", "wiki")

    hits = Searcher(start()).hits("zeppelin")

    assert [hit["path"] for hit in hits] == ["README.md"]
    assert KEY[8:] not in hits[0]["snippet"]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "a.md",
            "---\ntitle: x\n---\n# C#\n\n````sh\n```\n# no\n````\n\nTwo\n---\ntext\n\n---\n\n# Three ##\nend\n",
            [("C#", 4, 13), ("Two", 11, 13), ("Three", 17, 18)],
        ),
        (
            "a.rst",
            "=====\n Top\n=====\n\nOne\n===\n\ntext\n\n----\n\nInner\n~~~~~\n\nTwo\n===\nend\n",
            [("Top", 2, 17), ("One", 5, 12), ("Inner", 12, 12), ("Two", 15, 17)],
        ),
    ],
)
def test_a_section_ends_before_the_next_heading_that_is_not_below_it(path, text, expected):
    assert [(each.name, each.start, each.end) for each in sections_in(path, text.split("\n"))] == expected
