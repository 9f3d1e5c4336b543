"""Which files matter most, by PageRank over the import graph."""

from collections.abc import Mapping, Sequence

_DAMPING = 0.85
# Around a focus the walk returns home sooner, so that near files outrank the repository's usual hubs.
_FOCUSED_DAMPING = 0.5
_ROUNDS = 15

Edges = Mapping[str, Sequence[str]]


def centrality(imports: Edges, votes: Mapping[str, float]) -> dict[str, float]:
    """Each file starts with its `votes`, and hands most of what it has to the files that it imports."""
    return _walk(imports, votes, _DAMPING)


def nearness(imports: Edges, focus: Mapping[str, float]) -> dict[str, float]:
    """How near each file is to those of `focus`, along imports in either direction. Unconnected files are left out."""
    neighbours = {path: list(targets) for path, targets in imports.items()}
    for path, targets in imports.items():
        for target in targets:
            neighbours.setdefault(target, []).append(path)
    return _walk(neighbours, focus, _FOCUSED_DAMPING)


def _walk(edges: Edges, home: Mapping[str, float], damping: float) -> dict[str, float]:
    ranks = dict(home)
    for _ in range(_ROUNDS):
        earlier, ranks = ranks, dict(home)
        for path, rank in earlier.items():
            targets = edges.get(path, ())
            share = damping * rank / max(1, len(targets))
            for target in targets:
                ranks[target] = ranks.get(target, 0) + share
    return ranks
