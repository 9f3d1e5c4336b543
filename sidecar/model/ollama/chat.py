"""One streamed chat call. It returns a whole answer to the whole input, or fails: nothing is cut in silence.

Ollama loads a model again for a request whose window or `shift` differs from the last. So `shift` is left alone, and
a model that someone else has loaded keeps its window if the request fits.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from sidecar.model.errors import InputTooLong, ModelTimedOut, ModelTrouble, OutputCut
from sidecar.model.ollama import error_messages
from sidecar.model.ollama.http import Json, Transport, field_of
from sidecar.model.selection import Selection
from sidecar.model.tokens import estimate_tokens, fewest_tokens
from sidecar.model.values import ModelOptions, ModelRequest, Reply

# How far from the whole window, or half of it, the count of a cut prompt lands.
_CUT_MARGIN = 8
# For the chat template's own text.
_FRAME_TOKENS = 32
_THINKING_SHARE_OF_WINDOW = 0.25


class ThoughtTooLong(OutputCut):
    """The model thought though it was told not to, and ran out of room."""


@dataclass(frozen=True)
class ChatSetup:
    """`thinks` gives room to a model that cannot be kept from it. `loaded_window` is 0 unless it is worth keeping."""

    selection: Selection
    thinks: bool
    loaded_window: int
    keep_alive: float | None = None

    @property
    def thinking_tokens(self) -> int:
        return int(self.selection.choice.window * _THINKING_SHARE_OF_WINDOW) if self.thinks else 0

    def output_tokens(self, request: ModelRequest) -> int:
        window = self.selection.choice.window
        wanted = request.max_tokens if request.max_tokens and request.max_tokens > 0 else window // 2
        return min(wanted + self.thinking_tokens, window)

    def window(self, request: ModelRequest) -> int:
        own = self.selection.choice.window
        needed = _estimate(request) + _FRAME_TOKENS + self.output_tokens(request)
        return self.loaded_window if self.loaded_window >= min(own, needed) else own


def refuse_oversized(request: ModelRequest, window: int) -> None:
    if fewest_tokens(request.system) + fewest_tokens(request.prompt) > window:
        raise _too_long(request, window)


async def chat(
    transport: Transport,
    options: ModelOptions,
    setup: ChatSetup,
    request: ModelRequest,
    on_progress: Callable[[int], None],
) -> Reply:
    name = setup.selection.choice.name
    refuse_oversized(request, setup.selection.choice.window)
    window = setup.window(request)
    body = _body(request, setup, window, options.threads)

    answer = _Answer(on_progress)
    started = time.monotonic()
    try:
        async with asyncio.timeout(options.timeout):
            await transport.stream(options, "/api/chat", body, answer.receive)
    except TimeoutError:
        raise ModelTimedOut(
            f"{name} did not finish within {options.timeout:g} s; raise the timeout, or use a smaller model."
        ) from None
    except error_messages.WindowExceeded:
        raise _too_long(request, window) from None
    ended = time.monotonic()

    last = answer.last
    if last is None:
        raise ModelTrouble("Ollama ended its answer before it was done; its log may say why.")
    loading, reading, writing = (
        field_of(last, f"{step}_duration", int) / 1e9 for step in ("load", "prompt_eval", "eval")
    )
    # Ollama's own figure leaves out the choosing of each token, and the stream's is short if a proxy holds it back.
    writing = max(writing, ended - (answer.first_token_at or ended))
    reply = Reply(
        text=answer.text(),
        model=name,
        prompt_tokens=field_of(last, "prompt_eval_count", int),
        output_tokens=field_of(last, "eval_count", int) or answer.tokens,
        seconds=max(ended - started - loading, writing),
        reading_seconds=reading,
        writing_seconds=writing,
    )
    if not setup.selection.model.remote:
        _check_input_was_kept(request, reply, window)
    if last.get("done_reason") == "length":
        raise ThoughtTooLong(reply) if answer.has_thought and not setup.thinks else OutputCut(reply)
    return reply


class _Answer:
    """Gathers a stream. Ollama sends about one token in each event."""

    def __init__(self, on_progress: Callable[[int], None]) -> None:
        self.tokens = 0
        self.first_token_at: float | None = None
        self.last: Json | None = None
        self._pieces: list[str] = []
        self._has_thinking_field = False
        self._on_progress = on_progress

    @property
    def has_thought(self) -> bool:
        return self._has_thinking_field or self._opens_with_thoughts()

    def text(self) -> str:
        text = "".join(self._pieces)
        return text.partition("</think>")[2].lstrip() if self._opens_with_thoughts() else text

    def receive(self, event: Json) -> None:
        if "error" in event:
            raise error_messages.from_error(str(event["error"]))
        message = event.get("message", {})
        piece = message.get("content", "") if isinstance(message, dict) else None
        if not isinstance(piece, str):
            raise ModelTrouble("Ollama sent an answer of an unknown shape; check the Ollama URL.")
        self._pieces.append(piece)
        self._has_thinking_field |= bool(message.get("thinking"))
        if event.get("done"):
            self.last = event
            return
        self.tokens += 1
        self.first_token_at = self.first_token_at or time.monotonic()
        self._on_progress(self.tokens)

    def _opens_with_thoughts(self) -> bool:
        """Ollama sets them apart only for a model that it knows to think, and that was asked to."""
        return "".join(self._pieces).lstrip().startswith("<think>")


def _body(request: ModelRequest, setup: ChatSetup, window: int, threads: int | None) -> Json:
    selection = setup.selection
    tuning = {
        "num_ctx": window,
        "num_predict": setup.output_tokens(request),
        "num_thread": threads,
        "temperature": request.temperature,
        "seed": request.seed,
    }
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages.append({"role": "user", "content": request.prompt})
    body: Json = {
        "model": selection.choice.name,
        "messages": messages,
        "stream": True,
        "truncate": False,
        "think": "low" if selection.takes_thinking_level else setup.thinks and selection.abilities.thinks,
        "options": {name: value for name, value in tuning.items() if value is not None},
    }
    if request.schema is not None:
        body["format"] = dict(request.schema)
    if setup.keep_alive is not None:
        body["keep_alive"] = setup.keep_alive
    return body


def _check_input_was_kept(request: ModelRequest, reply: Reply, window: int) -> None:
    """Catches input that Ollama dropped, by the token counts.

    One that ignores `truncate` cuts a long prompt to the window or to half of it, by version. Any drops input to make
    room for a long answer.
    """
    if reply.prompt_tokens >= window:
        raise _too_long(request, window)
    near_a_cut = any(abs(reply.prompt_tokens - size) <= _CUT_MARGIN for size in (window, window // 2))
    if near_a_cut and _estimate(request) > window:
        raise _too_long(request, window)
    if reply.prompt_tokens + reply.output_tokens > window + 1:
        raise OutputCut(reply)


def _too_long(request: ModelRequest, window: int) -> InputTooLong:
    return InputTooLong(max(_estimate(request), window + 1), window)


def _estimate(request: ModelRequest) -> int:
    return estimate_tokens(request.system) + estimate_tokens(request.prompt)
