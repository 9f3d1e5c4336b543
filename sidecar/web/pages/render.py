"""Fills the templates, with everything escaped and with their filters, and serves the few static files."""

import hashlib
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse, Response

from sidecar.access.form_versions import token_version
from sidecar.errors import NotFound
from sidecar.text import counted, printable
from sidecar.web.pages.audit_labels import action_label
from sidecar.web.pages.diffs import rows_of
from sidecar.web.pages.markdown import rendered
from sidecar.web.pages.urls import url

_HERE = Path(__file__).parent
_TEMPLATES = (_HERE / "templates", _HERE.parent / "oauth" / "templates")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATIC = {file.name: file.read_bytes() for file in sorted((_HERE / "static").iterdir()) if file.suffix in _TYPES}
_VERSION = hashlib.sha256(b"".join(_STATIC.values())).hexdigest()[:10]
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))
_SECONDS_TOLD_AS_A_DISTANCE = 30 * 86400
_TONES = {
    "good": ("completed", "succeeded", "approved", "fresh", "active", "ok"),
    "info": ("claimed", "running", "working"),
    "warn": ("blocked", "awaiting_review", "awaiting_approval", "pending_approval", "stale", "unavailable", "p2"),
    "bad": ("failed", "rejected", "timed_out", "crashed", "tripped", "denied", "revoked", "p1"),
}
_QUOTED = re.compile(r"`([^`]+)`")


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
        self._templates.globals.update(static=partial(url, "static", _VERSION))
        self._templates.filters.update(
            when=lambda moment: when(moment, now()),
            duration=duration,
            sentence=sentence,
            label=label,
            action_label=action_label,
            tone=tone,
            token_version=token_version,
            highlighted=highlighted,
            markdown=lambda text: rendered(text).html,
            diff_rows=rows_of,
            number="{:,}".format,
            counted=counted,
            printable=printable,
        )

    def page(self, template: str, values: Mapping[str, object], status: int = 200) -> Response:
        html = self._templates.get_template(template).render(
            {"request": None, "notice": None, "is_done": False, **values}
        )
        return HTMLResponse(html.encode(errors="replace"), status)


def static_file(name: str) -> Response:
    """Its address changes with its content, so a browser may keep it for good."""
    if name not in _STATIC:
        raise NotFound("There is no such file; reload the page.")
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(_STATIC[name], headers=headers, media_type=_TYPES[Path(name).suffix])


def duration(seconds: float) -> str:
    return next((f"{seconds / size:.0f} {unit}" for unit, size in _UNITS if seconds >= size), f"{seconds:.0f} s")


def when(moment: float | str | None, now: float) -> Markup:
    """`5 min ago` or `in 2 h`, from seconds or ISO 8601. The script gives it the reader's local time as a title."""
    try:
        at = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment or 0, UTC)
    except (ValueError, OverflowError, OSError):
        return escape(moment)
    if not moment:
        return Markup("never")
    ahead = at.timestamp() - now
    if abs(ahead) > _SECONDS_TOLD_AS_A_DISTANCE:
        text = f"{at:%Y-%m-%d}"
    elif -60 < ahead <= 1:
        text = "just now"
    else:
        text = f"in {duration(ahead)}" if ahead > 0 else f"{duration(-ahead)} ago"
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(at.isoformat(timespec="seconds"), text)


def sentence(text: object) -> Markup:
    """A message, with what stands in backticks as code."""
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(str(text)))))


def label(name: object) -> str:
    """`AWAITING_REVIEW` as `Awaiting review`."""
    return str(name).replace("_", " ").capitalize()


def tone(state: object) -> str:
    """The colour of a state, as a class."""
    return next((name for name, states in _TONES.items() if str(state).lower() in states), "")


def highlighted(text: str, query: str) -> Markup:
    """`text` with the words of a search marked."""
    words = sorted(re.findall(r"\w{2,}", query)[:20], key=len, reverse=True)
    pieces = re.split(f"({'|'.join(words)})", text, flags=re.IGNORECASE) if words else [text]
    mark = Markup("<mark>{}</mark>")
    return Markup().join(mark.format(piece) if place % 2 else piece for place, piece in enumerate(pieces))
