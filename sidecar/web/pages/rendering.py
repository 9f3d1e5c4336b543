"""Fills the templates, with everything escaped, and serves the few static files. `page` blocks."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.responses import HTMLResponse, Response

from sidecar.access.versions import token_version
from sidecar.errors import NotFound
from sidecar.text import counted, printable
from sidecar.web.pages import wording
from sidecar.web.pages.addresses import url
from sidecar.web.pages.deeds import deed
from sidecar.web.pages.diffs import rows_of
from sidecar.web.pages.markdown import rendered

_HERE = Path(__file__).parent
_TEMPLATES = (_HERE / "templates", _HERE.parent / "oauth" / "templates")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATIC = {file.name: file.read_bytes() for file in sorted((_HERE / "static").iterdir()) if file.suffix in _TYPES}
_VERSION = hashlib.sha256(b"".join(_STATIC.values())).hexdigest()[:10]


class Renderer:
    def __init__(self, repository: str, now: Callable[[], float]) -> None:
        self._templates = Environment(
            loader=FileSystemLoader(_TEMPLATES),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.globals.update(repository=printable(repository), url=url, now=now)
        self._templates.globals.update(static=partial(url, "static", v=_VERSION))
        self._templates.filters.update(
            when=lambda moment: wording.when(moment, now()),
            duration=wording.duration,
            sentence=wording.sentence,
            label=wording.label,
            deed=deed,
            tone=wording.tone,
            token_version=token_version,
            highlighted=wording.highlighted,
            markdown=lambda text: rendered(text).html,
            diff_rows=rows_of,
            number="{:,}".format,
            counted=counted,
            printable=printable,
        )

    def page(self, template: str, values: Mapping[str, object], status: int = 200) -> Response:
        html = self._templates.get_template(template).render({"visit": None, "notice": None, **values})
        return HTMLResponse(html.encode(errors="replace"), status)


def static_file(name: str) -> Response:
    """Its address changes with its content, so a browser may keep it for good."""
    if name not in _STATIC:
        raise NotFound("There is no such file; reload the page.")
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(_STATIC[name], headers=headers, media_type=_TYPES[Path(name).suffix])
