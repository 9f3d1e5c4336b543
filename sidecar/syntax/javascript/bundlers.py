"""The aliases that the configuration of Vite, webpack and their kin spells out. It is parsed, and never run."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from sidecar.syntax.javascript.definitions import VARIABLES, bare, literal, name_text, value_of
from sidecar.syntax.parser import Grammar, code_children
from sidecar.syntax.resolver import child, folder_of, name_of

# Stands for the worktree's root in a path that the configuration makes absolute.
ROOT = "/\0"

_GRAMMAR = Grammar("tree_sitter_typescript", "language_typescript", steady=True)
_NAME = re.compile(
    r"(?:(?:vite|vitest|astro|svelte|nuxt|vue|craco|rspack|rsbuild|electron\.vite)(?:\.[\w-]+)*\.config|webpack)"
    r"(?:\.[\w-]+)*\.[cm]?[jt]s"
)
_KEYS = re.compile(rb"\b(?:alias|modules|srcDir|lib|root)\b")
# Only a regular expression that is a fixed start, and perhaps a group for the rest, is understood.
_PLAIN_REGEX = re.compile(r"\^?((?:[\w@~#=:-]|\\[^\w*])+)(\(\.[*+]\??\))?(\$?)")
_UNCHANGED = frozenset({"fileURLToPath", "normalizePath", "normalize", "slash", "realpathSync"})
_MOST_STEPS = 50_000
_MOST_DEPTH = 30
_LONGEST_PATH = 1_000


@dataclass(frozen=True, slots=True)
class Alias:
    """A module's name, with at most one `*`, and what it is replaced by: a module, or a path that starts with ROOT."""

    pattern: str
    targets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Bundler:
    """`roots` are where a module that starts with a slash is found, and `modules` where a bare one may be."""

    aliases: tuple[Alias, ...] = ()
    roots: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()


def is_bundler_config(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


@lru_cache(maxsize=512)
def read_bundler(path: str, text: str, home: str) -> Bundler:
    """`home` is the folder in which the tool runs."""
    tool = name_of(path).partition(".")[0]
    reader = _Reader(path, text, home)
    aliases = [alias for node in reader.settings("alias") for alias in reader.aliases(node, 0)]
    aliases += reader.chained()
    here = child(ROOT, home)

    def folders(key: str, owner: str | None = None) -> list[str]:
        found = (each for node in reader.settings(key, owner) for each in reader.strings(node))
        return [posixpath.join(here, each) for each in found if each != "node_modules"]

    if tool == "svelte":
        # SvelteKit's targets are paths even without a leading dot.
        aliases = [Alias(a.pattern, tuple(posixpath.join(here, each) for each in a.targets)) for a in aliases]
        aliases += _prefix("$lib", folders("lib", "files") or [f"{here}/src/lib"])
    elif tool == "nuxt":
        sources = folders("srcDir") or [f"{here}/app", here]
        defaults = {"~": sources, "@": sources, "~~": [here], "@@": [here]}
        defaults |= {f"#{name}": [f"{here}/{name}"] for name in ("shared", "server")}
        aliases += [alias for name, targets in defaults.items() for alias in _prefix(name, targets)]
    roots = [*folders("root"), here]
    return Bundler(tuple(aliases), (*roots, f"{roots[0]}/public"), tuple(folders("modules", "resolve")))


def _prefix(name: str, targets: list[str]) -> list[Alias]:
    """An alias that stands for a module and for all below it, unless it ends in webpack's `$` or has a `*`."""
    if "*" in name or (name.endswith("$") and name != "$"):
        return [Alias(name.removesuffix("$"), tuple(targets))]
    below = tuple(f"{target.rstrip('/')}/*" for target in targets)
    return [Alias(name, tuple(targets)), Alias(f"{name.rstrip('/')}/*", below)]


class _Reader:
    """Works out the strings of one file as far as they are made of literals, constants and the usual path functions."""

    def __init__(self, path: str, text: str, home: str) -> None:
        self._source = _GRAMMAR.parse(text)
        self._home = child(ROOT, home)
        self._steps = 0
        file, folder = child(ROOT, path), child(ROOT, folder_of(path))
        self._known = dict.fromkeys(("__dirname", "import.meta.dirname", "import.meta.dir"), folder)
        self._known |= dict.fromkeys(("__filename", "import.meta.filename", "import.meta.url"), file)
        self._known["process.cwd()"] = self._home
        self._keys = list(self._source.nodes_at(_KEYS))
        self._blocks: dict[int, dict[str, Node]] = {}

    def settings(self, key: str, owner: str | None = None) -> Iterator[Node]:
        """The values given to a property of this name; with an `owner`, only inside that property."""
        for node in self._keys:
            if self._source.text(node) != key:
                continue
            holder = node.parent
            if holder and holder.type in ("string", "member_expression"):
                holder = holder.parent
            if node.type == "shorthand_property_identifier":
                yield from [node] if owner is None else []
            elif holder and (value := value_of(holder, "right" if holder.type == "assignment_expression" else "value")):
                outer = holder.parent and holder.parent.parent
                is_owned = owner is None or (outer is not None and self._source.field(outer, "key") == owner)
                is_setting = holder.type in ("pair", "assignment_expression") and node.end_byte <= value.start_byte
                yield from [value] if is_setting and is_owned else []

    def chained(self) -> Iterator[Alias]:
        """As in `config.resolve.alias.set('@api', path).set(…)`, which Vue CLI's `chainWebpack` uses."""
        for node in self._keys:
            receiver = node.parent if self._source.text(node) == "alias" else None
            while receiver and (method := receiver.parent) and self._source.field(method, "property") == "set":
                receiver = method.parent
                given = code_children(receiver and receiver.child_by_field_name("arguments"))
                yield from self._entry(given[0], self.strings(given[1])) if len(given) == 2 else ()

    def aliases(self, node: Node, depth: int) -> Iterator[Alias]:
        node = self._followed(node)
        if self._is_spent(depth) or node.type not in ("object", "array"):
            return
        parts = code_children(node)
        pairs = {self._key(each): value for each in parts if each.type == "pair" and (value := value_of(each))}
        for name, target in (("find", "replacement"), ("name", "alias")):
            if depth and name in pairs and target in pairs:
                yield from self._entry(pairs[name], self.strings(pairs[target]))
                return
        for part in parts:
            if part.type == "pair" and (value := value_of(part)):
                yield from _prefix(key, self.strings(value)) if (key := self._key(part)) else ()
            elif part.type == "shorthand_property_identifier":
                yield from _prefix(self._source.text(part), self.strings(part))
            else:
                yield from self.aliases(part.children[-1] if part.type == "spread_element" else part, depth + 1)

    def strings(self, node: Node) -> list[str]:
        node = self._followed(node)
        found = (self._string(each, {}, 0) for each in (code_children(node) if node.type == "array" else [node]))
        return [each for each in found if each]

    def _entry(self, find: Node, targets: list[str]) -> list[Alias]:
        if find.type != "regex":
            return [alias for name in self.strings(find) for alias in _prefix(name, targets)]
        plain = _PLAIN_REGEX.fullmatch(self._source.field(find, "pattern"))
        if plain is None:
            return []
        start, group, end = plain[1].replace("\\", ""), plain[2], plain[3]
        rest = "*" if group or not end else ""
        return [Alias(start + rest, tuple(each.replace("$1", "*") if group else each + rest for each in targets))]

    def _key(self, pair: Node) -> str:
        key = pair.child_by_field_name("key")
        if key is not None and key.type == "computed_property_name":
            return "".join(self.strings(key.children[1]))
        return name_text(self._source, key)

    def _is_spent(self, depth: int) -> bool:
        self._steps += 1
        return depth > _MOST_DEPTH or self._steps > _MOST_STEPS

    def _followed(self, node: Node) -> Node:
        """What the name was declared as in the nearest block around it, or the node itself."""
        node = bare(node)
        block = node.parent if node.type.endswith("identifier") else None
        while block is not None and not self._is_spent(0):
            if block.type in ("program", "statement_block") and (
                value := self._declared(block).get(self._source.text(node))
            ):
                return value
            block = block.parent
        return node

    def _declared(self, block: Node) -> dict[str, Node]:
        if block.id not in self._blocks:
            found = self._blocks[block.id] = {}
            for statement in block.named_children:
                statement = statement.child_by_field_name("declaration") or statement
                if statement.type == "function_declaration":
                    found[self._source.field(statement, "name")] = statement
                for each in statement.named_children if statement.type in VARIABLES else ():
                    if value := value_of(each):
                        found[self._source.field(each, "name")] = value
        return self._blocks[block.id]

    def _string(self, node: Node | None, arguments: Mapping[str, str], depth: int) -> str | None:
        if node is None or self._is_spent(depth):
            return None
        node = bare(node)
        text = self._source.text(node) if node.end_byte - node.start_byte < _LONGEST_PATH else ""
        if text in arguments or text in self._known:
            return arguments.get(text, self._known.get(text))
        parts: list[Node | None]
        if node.type == "string":
            return literal(self._source, node)
        if node.type == "string_fragment":
            return text
        if node.type in ("call_expression", "new_expression"):
            return self._call(node, arguments, depth + 1)
        if node.type in ("template_string", "template_substitution"):
            parts = [*code_children(node)]
        elif node.type == "binary_expression" and self._source.field(node, "operator") == "+":
            parts = [node.child_by_field_name("left"), node.child_by_field_name("right")]
        elif node.type == "member_expression" and self._source.field(node, "property") in ("pathname", "href"):
            parts = [node.child_by_field_name("object")]
        else:
            parts = [value if (value := self._followed(node)) != node else None]
        found = self._all(parts, arguments, depth + 1)
        return None if found is None else "".join(found)

    def _all(self, nodes: list[Node | None], arguments: Mapping[str, str], depth: int) -> list[str] | None:
        found = []
        for node in nodes:
            if (each := self._string(node, arguments, depth)) is None:
                return None
            found.append(each)
        return found if sum(map(len, found)) < _LONGEST_PATH else None

    def _call(self, call: Node, arguments: Mapping[str, str], depth: int) -> str | None:
        callee = call.child_by_field_name("function") or call.child_by_field_name("constructor")
        given = self._all([*code_children(call.child_by_field_name("arguments"))], arguments, depth)
        if callee is None or given is None:
            return None
        function = self._followed(callee)
        if body := function.child_by_field_name("body"):
            listed = code_children(function.child_by_field_name("parameters"))
            names = [self._source.field(each, "pattern") for each in listed] or [
                self._source.field(function, "parameter")
            ]
            returns = (each for last in code_children(body)[-1:] for each in code_children(last))
            result = next(returns, None) if body.type == "statement_block" else body
            return self._string(result, dict(zip(names, given, strict=False)), depth)
        spelling = self._source.text(callee)
        match spelling.rpartition(".")[2], given:
            case "resolve", [module] if spelling in ("require.resolve", "import.meta.resolve"):
                return posixpath.join(self._known["__dirname"], module) if module.startswith(".") else module
            case "resolve", _:
                return posixpath.normpath(posixpath.join(self._home, *given))
            case "join", [_, *_]:
                return posixpath.normpath("/".join(given))
            case "dirname", [path]:
                return posixpath.dirname(path.rstrip("/"))
            case "URL", [path, base]:
                return posixpath.normpath(posixpath.join(posixpath.dirname(base), path)) + "/" * path.endswith(
                    ("/", ".")
                )
            case name, [path] if name in _UNCHANGED or name == "URL":
                return path
        return None
