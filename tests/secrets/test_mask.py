"""A secret in a source is in nothing that Sidecar writes, answers or sends, and ordinary code is left as it is."""

import json
import sqlite3
from contextlib import closing

import pytest

from sidecar.brains.index.read_source import SourceFile
from sidecar.secrets.values import MASK
from sidecar.syntax.registry import syntax_error

BODY = "q7Rw2Lm9Xc4Vb8Nk1Jh6Gf3Ds5Ap0Zt7Yu2Io9Pe"
KEY = "sk_live" + f"_{BODY}"
PASSWORD = "Tr0ub" + "4dor"
BEGIN, END = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"

# «» stands around what must be masked.
SOURCES = {
    "a.py": f'''# STRIPE_KEY = "«{KEY}»"
"""Log in with password: «Blue-Falcon-42»."""
PEM = """{BEGIN}
«{BODY}{BODY}»
«{BODY[::-1]}»
«Zm9v==»
{END}"""
URL = "postgres://app:«p@ssW0rd!x»@db/app"
SECRET_KEY = (
    "«$k(2x!v#m9@q7^z&w4)r8=t1+b5*n3_c6»"
)
MAPS_KEY = b"«{BODY[3:30]}»"
def connect(password: str | None = "«{PASSWORD}»", token=os.getenv("API_TOKEN", "«{BODY[5:]}»")):
    return login("root", "«{PASSWORD}»", os.environ.get("DB_PASSWORD", "«Winter2026!»"))
def check(form, token: str, secret: Sha256Digest):
    password = form.password
    password = password1
    token = b64token2x9
    fields = ("password", "password2", "api_key")
    labels = {{"password": "Enter your password", "token": "reset-token"}}
    return f"password={{password!r}}", token.startswith("{BEGIN}")
''',
    "a.ts": f"""const apiKey: string =
  "«{BODY}»";
const pem = "{BEGIN}\\n" +
  "«{BODY[::-1]}»\\n" +
  "«Zm9v»\\n" + "{END}";
const headers = {{ Authorization: "Basic «{BODY[2:]}»" }}, password = process.env.PASSWORD || "«{PASSWORD}»";
interface Login {{ password: string; token?: JWT2Token }}
""",
    "a.go": f'package a\n\nvar password string = "«{PASSWORD}»"\nconst token = `«{BODY}»`\n',
    "a.rs": f'const API_KEY: &str = "«{BODY}»";\n',
    "a.c": f'#define DB_PASSWORD "«{PASSWORD}»"\nchar secret[] = "«{BODY}»";\n',
    "A.java": f'class A {{ void f() {{ db.setPassword("«{PASSWORD}»"); this.password = password; }} }}\n',
    "a.php": f"<?php\ndefine('DB_PASSWORD', '«{PASSWORD}»');\n$password = $hash2;\n",
    "a.sh": f"export PGPASSWORD=«swordfish»\nTOKEN=$(cat token)\ncurl 'https://a.test/?token=«{BODY}»&page=2'\n",
    "a.yaml": f"db:\n  password: «{PASSWORD}»\n  secret: ${{SECRET}}\n",
    "a.json": f'{{"private_key": "{BEGIN}\\n«{BODY}»\\n«Zm9v»\\n{END}\\n", "password": "«admin123»"}}\n',
}


@pytest.mark.parametrize("path", SOURCES)
def test_only_the_values_are_masked_and_the_code_still_parses(path):
    pieces = SOURCES[path].replace("»", "«").split("«")

    text = SourceFile(path, "".join(pieces).encode()).text

    assert text == MASK.join(pieces[::2])
    assert syntax_error(path, text) is None


def leaks_in(*texts):
    return [value for value in (BODY, PASSWORD) for text in texts if value.lower() in text.lower()]


def stored(project):
    files = [*project.location.state.rglob("*"), *(project.root / name for name in project.brains())]
    return [file.read_bytes().decode("latin-1") for file in files if file.is_file()]


@pytest.fixture
def pay(project):
    project.write("pay.py", f'# STRIPE_KEY = "{KEY}"\n\n\ndef charge(password="{PASSWORD}"):\n    return 1\n')


def test_no_answer_file_or_prompt_holds_it(project, pay, start, ollama):
    project.write(".brain/context.md", f"# Shop\n\nThe key is {KEY}.\n")
    daemon = start()
    daemon.settle()
    client = daemon.client()
    ollama.answer = lambda _: f'KEY = "{MASK}"\n'

    brain, found = client.get_brain("pay.py"), client.call("search_code", query="STRIPE_KEY").text
    saved = client.call("codebrain_generate", prompt="Copy", files=["pay.py"], use_brain=True, save_to="copy.py")
    polished = client.call("codebrain_polish", files=["pay.py"], instructions="Tidy").text

    assert MASK in found and "L4" in brain and MASK in ollama.calls[0].prompt
    assert "Nothing was saved" in saved.text and not (project.root / "copy.py").exists()
    assert "put them back" in polished
    right, wrong = (client.call("search_code", query=KEY.replace("Rw", letters)).text for letters in ("Rw", "Zq"))
    assert right == wrong
    spellings = ("charge", "pay.py", "pay.py:1-5", "pay.py:1")
    read = [client.call("read_symbol", symbols=[each]).text for each in spellings]
    read.append(client.call("find_references", symbol="charge").text)
    assert all(MASK in text for text in read) and leaks_in(*read) == []
    assert leaks_in(brain, found, client.call("repo_map").text, repr(ollama.calls), *stored(project)) == []


def test_what_an_earlier_release_stored_is_masked_with_no_new_call(project, pay, start, ollama):
    daemon = start()
    daemon.settle()
    daemon.stop()
    with closing(sqlite3.connect(project.location.state / "index.db")) as index, index:
        edition = json.loads(index.execute("SELECT record FROM prose").fetchone()[0])
        edition["prose"] |= {"purpose": f"Charges with {KEY}.", "gotchas": [f"It falls back on {PASSWORD}."]}
        index.execute("UPDATE prose SET record = ?", [json.dumps(edition).encode()])
        index.execute(
            "INSERT INTO prose VALUES ('of a deleted file', ?, 9e9)", [json.dumps(edition).replace(PASSWORD, "")]
        )
        index.execute("PRAGMA user_version = 1")
    ollama.calls.clear()

    daemon.start()
    daemon.settle()

    brain = daemon.client().get_brain("pay.py")
    assert f"Charges with {MASK}." in brain and f"falls back on {MASK}." in brain and "prose: fresh" in brain
    assert leaks_in(*stored(project)) == [] and ollama.calls == []


def test_adopted_prose_is_masked(project, pay, start):
    digest = SourceFile("pay.py", project.read("pay.py").encode()).digest
    header = f"---\nsource_hash: {digest}\nmodel: other\n---\n"
    project.write("pay.py.brain", f"{header}## Purpose\nCharges with {KEY} or {PASSWORD}.\n")

    assert f"Charges with {MASK} or {MASK}." in start().client().get_brain("pay.py")
