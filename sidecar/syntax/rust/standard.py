"""What the wrappers and collections of Rust's standard library give back. They are known by their names."""

from dataclasses import dataclass

from sidecar.syntax.rust.forms import SLICE, TUPLE
from sidecar.syntax.symbols.values import ForeignInstance, Unknown, Values

ANYTHING: Values = frozenset({Unknown()})


@dataclass(frozen=True, slots=True)
class Named(ForeignInstance):
    """A value of a type from outside the repository."""

    name: str = ""

    def argument(self, place: int) -> Values:
        return self.arguments[place] if place < len(self.arguments) else ANYTHING


def named(name: str, *arguments: Values) -> Values:
    return frozenset({Named(arguments, name=name)})


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# `lock()` gives a guard, or a `Result` of one, depending on whose lock it is. This stands for both.
_LOCKED = "LockResult"

POINTERS = words(
    f"Box Arc Rc Pin Cow Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard ManuallyDrop Lazy LazyLock LazyCell"
    f" Future Deref {_LOCKED}"
)
_OPTIONS = words(f"Option Result Poll {_LOCKED}")
_SEQUENCES = words(f"{SLICE} Vec VecDeque LinkedList BinaryHeap HashSet BTreeSet IndexSet Iterator IntoIterator")
_MAPS = words("HashMap BTreeMap IndexMap")
_CELLS = words("Mutex RwLock RefCell")
# Each of these has all its methods itself. Another generic type may pass calls on to its argument.
SELF_CONTAINED = (_OPTIONS | _SEQUENCES | _MAPS | _CELLS | {TUPLE, "Cell", "PhantomData"}) - POINTERS
# The traits whose argument tells what they give.
TELLING_TRAITS = words("Iterator IntoIterator Future Deref")
WRAPPERS = POINTERS | _CELLS

_POINTERS_OWN = {"Arc": {"clone"}, "Rc": {"clone"}, "Pin": {"as_mut", "as_ref", "get_mut", "get_ref"}}
_UNWRAPPING = words("unwrap expect unwrap_or unwrap_or_else unwrap_or_default get_or_insert get_or_insert_with")
_KEEPING_OPTION = words(
    "as_ref as_mut as_deref as_deref_mut as_pin_mut take replace cloned copied ok ok_or ok_or_else map_err filter or"
    " or_else context with_context"
)
_KEEPING_ITEMS = words(
    "iter iter_mut into_iter drain rev filter skip take skip_while take_while step_by peekable chain by_ref cloned"
    " copied to_vec as_slice as_mut_slice as_ref as_mut split_off"
)
_GIVING_ITEM = words(
    "get get_mut first first_mut last last_mut pop pop_front pop_back front front_mut back back_mut peek peek_mut next"
    " next_back nth find min max min_by_key max_by_key"
)


def is_own_method(pointer: Named, method: str) -> bool:
    """Whether the pointer takes the call itself, and not what it points to."""
    return method in (
        _UNWRAPPING | {"map_err", "ok"} if pointer.name == _LOCKED else _POINTERS_OWN.get(pointer.name, ())
    )


def unwrapped(value: Named) -> Values:
    """`?` leaves a `Poll` around what it unwraps."""
    if value.name == "Poll":
        return ANYTHING
    return value.argument(0) if value.name in _OPTIONS else ANYTHING


def item(value: Named) -> Values:
    if value.name in _MAPS:
        return named(TUPLE, value.argument(0), value.argument(1))
    return value.argument(0) if value.name in _OPTIONS | _SEQUENCES else ANYTHING


def indexed(value: Named) -> Values:
    return value.argument(1) if value.name in _MAPS else item(value)


def result(value: Named, method: str) -> Values:
    kind, first = value.name, value.argument(0)
    if method in ("clone", "to_owned") or (kind in POINTERS - _OPTIONS):
        return frozenset({value})
    if kind in _OPTIONS and method in _UNWRAPPING:
        return first
    if kind in _OPTIONS and method in _KEEPING_OPTION:
        return named("Option", first)
    if kind in _CELLS and method in ("lock", "read", "write", "borrow", "borrow_mut", "get_mut", "into_inner"):
        return first if kind == "RefCell" else named(_LOCKED, first)
    if kind in _MAPS:
        return _map_result(value, method)
    if kind in _SEQUENCES | _OPTIONS and method in _KEEPING_ITEMS:
        return named(SLICE, first)
    if kind in _SEQUENCES and method in _GIVING_ITEM:
        return named("Option", first)
    if kind in _SEQUENCES and method == "enumerate":
        return named(SLICE, named(TUPLE, named("usize"), first))
    if kind == "Vec" and method in ("remove", "swap_remove"):
        return first
    return named("String") if method == "to_string" else ANYTHING


def _map_result(value: Named, method: str) -> Values:
    if method in ("get", "get_mut", "remove", "insert"):
        return named("Option", value.argument(1))
    if method in ("values", "values_mut", "into_values", "keys", "into_keys"):
        return named(SLICE, value.argument(int("values" in method)))
    return named(SLICE, item(value)) if method in _KEEPING_ITEMS else ANYTHING
