"""An editor's start with the daemon running, beside codegraph's, and the proxy's memory.

Eleven launches each, in turn, from process start through `initialize` to the answer to `tools/list`. Both daemons are
running and have served an editor. codegraph starts through its npm launcher. Memory is the resident set; a MB is a
million bytes.
"""

import psutil

from bench.figures import against_peer, memory_under, require
from bench.peer import codegraph_on
from bench.repository import list_tools, timed
from tests.support.project import wait_until

RUNS = 11


def run(lab):
    files = lab.django()
    peer = codegraph_on(lab, files)
    peer.init()
    repository = lab.repository(files, lab.no_model())
    repository.sidecar("up")

    # A first editor on each side stays open, and has made its daemon load all that it needs.
    editor = list_tools(repository.proxy)
    for path in repository.summarised():
        editor.get_brain(path)
    answer = list_tools(peer.proxy).request("tools/call", {"name": "codegraph_explore", "arguments": {"query": "url"}})
    require(not answer.get("isError"), f"codegraph does not answer: {answer}")
    wait_until(peer.daemon_pid)

    ours, theirs = [], []
    for _ in range(RUNS):
        seconds, client = timed(list_tools, repository.proxy)
        ours.append(seconds)
        client.close()
        seconds, client = timed(list_tools, peer.proxy)
        theirs.append(seconds)
        peer.hang_up(client)
    measure = "proxy launch to `tools/list`, daemon running, against codegraph's"
    yield against_peer(measure, ours, theirs, 1 / 3, "a third")
    yield memory_under(
        "proxy memory, after reading every brain", psutil.Process(editor.process.pid).memory_info().rss, 15
    )
