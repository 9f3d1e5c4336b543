"""Sidecar's Python import graph against grimp's, and the brains on disk against that graph.

Pairs of importer and imported file, against grimp's direct imports. A brain's lists are cut at 4 KB, so the whole graph
is built in the benchmark's process by Sidecar's parser and resolver. That graph also leads through re-exports, which
grimp does not follow, so only its direct imports are compared. Each brain that the daemon wrote must then list only the
whole graph's edges, and count exactly the files that it leaves out.
"""

from bench import oracle
from bench.figures import Figure, require
from bench.repository import collaborators
from sidecar.syntax.graph import ImportGraph
from sidecar.syntax.registry import read_facts
from sidecar.text import decode


def run(lab):
    files = lab.downloads.wheel_files("django", "5.2")
    repository = lab.repository(files, lab.no_model())
    repository.sidecar("up")
    ours, whole = _edges({path: content for path, content in files.items() if path.endswith(".py")})
    truth = oracle.import_edges(repository.root, "django")
    require(ours and truth, "One of the two import graphs is empty.")

    precision, recall = len(ours & truth) / len(ours), len(ours & truth) / len(truth)
    yield Figure(
        "Python importers against grimp",
        f"precision {precision:.4f}, recall {recall:.4f}, of {len(truth):,} imports; "
        f"{len(whole - ours):,} more lead through re-exports",
        "0.98 each",
        min(precision, recall) >= 0.98,
        {"extra": sorted(ours - truth), "missing": sorted(truth - ours)},
    )

    lists = {path: collaborators(path, repository.brain(path)) for path in repository.summarised()}
    lists = {path: listed for path, listed in lists.items() if path.endswith(".py")}
    wrong = [path for path, (edges, left_out) in lists.items() if not _agrees(path, edges, left_out, whole)]
    cut = sum(left_out > 0 for _, left_out in lists.values())
    yield Figure(
        "Python brains on disk that agree with that graph",
        f"{len(lists) - len(wrong)} of {len(lists)}; {cut} have a cut list",
        "all",
        bool(lists) and not wrong,
        {"wrong": wrong},
    )


def _edges(files):
    """The direct imports, and all."""
    graph = ImportGraph()
    graph.update({path: read_facts(path, decode(content)) for path, content in files.items()}, {})
    direct = {(path, target) for path in files for target in graph.resolve(path)[0]}
    return direct, {(importer, path) for path in files for importer in graph.importers(path)}


def _agrees(path, listed, left_out, graph):
    """Every listed file has exactly its edges of the graph, and the count of those left out is right."""
    own = {edge for edge in graph if path in edge}
    shown = {other for edge in listed for other in edge} | {path}
    hidden = {other for edge in own for other in edge} - shown
    return listed == {edge for edge in own if shown.issuperset(edge)} and left_out == len(hidden)
