"""Scala. Its files offer their names as Java's and Kotlin's do, so that each can import the others."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sidecar.syntax.described.description import Description, Reading
from sidecar.syntax.facts import Facts, Import, distinct_imports
from sidecar.syntax.resolver import Key, Lookup, Resolver, folder_of, nearness, package_folder
from sidecar.syntax.scala.bindings import selections
from sidecar.syntax.scala.symbols import HIDDEN, ScalaSymbols

_MOST_WILDCARDS = 24
# A name with a capital after what may be packages. Comments, strings and imports match too, so as to be passed over.
_QUALIFIED = re.compile(
    r'''//.*|/\*[\s\S]*?(?:\*/|\Z)|"""[\s\S]*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|\b(?:import|package) .*'''
    r"|((?:[a-z_]\w*+\.)++[A-Z]\w*)|[\w.]+"
)


class ScalaResolver(Resolver):
    """`declares` has each top-level name after its package and a colon, and `modules` the packages of the clauses."""

    def offers(self, path: str, facts: Facts) -> Iterator[Key]:
        for package, _, name in (each.partition(":") for each in facts.declares):
            yield f"java:{package or '/' + folder_of(path)}", name

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str]:
        def find(packages: Iterable[str], dotted: str) -> Sequence[str]:
            """The name may start with more packages, and go on to a member. Each platform may have a file for it."""
            for package in packages:
                for name in dotted.removeprefix("_root_.").split("."):
                    folder = package_folder(path, facts.package.replace(".", "/"), package.replace(".", "/"))
                    if found := lookup.offering(f"java:{package or '/' + folder_of(path)}", name, [folder]):
                        best = max(nearness(path, each) for each in found)
                        return [each for each in found if nearness(path, each) == best]
                    package = f"{package}.{name}".lstrip(".")
            return ()

        own = [*(each.module for each in facts.modules), ""]
        wildcards = [each.module for each in facts.imports if "*" in each.names and each.module[:1].islower()]
        opened = [f"{outer}.{each}".lstrip(".") for each in wildcards[-_MOST_WILDCARDS:] for outer in own]
        for entry in facts.imports:
            for name in entry.names:
                dotted = f"{entry.module}.{name}"
                yield from find(own if dotted[:1].islower() else [*opened, *own], dotted)
        for name in facts.uses:
            yield from find(own if "." in name else [*opened, *own], name)


def _with_packages(facts: Facts, reading: Reading) -> Facts:
    table, text = reading.table, reading.source.text
    imports, bound = [], set[str]()
    for statement, _ in reading.matches.by_role.get("rule.import", ()):
        for path, local in selections(statement):
            *module, name = [*(text(each).strip("`") for each in path), *([] if local else ["*"])]
            imports.append(Import(".".join(module), (name,)))
            bound.update((text(local), name))
    tops = [each for each in table.definitions if not each.parent and not each.is_local]
    packages = sorted({name for _, name in table.packages if name}, key=lambda name: (-len(name), name))
    qualified = set(_QUALIFIED.findall(text(reading.source.root))) - {""}
    return replace(
        facts,
        package=table.package_at(tops[0].line) if tops else table.package,
        imports=distinct_imports(imports),
        uses=tuple(sorted((reading.free - bound) | qualified)),
        declares=tuple(dict.fromkeys(f"{table.package_at(each.line)}:{each.name}" for each in tops)),
        modules=tuple(map(Import, packages[:_MOST_WILDCARDS])),
    )


SCALA = Description(
    name="scala",
    extensions=".scala",
    rules=ScalaSymbols(),
    resolver=ScalaResolver,
    is_exported=lambda definition: not HIDDEN.match(definition.signature),
    verbatim="string interpolated_string character_literal",
    identifiers="identifier type_identifier",
    finish=_with_packages,
).language()
