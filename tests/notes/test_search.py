"""Search finds words and phrases in any language, and takes any punctuation."""

import random

NOTES = {
    "title.md": "# Deployment\n\nHow it goes.\n",
    "heading.md": "# Other\n\n## Deployment\n\nHow it goes.\n",
    "body.md": "# Third\n\nWe do the deployment by hand, as it goes.\n",
    "pool.md": "# Limits\n\nThe connection pool is small. Call `get_user()` or retryRequest in C++.\n",
    "apart.md": "# Summer\n\nA pool party needs no connection.\n",
    "de.md": "# Betrieb\n\nDie Datenbankverbindung prüft die Größe der Straße.\n",
    "zh.md": "# 运维\n\n数据库连接池的配置在Redis里。\n",
    "zh2.md": "# 其他\n\n据说数量很多。\n",
}
EXPECTED = {
    "deployments": ["title.md", "heading.md", "body.md"],
    "connection pool": ["pool.md", "apart.md"],
    '"connection pool"': ["pool.md"],
    '"pool connection"': [],
    "get_user()": ["pool.md"],
    "request": ["pool.md"],
    "C++": ["pool.md"],
    "party or what-not?": ["apart.md", "pool.md"],
    "Verbindungen": ["de.md"],
    "DATENBANK": ["de.md"],
    "groesse strasse": ["de.md"],
    "pru\u0308ft": ["de.md"],
    "数据": ["zh.md"],
    "池": ["zh.md"],
    "连接池配置": ["zh.md"],
    "redis 配置": ["zh.md"],
    "***": [],
}


def test_queries_find_the_right_notes_best_first(notes):
    for path, text in NOTES.items():
        notes.disk.write(path, text)
    assert {query: notes.found(query) for query in EXPECTED} == EXPECTED
    assert notes.ask("search_knowledge", query="连接池")["hits"] == [
        {"path": "zh.md", "space": "shared", "count": 1, "snippet": "数据库连接池的配置在Redis里。"}
    ]
    assert notes.found("deployment", limit=1) == ["title.md"]
    assert notes.found("deployment", space="team") == []

    chance = random.Random(1)
    pieces = [*"\"'*^:(){}[]+-,.\\%_\0 数ßİ½", "AND", "NOT", "NEAR", "title:", "pool"]
    for _ in range(100):
        assert set(notes.found("".join(chance.choices(pieces, k=6)) + "!")) <= NOTES.keys()


def test_a_write_is_found_at_once_and_a_corrupt_index_is_rebuilt(notes):
    commit = notes.write("a.md", "Aardvark\n")
    assert notes.found("aardvark") == ["a.md"]
    notes.write("a.md", "Badger\n", commit)
    assert notes.found("aardvark") == []

    notes.restart(lambda: (notes.daemon.project.location.state / "notes.db").write_bytes(b"noise" * 2000))

    assert notes.found("badger") == ["a.md"]
    assert len(notes.history("a.md")) == len(notes.audited("note.write")) == 2
