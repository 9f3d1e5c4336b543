"""The daemon's memory after use, and its CPU and writes while idle: with all prose written, and with Ollama down.

Two daemons, one with all prose written and one with Ollama down. An editor reads every brain and stays connected. Once
the search index is built, they idle for two minutes, and on until both have rescanned, which can take ten. CPU includes
the daemon's git processes. Writes are changed files in the repository, `.git` and HOME, and the kernel's count of bytes
written where there is one.
"""

import time
from dataclasses import dataclass

from bench.figures import Figure, memory_under
from bench.measures.search import wait_for_index
from bench.repository import changed_between, list_tools, stamps
from sidecar.text import counted

SHORTEST_SECONDS = 120
# Past the pause that the daemon makes between two rescans of Django.
LONGEST_SECONDS = 630
_SETTLE_SECONDS = 5


@dataclass(frozen=True)
class Usage:
    """`git_cpu` is that of the daemon's children: an idle one runs git only to rescan."""

    at: float
    cpu: float
    git_cpu: float
    written_bytes: int
    memory: int

    @classmethod
    def of(cls, process):
        times = process.cpu_times()
        git_cpu = times.children_user + times.children_system
        written = process.io_counters().write_bytes if hasattr(process, "io_counters") else 0
        return cls(time.monotonic(), times.user + times.system + git_cpu, git_cpu, written, process.memory_info().rss)


def run(lab):
    files = lab.django()
    complete = lab.repository(files, lab.stand_in())
    complete.finish_prose()
    waiting = lab.repository(files, lab.no_model())
    waiting.sidecar("up")
    repositories = {"prose complete": complete, "Ollama down": waiting}
    for repository in repositories.values():
        editor = list_tools(repository.proxy)
        for path in repository.summarised():
            editor.get_brain(path)
        wait_for_index(repository, editor)
        repository.finish_symbols()

    time.sleep(_SETTLE_SECONDS)
    before = stamps(lab.folder)
    windows = _idle([repository.daemon() for repository in repositories.values()])
    written = changed_between(before, stamps(lab.folder))
    for (state, repository), (first, last) in zip(repositories.items(), windows, strict=True):
        others = tuple(f"{other.root}/" for other in repositories.values() if other is not repository)
        yield memory_under(f"daemon memory, {state}", max(first.memory, last.memory), 200)
        yield _idle_figure(state, first, last, [path for path in written if not path.startswith(others)])


def _idle(daemons):
    """Each daemon's usage before and after a wait in which all of them rescanned."""
    firsts = [Usage.of(daemon) for daemon in daemons]
    time.sleep(SHORTEST_SECONDS)
    while time.monotonic() - firsts[0].at < LONGEST_SECONDS:
        if all(Usage.of(daemon).git_cpu > first.git_cpu for daemon, first in zip(daemons, firsts, strict=True)):
            break
        time.sleep(1)
    # A rescan goes on after its git has ended.
    time.sleep(_SETTLE_SECONDS)
    return [(first, Usage.of(daemon)) for daemon, first in zip(daemons, firsts, strict=True)]


def _idle_figure(state, first, last, files):
    seconds = last.at - first.at
    share = (last.cpu - first.cpu) / seconds
    written = last.written_bytes - first.written_bytes
    return Figure(
        f"idle daemon, {state}",
        f"{share:.2%} of a core over {seconds:.0f} s; {counted(len(files), 'file')} and {written:,} bytes written",
        "under 0.5%, no writes",
        share < 0.005 and not files and not written,
        {"cpu_share": share, "s": seconds, "files": files, "written_bytes": written},
    )
