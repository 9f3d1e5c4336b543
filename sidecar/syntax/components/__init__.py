"""Vue, Svelte and Astro. `translate.py` turns a component into TypeScript, whose rules then do nearly all the rest."""

from dataclasses import replace

from sidecar.syntax.components.symbols import ComponentSymbols, extract
from sidecar.syntax.javascript import TYPESCRIPT

COMPONENTS = {
    f".{name}": replace(TYPESCRIPT, name=name, extract=extract, symbols=ComponentSymbols(is_typed=True))
    for name in ("vue", "svelte", "astro")
}
