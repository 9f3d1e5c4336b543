"""One streamed chat call. It returns a whole answer to the whole input, or fails: nothing is cut in silence."""

import asyncio
import time
from collections.abc import Callable

from sidecar.model.errors import InputTooLong, ModelTrouble, OutputCut
from sidecar.model.ollama import error_messages
from sidecar.model.ollama.http import Json, Transport, field_of
from sidecar.model.selection import Selection
from sidecar.model.tokens import estimate_tokens, fewest_tokens
from sidecar.model.values import Choice, ModelOptions, ModelRequest, Reply

# How far from the whole window, or half of it, the count of a cut prompt lands.
_CUT_MARGIN = 8


def refuse_oversized(request: ModelRequest, window: int) -> None:
    if fewest_tokens(request.system) + fewest_tokens(request.prompt) > window:
        raise _too_long(request, window)


async def chat(
    transport: Transport,
    options: ModelOptions,
    selection: Selection,
    request: ModelRequest,
    on_progress: Callable[[int], None] | None,
    keep_alive: float | None,
) -> tuple[Reply, float]:
    """Gives the reply, and the seconds that the model spent writing it."""
    choice = selection.choice
    refuse_oversized(request, choice.window)
    body = _body(request, choice, options.threads)
    if keep_alive is not None:
        body["keep_alive"] = keep_alive

    answer = _Answer(on_progress)
    started = time.monotonic()
    try:
        async with asyncio.timeout(options.timeout):
            await transport.stream(options, "/api/chat", body, answer.receive)
    except TimeoutError:
        raise ModelTrouble(
            f"{choice.name} did not finish within {options.timeout:g} s; raise the timeout, or use a smaller model."
        ) from None
    except error_messages.WindowExceeded:
        raise _too_long(request, choice.window) from None
    seconds = time.monotonic() - started

    if answer.last is None:
        raise ModelTrouble("Ollama ended its answer before it was done; its log may say why.")
    reply = Reply(
        text="".join(answer.pieces),
        model=choice.name,
        prompt_tokens=field_of(answer.last, "prompt_eval_count", int),
        output_tokens=field_of(answer.last, "eval_count", int) or answer.tokens,
        seconds=seconds,
    )
    if not selection.remote:
        _check_input_was_kept(request, reply, choice.window)
    if answer.last.get("done_reason") == "length":
        raise OutputCut(reply.text, reply.output_tokens)
    return reply, field_of(answer.last, "eval_duration", int) / 1e9 or seconds


class _Answer:
    """Gathers a stream. Ollama sends about one token in each event."""

    def __init__(self, on_progress: Callable[[int], None] | None) -> None:
        self.pieces: list[str] = []
        self.tokens = 0
        self.last: Json | None = None
        self._on_progress = on_progress

    def receive(self, event: Json) -> None:
        if "error" in event:
            raise error_messages.from_error(str(event["error"]))
        message = event.get("message", {})
        piece = message.get("content", "") if isinstance(message, dict) else None
        if not isinstance(piece, str):
            raise ModelTrouble("Ollama sent an answer of an unknown shape; check the Ollama URL.")
        self.pieces.append(piece)
        if event.get("done"):
            self.last = event
            return
        self.tokens += 1
        if self._on_progress:
            self._on_progress(self.tokens)


def _body(request: ModelRequest, choice: Choice, threads: int | None) -> Json:
    wanted = request.max_tokens if request.max_tokens and request.max_tokens > 0 else choice.window // 2
    tuning = {
        "num_ctx": choice.window,
        "num_predict": min(wanted, choice.window),
        "num_thread": threads,
        "temperature": request.temperature,
        "seed": request.seed,
    }
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages.append({"role": "user", "content": request.prompt})
    body: Json = {
        "model": choice.name,
        "messages": messages,
        "stream": True,
        "truncate": False,
        "shift": False,
        "think": False,
        "options": {name: value for name, value in tuning.items() if value is not None},
    }
    if request.schema is not None:
        body["format"] = dict(request.schema)
    return body


def _check_input_was_kept(request: ModelRequest, reply: Reply, window: int) -> None:
    """Catches an Ollama that ignores `truncate` or `shift`, by its token counts.

    It cuts a long prompt to the window or to half of it, by version, and drops input to make room for a long answer.
    """
    if reply.prompt_tokens >= window:
        raise _too_long(request, window)
    near_a_cut = any(abs(reply.prompt_tokens - size) <= _CUT_MARGIN for size in (window, window // 2))
    if near_a_cut and _estimate(request) > window:
        raise _too_long(request, window)
    if reply.prompt_tokens + reply.output_tokens > window + 1:
        raise OutputCut(reply.text, reply.output_tokens)


def _too_long(request: ModelRequest, window: int) -> InputTooLong:
    return InputTooLong(max(_estimate(request), window + 1), window)


def _estimate(request: ModelRequest) -> int:
    return estimate_tokens(request.system) + estimate_tokens(request.prompt)
