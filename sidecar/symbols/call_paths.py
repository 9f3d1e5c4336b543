"""Answers `A -> B` with the shortest chains of calls, and `A ->` with a tree of what A calls."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, pairwise

from sidecar.brains.index.path_rules import is_test
from sidecar.brains.lookup import relative_path
from sidecar.errors import InvalidRequest, NotFound
from sidecar.symbols.calls import CallGraph, Link, Spans, Step, is_function
from sidecar.symbols.listing import around, shortened, symbol_rows, text_of
from sidecar.symbols.outline import short_name
from sidecar.symbols.spelling import Spelling, names_in, symbols_spelt
from sidecar.symbols.usage import choices, likeliest
from sidecar.symbols.view import CodeView
from sidecar.syntax.resolver import folder_of, name_of
from sidecar.syntax.symbols.references import Reference, find_references
from sidecar.syntax.symbols.table import CONTAINER_KINDS
from sidecar.syntax.symbols.values import Symbol
from sidecar.system.paths import is_absolute, with_slashes
from sidecar.text import one_line

_MOST_STARTS = 8
_MOST_CHAINS = 3
_MOST_STEPS = 30
_MOST_STEPS_BACK = 4
_MOST_FILES_BACK = 60
# Another chain is shown if it is no more than this much longer than the best.
_SLACK = 3
_TREE_BYTES = 2900
_MOST_NAMED = 3
_FEW_LINES = 5
_MANY_LINES = 25
# How many plain calls each link counts as, so that what is certain comes first.
_LENGTHS = {Link.CALL: 1.0, Link.CLOSURE: 1.0, Link.VARIABLE: 1.0, Link.VALUE: 1.5, Link.ASSIGNED: 1.5}
_LENGTHS |= {Link.IMPLEMENTATION: 2.0, Link.POSSIBLE: 3.0}
_MARKS = {Link.VALUE: "as a value", Link.CLOSURE: "closure", Link.POSSIBLE: "possible, by name alone"}
_LATE = "The search ran out of time; ask again, since the files that it parsed are kept."

Chain = tuple[Step, ...]
Function = tuple[Symbol, Spans]


def call_path_rows(view: CodeView, spelling: Spelling) -> list[str]:
    """With several arrows, each leg is answered by itself."""
    ends = [replace(spelling, onward=()), *(_placed(view, each) if each else None for each in spelling.onward)]
    rows: list[str] = []
    for start, goal in pairwise(ends):
        assert start is not None
        rows += _leg(view, start, goal)
    if view.index.missed or not view.index.is_whole:
        rows.append("It may be incomplete, since files changed or are still being read; ask again.")
    return rows


def _placed(view: CodeView, given: str) -> Spelling:
    spelling = Spelling.of(given)
    spelt = with_slashes(spelling.path)
    if is_absolute(spelt) or spelt.startswith("./"):
        return replace(spelling, path=relative_path(view.index.worktree.root, spelling.path))
    return spelling


def _leg(view: CodeView, start: Spelling, end: Spelling | None) -> list[str]:
    symbols = symbols_spelt(view, start)
    starts = likeliest(view, symbols)
    if len(starts) > (_MOST_STARTS if end else 1):
        return choices(view, symbols, start.given).splitlines()
    starts = [each for symbol in starts for each in _functions_of(view, symbol)]
    goal = _Goal.of(view, end) if end else None
    with_tests = any(_is_a_test(view, each.path) for each in starts) or (goal is not None and goal.is_in_tests)
    graph = CallGraph(view, with_tests=with_tests, ends={each.path for each in starts})
    if goal is not None:
        return _chain_rows(view, graph, starts, goal, start.given)
    if len(starts) > 1:
        return [f"`{start.given}` is no function; start from one of its own:", *symbol_rows(view, starts[:50])]
    return _Tree(view, graph, starts[0]).rows()


def _is_a_test(view: CodeView, path: str) -> bool:
    """A module that is just called `test`, and that the product imports, is a library's aid for its users' tests."""
    is_an_aid = name_of(path).partition(".")[0] in ("test", "tests") and not all(
        map(is_test, view.index.importers(path))
    )
    return is_test(path) and not is_an_aid


def _functions_of(view: CodeView, symbol: Symbol) -> list[Symbol]:
    """A class stands for its methods."""
    if view.definition(symbol).kind not in CONTAINER_KINDS:
        return [symbol]
    definitions = view.index.table(symbol.path).definitions
    members = (each for each in definitions if is_function(each) and each.name.rpartition(".")[0] == symbol.name)
    if found := list(dict.fromkeys(Symbol(symbol.path, each.name) for each in members)):
        return found
    raise InvalidRequest(f"{one_line(str(symbol))} has no function to start from; name a function or a method.")


@dataclass(frozen=True)
class _Goal:
    """The definitions that end a chain. So does any call of `name`, if it is set, on a line that fits `written`."""

    given: str
    symbols: frozenset[Symbol]
    name: str = ""
    written: re.Pattern[str] | None = None

    @classmethod
    def of(cls, view: CodeView, spelling: Spelling) -> "_Goal":
        names = names_in(spelling.given)
        try:
            found = symbols_spelt(view, spelling)
        except NotFound:
            if not names or "/" in spelling.path or not view.index.mentioning(names[-1]):
                raise
            written = re.compile(r"(?:\(\))?\W{1,3}".join(map(re.escape, names[-2:]))) if names[1:] else None
            return cls(spelling.given, frozenset(), names[-1], written)
        parts = frozenset(part for each in found for part in view.meanings.parts(each))
        return cls(spelling.given, parts, names[0] if len(names) == 1 else "")

    @property
    def is_in_tests(self) -> bool:
        return bool(self.symbols) and not self.name and all(is_test(each.path) for each in self.symbols)

    def reached_by(self, view: CodeView, step: Step) -> bool:
        if step.callee in self.symbols or (step.link is Link.CALL and step.named in self.symbols):
            return True
        if not self.name or step.name != self.name or step.link is Link.IMPLEMENTATION:
            return False
        line = "".join(view.lines(step.path)[step.use.line - 1 : step.use.line]) if self.written else ""
        return self.written is None or self.written.search(line) is not None


def _length(step: Step) -> float:
    return _LENGTHS[step.link] + min(step.rank, 10) / 10


def _chains(view: CodeView, graph: CallGraph, starts: Sequence[Symbol], goal: _Goal) -> Iterator[tuple[Symbol, Chain]]:
    """The shortest first. No chain has a function twice, and no two have the same functions before their end."""
    order = count()
    waiting: list[tuple[float, int, Symbol, Chain, bool]] = [(0, next(order), each, (), False) for each in starts]
    visits: Counter[Function] = Counter()
    longest = float("inf")
    while waiting:
        length, _, start, chain, is_whole = heapq.heappop(waiting)
        if length > longest:
            return
        if is_whole:
            longest = min(longest, length + _SLACK)
            yield start, _through_namesakes(graph, goal, start, chain)
            continue
        passed: list[Function] = [(start, ()), *((step.callee, step.overloads) for step in chain if step.callee)]
        visits[passed[-1]] += 1
        if visits[passed[-1]] > _MOST_CHAINS or len(chain) >= _MOST_STEPS:
            continue
        steps = sorted(graph.steps(*passed[-1]), key=_length)
        if ends := [step for step in steps if goal.reached_by(view, step)]:
            last = next((step for step in ends if step.callee and step.use == ends[0].use), ends[0])
            heapq.heappush(waiting, (length + _length(last), next(order), start, (*chain, last), True))
        seen = set(passed)
        for step in steps:
            if step.callee and not _is_among(step.callee, step, seen) and not goal.reached_by(view, step):
                seen.add((step.callee, step.overloads))
                heapq.heappush(waiting, (length + _length(step), next(order), start, (*chain, step), False))


def _is_among(callee: Symbol, step: Step, functions: set[Function]) -> bool:
    return (callee, ()) in functions or (callee, step.overloads) in functions


def _through_namesakes(graph: CallGraph, goal: _Goal, start: Symbol, chain: Chain) -> Chain:
    """Goes on while the end calls another definition that fits the goal, as a method may call a function."""
    while (last := chain[-1].callee) and (left := goal.symbols - {start, *(step.callee for step in chain)}):
        steps = graph.steps(last, chain[-1].overloads)
        onward = next((step for step in steps if step.link is Link.CALL and step.callee in left), None)
        if onward is None:
            break
        chain = (*chain, onward)
    return chain


def _spans_of(view: CodeView, symbol: Symbol, overloads: Spans) -> Spans:
    definition = view.definition(symbol)
    return overloads or ((definition.start, definition.end),)


def _written(spans: Spans) -> str:
    return " ".join(f"L{first}" if first == last else f"L{first}-{last}" for first, last in spans)


def _chain_rows(view: CodeView, graph: CallGraph, starts: Sequence[Symbol], goal: _Goal, given: str) -> list[str]:
    starts = [*starts, *(each for start in starts for each in graph.implementations(start, start.path)[:_MOST_STARTS])]
    rows: list[str] = []
    shown: list[tuple[Symbol, Chain]] = []
    for start, chain in _chains(view, graph, list(dict.fromkeys(starts)), goal):
        if len(shown) == _MOST_CHAINS:
            return [*rows, "There are more chains; name a step between, as A -> B -> C."]
        shared = max((_shared(chain, other) for first, other in shown if first == start), default=0)
        rows += [f"Or{', after the same start' if shared else ''}:"] if shown else []
        ending = max((_shared(chain[::-1], other[::-1]) for _, other in shown), default=0)
        written = list(_rows_of_chain(view, graph, start, chain, shared))
        rows += [*written[: max(len(written) - ending, 1)], "… and on as above."] if ending > 1 else written
        last = chain[-1].callee
        if last and all(last != other[-1].callee for _, other in shown):
            rows += _implemented(view, graph.implementations(last, chain[-1].path))
        shown.append((start, chain))
    if graph.is_spent:
        cut = _LATE if graph.is_late else "The search stopped at its limit; start nearer, or name a step between."
        return [*rows, cut] if rows else [f"No chain of calls from `{given}` to `{goal.given}` was found. {cut}"]
    return rows or [
        f"No chain of calls from `{given}` to `{goal.given}` was found. One may go through a parameter, a value of "
        f"unknown type or a library. `{given} ->` shows what it calls.",
        *_caller_rows(view, goal),
    ]


def _caller_rows(view: CodeView, goal: _Goal) -> Iterator[str]:
    """The way back from the goal, for as long as one function alone leads to it, and then those that do."""
    ends = sorted(goal.symbols)
    seen = set(ends)
    while len(ends) == 1 and len(seen) <= _MOST_STEPS_BACK:
        end = ends[0]
        if len(view.index.mentioning(end.simple_name)) > _MOST_FILES_BACK:
            return
        uses = [at for at in find_references(view.meanings, end) if at.certain and at.kind != "import"]
        callers = {Symbol(at.path, around(view, at)): at for at in uses if not is_test(at.path) or is_test(end.path)}
        ends = [each for each in callers if each.name and each not in seen]
        seen.update(ends)
        places = [f"{short_name(each.name)} at {each.path}:{callers[each].line}" for each in ends[:_MOST_NAMED]]
        more = f" and {len(ends) - _MOST_NAMED:,} more" if ends[_MOST_NAMED:] else ""
        yield from [f"{short_name(end.name)} is used by {', '.join(places)}{more}"] if ends else ()


def _shared(chain: Chain, other: Chain) -> int:
    return next((at for at, pair in enumerate(zip(chain, other, strict=False)) if pair[0] != pair[1]), 0)


def _rows_of_chain(view: CodeView, graph: CallGraph, start: Symbol, chain: Chain, first: int) -> Iterator[str]:
    """A row for each function with the line that leads on, and a path wherever it changes."""
    path = ""
    for at in range(first, len(chain) + 1):
        reaching, leaving = chain[at - 1] if at else None, chain[at] if at < len(chain) else None
        symbol = reaching.callee if reaching else start
        if symbol is None:
            yield f"{short_name(chain[-1].name)} (outside this repository, or on a value of unknown type)"
            return
        line = leaving.use.line if leaving and leaving.path == symbol.path else 0
        holding = tuple((at.start, at.end) for at in view.meanings.definitions(symbol) if at.start <= line <= at.end)
        spans = holding[:1] or _spans_of(view, symbol, reaching.overloads if reaching else ())
        name = short_name(symbol.name) if symbol.path == path else f"{symbol.path}::{short_name(symbol.name)}"
        row = f"{name} {_written(spans)}{_mark(view, graph, reaching)}"
        if leaving:
            text = text_of(view, Reference(leaving.path, leaving.use.line, leaving.use.column, "call", True))
            row += f"  {_place(leaving.path, leaving.use.line, symbol.path)}{text and ': '}{text}"
        path = symbol.path
        yield row


def _implemented(view: CodeView, found: Sequence[Symbol]) -> list[str]:
    more = f" and {len(found) - _MOST_NAMED:,} more" if found[_MOST_NAMED:] else ""
    return [f"Implemented by {'; '.join(symbol_rows(view, found[:_MOST_NAMED]))}{more}"] if found else []


def _mark(view: CodeView, graph: CallGraph, step: Step | None) -> str:
    """Says how the callee is reached, unless that is by a plain call."""
    if step is None or step.callee is None or step.link is Link.CALL:
        return ""
    if step.link is Link.IMPLEMENTATION and step.named:
        among = f", 1 of {step.among}" if step.among > 1 else ""
        return f" (implements {short_name(step.named.name)}{among})"
    if step.link is Link.VARIABLE:
        places = graph.assignments(step.callee)
        named = ", ".join(_place(path, line, step.callee.path) for path, line in places[:_MOST_NAMED])
        where = f", set at {named}{', …' if places[_MOST_NAMED:] else ''}" if places else ""
        return f" ({view.definition(step.callee).kind}{where})"
    return f" ({_MARKS.get(step.link) or ('makes its value' if step.use.kind == 'call' else 'its value')})"


def _place(path: str, line: int, beside: str) -> str:
    return str(line) if path == beside else f"{shortened(path, beside)}:{line}"


@dataclass
class _Branch:
    symbol: Symbol
    row: str
    depth: int = 0
    place: int = 0
    overloads: Spans = ()
    branches: list["_Branch"] = field(default_factory=list)


class _Tree:
    """Grows by the nearest callee first, so that it goes deep in the start's own file before it goes wide in others."""

    def __init__(self, view: CodeView, graph: CallGraph, start: Symbol) -> None:
        self._view = view
        self._graph = graph
        overloads = tuple((each.start, each.end) for each in view.meanings.definitions(start) if each.takes)
        spans = _written(_spans_of(view, start, overloads))
        self._root = _Branch(start, f"{start.path}::{short_name(start.name)} {spans}")
        self._shown: set[Function] = {(start, ())}
        self._is_cut = False

    def rows(self) -> list[str]:
        self._grow()
        rows = list(self._rows_of(self._root))
        start = self._root.symbol
        implemented = _implemented(self._view, self._graph.implementations(start, start.path))
        stopped = _LATE if self._graph.is_late else "The search stopped at its limit."
        spent = [stopped] if self._graph.is_spent else []
        if len(rows) == 1 and not self._is_cut and not spent:
            return [*rows, "No call of anything in this repository was found.", *implemented]
        legend = "Rows: the call's line, the callee (once), its line. No path, or no folder: as its caller's."
        cut = " Cut at each +N, with N callees left out; ask `name ->` there." if self._is_cut else ""
        return [*rows, *implemented, legend + cut, *spent]

    def _steps(self, branch: _Branch) -> Iterator[tuple[Symbol, Step]]:
        """Leaves out a type with no constructor, and a property, constant or base method that calls nothing."""
        steps = self._graph.steps(branch.symbol, branch.overloads)
        bases = {step.named for step in steps if step.link is Link.IMPLEMENTATION}
        for step in steps:
            if step.callee is None or step.rank >= _MOST_NAMED:
                continue
            kind = self._view.definition(step.callee).kind
            may_be_idle = kind in ("property", "constant") or (step.callee in bases and step.link is Link.CALL)
            is_idle = may_be_idle and not any(each.callee for each in self._graph.steps(step.callee, step.overloads))
            if kind not in CONTAINER_KINDS and not is_idle:
                yield step.callee, step

    def _grow(self) -> None:
        order = count()
        waiting: list[tuple[float, int, _Branch, int, Symbol, Step]] = []

        def offer(branch: _Branch, distance: float) -> None:
            for place, (callee, step) in enumerate(self._steps(branch)):
                further = distance + self._distance(branch, callee, step)
                heapq.heappush(waiting, (further, next(order), branch, place, callee, step))

        offer(self._root, 0)
        size = len(self._root.row)
        while waiting and not self._graph.is_spent:
            distance, _, parent, place, callee, step = heapq.heappop(waiting)
            if _is_among(callee, step, self._shown):
                continue
            branch = _Branch(callee, self._row(parent.symbol, callee, step), parent.depth + 1, place, step.overloads)
            size += branch.depth + len(branch.row.encode()) + len(" +9")
            if size > _TREE_BYTES:
                return
            self._shown.add((callee, step.overloads))
            parent.branches.append(branch)
            offer(branch, distance)

    def _distance(self, caller: _Branch, callee: Symbol, step: Step) -> float:
        path, definition = caller.symbol.path, self._view.definition(callee)
        away = 0 if callee.path == path else 1 if folder_of(callee.path) == folder_of(path) else 2
        if step.link is Link.VARIABLE:
            return _LENGTHS[step.link]
        is_small = definition.end - definition.start < _FEW_LINES or definition.kind == "property"
        is_constructor = step.named is not None and step.link is Link.CALL
        length = 1 + step.rank if step.link is Link.IMPLEMENTATION else _LENGTHS[step.link]
        distance = length + (away if caller.depth else away / 2) + is_constructor + is_small
        # A long function of the same file, or one whose result is returned, most likely carries the work on.
        line = "".join(self._view.lines(step.path)[step.use.line - 1 : step.use.line])
        is_main = line.lstrip().startswith("return ") or (not away and definition.end - definition.start > _MANY_LINES)
        return distance / 3 if is_main and not is_constructor else distance

    def _row(self, caller: Symbol, callee: Symbol, step: Step) -> str:
        file = "" if callee.path == caller.path else f"{shortened(callee.path, caller.path)}::"
        call = _place(step.path, step.use.line, caller.path)
        called = [each for each in self._view.meanings.definitions(callee) if (each.start, each.end) in step.overloads]
        line = ",".join(str(each.line) for each in called or [self._view.definition(callee)])
        return f"{call} {file}{short_name(callee.name)} L{line}{_mark(self._view, self._graph, step)}"

    def _rows_of(self, branch: _Branch) -> Iterator[str]:
        left = {(each, step.overloads) for each, step in self._steps(branch) if not _is_among(each, step, self._shown)}
        self._is_cut |= bool(left)
        yield " " * branch.depth + branch.row + (f" +{len(left)}" if left else "")
        for each in sorted(branch.branches, key=lambda each: each.place):
            yield from self._rows_of(each)
