"""`search_code` on Django, and its ranking on the cases or the git histories that the environment names.

100 each of Django's names, error messages and docstring summaries, through the proxy, with no model. With
`SEARCH_CASES=FOLDER`, also MRR@10 on each `NAME.jsonl` there, whose lines are like `{"query": "Fix the retry delay",
"files": ["src/retry.ts"]}`. The tree is the folder `NAME` beside it; aiohttp 3.12.15, Sphinx 8.2.3 and gin 1.8.1 are
downloaded. Their cases are commit subjects, written by those projects' contributors. The weights were fitted on them.

With `SEARCH_HISTORIES=FOLDER`, also MRR@10 for each git clone there, on the tree and the history before each commit.
`search_commits.py` picks the commits, 130 a clone unless `SEARCH_COMMITS` says otherwise. The clones are only read.
The weights were fitted on Werkzeug, pytest, Vite, axum, jsoup and Caddy. httpx, Rich, Vue, clap, Commons Compress and
fasthttp were left out.
"""

import ast
import json
import os
import random
import statistics
from pathlib import Path

from bench.figures import Figure, median_within, memory_under, require
from bench.measures.search_commits import EXTENSIONS, cases_in
from bench.measures.search_trees import tree_for
from bench.repository import timed

_EACH_KIND = 100
_ANSWER_BYTES = 3000
_MRR = 0.74
_COMMITS = 130


def run(lab):
    if folder := os.environ.get("SEARCH_CASES"):
        yield from _ranking(lab, Path(folder))
    if folder := os.environ.get("SEARCH_HISTORIES"):
        yield from _before_commits(lab, Path(folder).resolve(), int(os.environ.get("SEARCH_COMMITS", _COMMITS)))
    yield from _django(lab)


def _ranking(lab, folder):
    sets = sorted(folder.glob("*.jsonl"))
    require(sets, f"{folder} holds no .jsonl file; set SEARCH_CASES to a folder of cases.")
    means = []
    for path in sets:
        cases = [json.loads(line) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
        require(cases, f"{path} holds no case; give it a line of JSON with `query` and `files` for each.")
        repository, editor = _served(lab, tree_for(lab.downloads, path))
        scores = [_reciprocal_rank(hits_for(editor, case["query"]), case["files"]) for case in cases]
        repository.close()
        means.append(statistics.mean(scores))
        yield Figure(f"MRR@10 on {path.stem}", f"{means[-1]:.3f} ({len(cases)} cases)", data={"scores": scores})
    mean = statistics.mean(means)
    yield Figure("MRR@10, mean of the sets", f"{mean:.3f}", str(_MRR), mean >= _MRR)


def _before_commits(lab, folder, count):
    clones = sorted(path.parent for path in folder.glob("*/.git"))
    require(clones, f"{folder} holds no git clone; set SEARCH_HISTORIES to a folder of them.")
    means = []
    for clone in clones:
        cases = cases_in(clone, count)
        require(cases, f"{clone} has no commit that changed one to three source files; is it a shallow clone?")
        repository, editor = _served(lab, {})
        objects = repository.git("-C", str(clone), "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (repository.root / ".git/objects/info/alternates").write_text(objects)
        repository.git("sparse-checkout", "set", "--no-cone", *(f"*{end}" for end in (*EXTENSIONS, ".md", ".rst")))
        scores = []
        for case in cases:
            repository.git("checkout", "-qf", "--detach", case.parent)
            wait_for_index(repository, editor)
            scores.append(_reciprocal_rank(hits_for(editor, case.query), case.files))
        repository.close()
        means.append(statistics.mean(scores))
        label = f"MRR@10 before each commit of {clone.name}"
        yield Figure(label, f"{means[-1]:.3f} ({len(cases)} commits)", data={"scores": scores})
    yield Figure("MRR@10 before each commit, mean of the clones", f"{statistics.mean(means):.3f}")


def _reciprocal_rank(hits, right):
    return next((1 / rank for rank, hit in enumerate(hits, 1) if hit["path"] in right), 0)


def _django(lab):
    files = lab.django()
    repository, editor = _served(lab, files)
    seconds = []
    sizes = []
    for kind, answers in questions(files).items():
        queries = random.Random(0).sample(sorted(answers), min(_EACH_KIND, len(answers)))
        missed = []
        for query in queries:
            took, result = timed(lambda text: editor.call("search_code", query=text), query)
            seconds.append(took)
            sizes.append(len(result.text.encode()))
            if not any((hit["path"], hit["line"]) in answers[query] for hit in _hits(result)[:1]):
                missed.append(query)
        right = f"{len(queries) - len(missed)} of {len(queries)}"
        yield Figure(f"{kind} whose first hit has the right file and line", right, data={"missed": missed})
    yield median_within("`search_code` through the proxy", seconds, 0.03)
    yield Figure("its largest answer", f"{max(sizes):,} bytes", "under 3 KB", max(sizes) < _ANSWER_BYTES)
    yield memory_under("the daemon's memory after those searches", repository.daemon().memory_info().rss, 200)


def questions(files):
    """Queries of three kinds, drawn from the code by `ast`, each with the paths and lines that answer it."""
    names, messages, summaries = {}, {}, {}
    for path, content in files.items():
        for node in ast.walk(ast.parse(content)) if path.endswith(".py") else ():
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                names.setdefault(node.name, set()).add((path, node.lineno))
                if summary := (ast.get_docstring(node) or "").partition("\n")[0]:
                    summaries.setdefault(summary, set()).update(_lines(path, node.lineno, node.body[0].end_lineno))
            elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
                for text in node.exc.args[:1]:
                    if isinstance(text, ast.Constant) and " " in str(text.value):
                        messages.setdefault(text.value, set()).update(_lines(path, text.lineno, text.end_lineno))
    return {"names": names, "error messages": messages, "docstring summaries": summaries}


def _lines(path, first, last):
    return {(path, line) for line in range(first, last + 1)}


def _served(lab, files):
    repository = lab.repository(files, lab.no_model())
    repository.sidecar("up")
    editor = repository.proxy()
    wait_for_index(repository, editor)
    return repository, editor


def wait_for_index(repository, editor):
    while "incomplete" in editor.call("search_code", query="main").json:
        require(not repository.json("status")["search"]["problem"], "The search index cannot be written.")


def hits_for(editor, query):
    return _hits(editor.call("search_code", query=query))


def _hits(result):
    require(not result.failed, f"A search failed: {result.text}")
    return result.json["hits"]
