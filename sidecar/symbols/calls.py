"""What a function leads to: its calls, their implementations, the functions that it passes on, and its closures."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import takewhile

from sidecar.brains.index.path_rules import is_test
from sidecar.symbols.deadline import Deadline
from sidecar.symbols.overloads import overloads_called
from sidecar.symbols.view import CodeView
from sidecar.syntax.resolver import folder_of
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.codebase import WORD
from sidecar.syntax.symbols.references import overrides
from sidecar.syntax.symbols.table import CONTAINER_KINDS, TYPE_KINDS, VALUE_KINDS, Definition, Use
from sidecar.syntax.symbols.terms import Term, last_name
from sidecar.syntax.symbols.values import ForeignInstance, Function, Instance, Symbol, Unknown, Value

VARIABLE_KINDS = VALUE_KINDS - {"property"}
_NO_FUNCTION = VARIABLE_KINDS | CONTAINER_KINDS | {"type", ""}

# Work is counted in uses resolved. Opening a file costs about as much as this many.
_FILE_WORK = 50
_MOST_WORK = 25_000
_MOST_NAMESAKES = 3
_MOST_ASSIGNING_FILES = 30
_MOST_ASSIGNMENTS = 6
_MOST_VALUE_LINES = 30
_COMPOUND = re.compile(r"[a-z\d]_[a-z]|[a-z][A-Z]")
_FUNCTION_TYPE = re.compile(r"(?:type )?\w+(?:\[.*?\])? func\(|.*\bdelegate ")
_ASSIGNMENT = re.compile(r"(?:\[[^\]]*\])?\s*(?::[^=:()]+)?[|?+&:]{0,2}=(?![=>])")
_KEY = re.compile(r":(?!:)\s*\S")


# The first and last lines of some of a function's overloads. None at all stands for the whole function.
Spans = tuple[tuple[int, int], ...]


class Link(Enum):
    CALL = auto()
    # The callee is named but not called here, as when it is an argument.
    VALUE = auto()
    CLOSURE = auto()
    IMPLEMENTATION = auto()
    # The callee is a variable or field, whose own steps lead to what is assigned to it.
    VARIABLE = auto()
    ASSIGNED = auto()
    POSSIBLE = auto()


@dataclass(frozen=True)
class Step:
    """A use of `name`. There is no `callee` if that is outside the repository, or not known.

    `named` is what the code names in the callee's place: a class for its constructor, or a base method. Of that
    method's `among` implementations this is the likeliest if its `rank` is 0. `overloads` are those of the
    callee that the use may mean.
    """

    path: str
    use: Use
    name: str
    callee: Symbol | None
    link: Link = Link.CALL
    named: Symbol | None = None
    rank: int = 0
    among: int = 0
    overloads: Spans = ()


class CallGraph:
    """Worked out as it is asked about. Tests are left out, unless it is `with_tests` or they are among the `ends`."""

    def __init__(self, view: CodeView, *, with_tests: bool, ends: Collection[str]) -> None:
        self._view = view
        self._meanings = view.meanings
        self._with_tests = with_tests
        self._ends = ends
        self._work = 0
        self._deadline = Deadline(view.timed)
        self._steps: dict[Symbol, list[Step]] = {}
        self._uses: dict[str, list[Use]] = {}
        self._overrides: dict[Symbol, list[Symbol]] = {}
        self._assignments: dict[Symbol, list[tuple[str, int]]] = {}

    @property
    def is_spent(self) -> bool:
        """Whether it has done as much work as one question may."""
        return self._work > _MOST_WORK or self.is_late

    @property
    def is_late(self) -> bool:
        """Then a second try gets further, since what was parsed for this one is kept."""
        return self._deadline.has_passed

    def steps(self, symbol: Symbol, overloads: Spans = ()) -> Sequence[Step]:
        """In the order of their lines."""
        if symbol not in self._steps:
            is_variable = self._view.definition(symbol).kind in VARIABLE_KINDS
            found = self._assigned_to(symbol) if is_variable else self._made_by(symbol)
            wanted = (each for each in found if each.callee is None or self._is_wanted(each.callee.path))
            self._steps[symbol] = [self._with_overloads(each) for each in wanted]
        if not overloads:
            return self._steps[symbol]
        return [
            each
            for each in self._steps[symbol]
            if each.path != symbol.path or any(first <= each.use.line <= last for first, last in overloads)
        ]

    def implementations(self, method: Symbol, near: str) -> list[Symbol]:
        """Those nearest to the file `near` come first."""
        if method not in self._overrides:
            is_constructor = method.simple_name in self._meanings.rules(method.path).constructors
            found = [] if is_constructor else overrides(self._meanings, method)
            self._work += len(self._meanings.named(method.simple_name)) if self._meanings.owner(method) else 0
            self._overrides[method] = [each for each in found if each != method and self._is_wanted(each.path)]

        def distance(each: Symbol) -> tuple[int, int, Symbol]:
            pairs = zip(each.path.split("/"), near.split("/"), strict=False)
            shared = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
            return -len(shared), each.path.count("/"), each

        return sorted(self._overrides[method], key=distance)

    def assignments(self, variable: Symbol) -> Sequence[tuple[str, int]]:
        """The paths and lines at which it gets a value. A common name is looked for in the nearest files only."""
        if variable not in self._assignments:
            name, definition = variable.simple_name, self._view.definition(variable)
            paths = [each for each in self._view.index.mentioning(name) if self._is_wanted(each)]
            paths.sort(key=lambda each: (each != variable.path, folder_of(each) != folder_of(variable.path), each))
            places = [(variable.path, definition.line)] if "=" in definition.signature else []
            for path in takewhile(lambda _: not self.is_spent, paths[:_MOST_ASSIGNING_FILES]):
                uses = self._view.timed.uses(path).named(name)
                self._work += 1 + len(uses)
                own = (use for use in uses if use.kind == "use" and variable in self._meanings.of(path, use.term))
                places += [(path, use.line) for use in own if self._assigns(path, use)]
            self._assignments[variable] = list(dict.fromkeys(places))
        return self._assignments[variable]

    def _with_overloads(self, step: Step) -> Step:
        called = overloads_called(self._view, step.callee, step.path, step.use) if step.callee else ()
        return replace(step, overloads=tuple((each.start, each.end) for each in called)) if called else step

    def _is_wanted(self, path: str) -> bool:
        return self._with_tests or path in self._ends or not is_test(path)

    def _line(self, path: str, number: int) -> str:
        return "".join(self._view.lines(path)[number - 1 : number])

    def _assigns(self, path: str, use: Use) -> bool:
        """By its text, since the tables do not tell a write from a read. It takes in `name: value` in a literal."""
        line = self._line(path, use.line).encode()
        before = line[: use.column].decode(errors="ignore")
        after = line[use.column + len(last_name(use.term).encode()) :].decode(errors="ignore")
        return bool(_ASSIGNMENT.match(after) or (_KEY.match(after) and not before.endswith(".")))

    def _uses_in(self, path: str, first: int, last: int) -> Iterator[Use]:
        if path not in self._uses:
            self._work += _FILE_WORK
            uses = (use for _, use in self._view.timed.uses(path) if use.kind in ("call", "use"))
            self._uses[path] = sorted(uses, key=lambda use: use[:2])
        uses_here = self._uses[path]
        start, end = (bisect_left(uses_here, line, key=lambda use: use.line) for line in (first, last + 1))
        for use in uses_here[start:end]:
            if self.is_spent:
                return
            self._work += 1
            yield use

    def _made_by(self, function: Symbol) -> Iterator[Step]:
        """A closure with no name counts as part of the function."""
        for part in self._meanings.parts(function):
            for definition in filter(is_function, self._meanings.definitions(part)):
                path = part.path
                closures = _closures_in(self._view.timed.table(path).definitions, definition)
                theirs = {line for each in closures for line in range(each.start, each.end + 1)} - {definition.line}
                uses = (use for use in self._uses_in(path, definition.line, definition.end) if use.line not in theirs)
                steps = [step for use in uses for step in self._steps_at(path, use)]
                used = {step.callee for step in steps}
                for each in closures:
                    if (closure := Symbol(path, each.name)) not in used:
                        use = Use(each.line, 0, "use", terms.UNKNOWN)
                        steps.append(Step(path, use, each.simple_name, closure, Link.CLOSURE))
                yield from sorted(steps, key=lambda step: step.use.line)

    def _steps_at(self, path: str, use: Use) -> Iterator[Step]:
        values = self._meanings.of(path, use.term)
        symbols = sorted(each for each in values if isinstance(each, Symbol))
        step, is_call = Step(path, use, last_name(use.term), None), use.kind == "call"
        for symbol in symbols:
            kind = self._view.definition(symbol).kind
            if kind in VARIABLE_KINDS:
                is_read = not is_call and self._holds_functions(self._meanings.held(path, use.term))
                if is_call or (is_read and not self._assigns(path, use)):
                    yield replace(step, callee=symbol, link=Link.VARIABLE)
            elif kind in TYPE_KINDS and is_call:
                yield replace(step, callee=self._constructor(symbol), named=symbol)
            elif kind not in _NO_FUNCTION:
                link = Link.CALL if is_call or kind == "property" else Link.VALUE
                yield replace(step, callee=self._with_body(symbol), link=link)
                yield from self._dispatched(step, symbol)
        if is_call and not symbols:
            yield step
            if Unknown(is_member=True) in values:
                yield from (replace(step, callee=each, link=Link.POSSIBLE) for each in self._namesakes(path, step.name))

    def _with_body(self, function: Symbol) -> Symbol:
        if self._view.definition(function).kind != "prototype":
            return function
        return max(self._meanings.parts(function), key=lambda part: self._view.definition(part).kind != "prototype")

    def _constructor(self, made: Symbol) -> Symbol:
        """The type itself if it has none."""
        own = Symbol(made.path, f"{made.name}.{made.simple_name}")
        if self._view.definition(own).kind == "constructor":
            return own
        names = sorted(self._meanings.rules(made.path).constructors)
        found = (each for name in names for each in self._meanings.inherited(made, name) if isinstance(each, Symbol))
        return next(found, made)

    def _dispatched(self, step: Step, method: Symbol) -> Iterator[Step]:
        """The implementations that the receiver's type allows, and the variable or field that is the receiver."""
        meanings, receiver = self._meanings, _receiver_of(step.use.term)
        if receiver and receiver[0] == terms.SUPER:
            return
        found = self.implementations(method, step.path)
        held = meanings.held(step.path, receiver) if receiver and found else ()
        if held and all(isinstance(each, Symbol) for each in held):  # As in `Base.save(self)`.
            return
        types = [each.type for each in held if isinstance(each, Instance)]
        if types and meanings.owner(method) not in types and not meanings.rules(method.path).has_structural_types:
            owners = ((each, meanings.owner(each)) for each in found)
            found = [each for each, own in owners if own and any(meanings.derives_from(own, at) for at in types)]
        if receiver and found:
            holders = sorted(each for each in meanings.of(step.path, receiver) if isinstance(each, Symbol))
            for holder in (each for each in holders if self._view.definition(each).kind in VARIABLE_KINDS):
                yield replace(step, name=holder.simple_name, callee=holder, link=Link.VARIABLE)
        for rank, each in enumerate(found):
            yield replace(step, callee=each, link=Link.IMPLEMENTATION, named=method, rank=rank, among=len(found))

    def _namesakes(self, path: str, name: str) -> list[Symbol]:
        """For a call on an unknown value. A name of one word, such as `get`, is more likely a library's."""
        if not _COMPOUND.search(name):
            return []
        family = self._meanings.rules(path).family
        named = (each for each in self._meanings.named(name) if self._meanings.rules(each.path).family == family)
        # A name of three words or more is hardly chance, and may be a plug-in's function that a hook calls.
        is_telling = len(_COMPOUND.findall(name)) > 1
        kinds = ("method", "function") if is_telling else ("method",)
        found = [each for each in named if self._is_wanted(each.path) and self._view.definition(each).kind in kinds]
        return found if len(found) <= _MOST_NAMESAKES * (1 + is_telling) else []

    def _holds_functions(self, values: Iterable[Value]) -> bool:
        return any(map(self._is_callable, values))

    def _is_callable(self, value: Value) -> bool:
        """Or a collection of what is."""
        match value:
            case ForeignInstance(arguments):
                return any(map(self._holds_functions, arguments))
            case Instance(type=named):
                return _FUNCTION_TYPE.match(self._view.definition(named).signature) is not None
            case Symbol():
                return is_function(self._view.definition(value))
        return isinstance(value, Function)

    def _assigned_to(self, variable: Symbol) -> Iterator[Step]:
        """The functions that its values name, directly or through a local."""
        for path, line in self.assignments(variable)[:_MOST_ASSIGNMENTS]:
            for first in (line, *self._feeding(path, line, variable.simple_name)):
                for use in self._uses_in(path, first, _end_of_statement(self._view.lines(path), first)):
                    steps = (each for each in self._steps_at(path, use) if each.link in (Link.CALL, Link.VALUE))
                    yield from (replace(each, link=Link.ASSIGNED) for each in steps if each.callee)

    def _feeding(self, path: str, line: int, name: str) -> list[int]:
        """The earlier lines of the same function that assign a local which this line reads."""
        around = self._view.timed.table(path).around(line)
        if around is None or not is_function(around):
            return []
        value = self._line(path, line).partition(name)[2]
        read = set(re.findall(r"(?<![\w.])[^\W\d]\w*(?![\w.(])", value))
        earlier = ((at, self._line(path, at)) for at in range(line - 1, around.line, -1))
        assigning = ((at, text.partition("=")[0]) for at, text in earlier if re.match(r"[\w\s,:]+=(?!=)", text))
        return [at for at, left in assigning if not read.isdisjoint(WORD.findall(left))][:_MOST_ASSIGNMENTS]


def is_function(definition: Definition) -> bool:
    return definition.kind not in _NO_FUNCTION


def _closures_in(definitions: Sequence[Definition], outer: Definition) -> list[Definition]:
    """The named functions inside it, but not those inside them."""
    found: list[Definition] = []
    first = bisect_left(definitions, outer.start, key=lambda each: each.start)
    last = bisect_left(definitions, outer.end + 1, key=lambda each: each.start)
    for each in definitions[first:last]:
        if is_function(each) and each.name.startswith(f"{outer.name}.") and not (found and each.end <= found[-1].end):
            found.append(each)
    return found


def _receiver_of(term: Term) -> Term | None:
    if term[0] == terms.PICKED:
        return _receiver_of(term[1])
    return term[1] if term[0] == terms.MEMBER else None


def _end_of_statement(lines: Sequence[str], first: int) -> int:
    """The line on which the brackets that are opened from `first` on are closed."""
    depth = 0
    for number, line in enumerate(lines[first - 1 : first - 1 + _MOST_VALUE_LINES], first):
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        if depth <= 0:
            return number
    return first + _MOST_VALUE_LINES - 1
