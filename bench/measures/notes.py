"""10,000 notes through the proxy: the first index, a search, a write beside git's own, and citations and links.

10,000 notes of made-up words, each with two wiki links, in an existing git repository, on ext4. The git baseline
has `core.fsync=committed,reference`.
"""

import itertools
import os
import random
import statistics

from bench.figures import Figure, duration, median_within, memory_under, require, spread
from bench.repository import timed
from tests.support.project import Project

NOTES = 10_000
SEARCHES = 300
WRITES = 60
SPACES = ("shared", "projects", "systems", "tools", "team")
# git flushes neither loose objects nor references unless it is told to, and Sidecar flushes both.
DURABLE_GIT = ("-c", "core.fsync=committed,reference", "-c", "gc.auto=0")


class Prose:
    """Made-up words that are as unevenly common as real ones: the nth is drawn with weight 1/n."""

    def __init__(self, chance):
        self._chance = chance
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
        self._words = ["".join(chance.choices(syllables, k=chance.randint(2, 5))) for _ in range(30_000)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def words(self, count):
        return " ".join(self._chance.choices(self._words, cum_weights=self._weights, k=count))

    def note(self, cites, links=()):
        sections = "".join(f"## {self.words(2)}\n\n{self.words(70)}.\n\n" for _ in range(3))
        linking = "".join(f"\n[[note-{number}]]\n" for number in links)
        return f"# {self.words(4)}\n\n{sections}" + (f"See `{cites}`.\n" if cites else "") + linking


def run(lab):
    chance = random.Random(1)
    prose = Prose(chance)
    sources = {f"src/part{n}.py": f"def work{n}():\n    return {n}\n".encode() for n in range(200)}
    repository = lab.repository(sources, lab.no_model())
    cited = (chance.choice(list(sources)) if number % 10 == 0 else None for number in range(NOTES))
    texts = {
        f"{SPACES[number % 5]}/note-{number}.md": prose.note(cites, [(number + step) % NOTES for step in (1, 7)])
        for number, cites in enumerate(cited)
    }
    folder, by_hand = (_committed(lab.folder / name, texts) for name in ("notes", "by-hand"))
    repository.location.make_state_folder()
    (repository.location.state / "config.toml").write_text(f'knowledge.folder = "{folder.root}"\n')

    def first_search():
        client = repository.proxy()
        require(_ask(client, "search_knowledge", query=prose.words(1))["hits"], "The first search found nothing.")
        return client

    seconds, client = timed(first_search)
    megabytes = sum(map(len, texts.values())) / 1e6
    measure = f"first index of {NOTES:,} notes ({megabytes:.0f} MB), from a cold start to the first hit"
    yield Figure(measure, duration(seconds), "10 s", seconds <= 10, {"s": seconds})
    yield _searches(client, texts, chance)
    yield _writes(client, by_hand, prose)
    yield from _citations_and_links(repository, client, prose)
    yield memory_under(f"daemon memory with {NOTES:,} notes", repository.daemon().memory_info().rss, 200)


def _citations_and_links(repository, client, prose):
    """The daemon's processor time, with its children's, which a busy machine changes little."""
    daemon = repository.daemon()

    def figure(measure, times, act):
        before = sum(daemon.cpu_times()[:4])
        for number in range(times):
            act(number)
        seconds = (sum(daemon.cpu_times()[:4]) - before) / times
        return Figure(
            f"{measure} among {NOTES:,} notes, in processor time", duration(seconds), "", None, {"s": seconds}
        )

    def write(number):
        content = prose.note(f"src/part{number}.py::work{number}", [number])
        _ask(client, "write_document", path=f"team/cites-{number}.md", content=content, commit_message="Add")

    def append(number):
        _ask(client, "append_document", path=f"team/cites-{number}.md", text="More.", commit_message="Add")

    def read(number):
        require(_ask(client, "get_document", path=f"team/cites-{number}.md")["changes"][0]["diff"], "It has no diff.")

    def move(number):
        moved = _ask(client, "move_document", path=f"shared/note-{number * 5}.md", new_path=f"team/moved-{number}.md")
        require(moved["relinked"], "No link followed.")

    yield figure("write_document with a citation", WRITES, write)
    yield figure("append_document to such a note", WRITES, append)
    for number in range(WRITES):
        repository.write(f"src/part{number}.py", f"def work{number}():\n    return None\n")
    repository.finish_symbols()
    yield figure("get_document with its code's diff", WRITES, read)
    yield figure("move_document with the links to it", 20, move)
    yield figure("`sidecar notes check`", 1, lambda _: repository.sidecar("notes", "check"))


def _committed(root, texts):
    folder = Project.create(root)
    for path, text in texts.items():
        folder.write(path, text)
    folder.git("config", "gc.auto", "0")
    folder.commit()
    folder.git("repack", "-adq")
    os.sync()
    return folder


def _ask(client, tool, **arguments):
    result = client.call(tool, **arguments)
    require(not result.failed, f"{tool} failed: {result.text}")
    return result.json


def _searches(client, texts, chance):
    """Each query is one to three neighbouring words of some note, so common words are asked for most."""
    seconds = []
    for text in chance.sample(list(texts.values()), SEARCHES):
        words = text.split("\n")[4].split()
        start = chance.randrange(len(words) - 3)
        query = " ".join(words[start : start + chance.randint(1, 3)])
        took, answer = timed(lambda query=query: _ask(client, "search_knowledge", query=query))
        require(answer["hits"], f"Nothing was found for {query!r}.")
        seconds.append(took)
    return median_within(f"search_knowledge among {NOTES:,} notes", seconds, 0.015)


def _writes(client, by_hand, prose):
    def with_sidecar(path, text):
        _ask(client, "write_document", path=path, content=text, commit_message="Add")

    def with_git(path, text):
        by_hand.write(path, text)
        by_hand.git(*DURABLE_GIT, "add", path)
        by_hand.git(*DURABLE_GIT, "commit", "-qm", "Add")

    ours, gits = [], []
    for number in range(WRITES):
        note = (f"{SPACES[number % 5]}/new-{number}.md", prose.note(None))
        ours.append(timed(with_sidecar, *note)[0])
        gits.append(timed(with_git, *note)[0])
    ratio = statistics.median(ours) / statistics.median(gits)
    return Figure(
        f"write_document among {NOTES:,} notes, against `git add` plus `git commit` with fsync",
        f"{spread(ours)} against {duration(statistics.median(gits))}: {ratio:.2f}",
        "at most 2, aiming below 1",
        ratio <= 2,
        {"sidecar_s": ours, "git_s": gits},
    )
