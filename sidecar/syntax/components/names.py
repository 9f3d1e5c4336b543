"""The names by which a component goes."""

import re

from sidecar.syntax.resolver import folder_of, name_of

_PART = re.compile(r"[^\W_]+")
_WORD = re.compile(r"[A-Z][^A-Z]*")
# Stands for the tag of a component that is chosen while the program runs.
ANY_COMPONENT = "AnyComponent$"
# HTML's and SVG's elements, and Vue's own. Vue takes any other tag for a component.
ELEMENTS = frozenset(
    """a abbr address area article aside audio b base bdi bdo big blockquote body br button canvas caption center cite
    code col colgroup data datalist dd del details dfn dialog div dl dt em embed fieldset figcaption figure font footer
    form h1 h2 h3 h4 h5 h6 head header hgroup hr html i iframe img input ins kbd label legend li link main map mark math
    menu meta meter nav noscript object ol optgroup option output p param picture pre progress q rp rt ruby s samp
    script search section select small source span strong style sub summary sup table tbody td textarea tfoot th thead
    time title tr track u ul var video wbr
    animate animateMotion animateTransform circle clipPath defs desc ellipse filter foreignObject g image line
    linearGradient marker mask metadata mpath path pattern polygon polyline radialGradient rect set stop svg switch
    symbol text textPath tspan use view
    component slot suspense teleport template transition""".split()  # noqa: SIM905
)


def pascal_case(text: str) -> str:
    return "".join(part[0].upper() + part[1:] for part in _PART.findall(text))


def camel_case(text: str) -> str:
    return re.sub(r"-(\w)", lambda dash: dash[1].upper(), text)


def component_name(path: str) -> str:
    """`PriceTag` for `price-tag.vue`, `PriceTag.client.vue` and `price-tag/index.vue`."""
    stem = name_of(path).rpartition(".")[0].removesuffix(".client").removesuffix(".server")
    name = pascal_case(name_of(folder_of(path)) if stem == "index" else stem) or "Index"
    return f"_{name}" if name[0].isdigit() else name


def nuxt_names(path: str) -> list[str]:
    """Nuxt puts the folders below `components` in front of a name, but does not repeat what that starts with."""
    _, found, below = f"/{path}".rpartition("/components/")
    if not found:
        return []
    name = component_name(path)
    words = _WORD.findall(pascal_case(folder_of(below)))
    kept = next(count for count in range(len(words) + 1) if name.startswith("".join(words[count:])))
    full = "".join(words[:kept]) + name
    return [f"Lazy{full}"] if full == name else [full, f"Lazy{full}"]
