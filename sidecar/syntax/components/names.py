"""The names by which a component goes."""

import re

from sidecar.syntax.resolver import folder_of, name_of

_PART = re.compile(r"[^\W_]+")
_WORD = re.compile(r"[A-Z][^A-Z]*")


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
