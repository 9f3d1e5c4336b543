"""The daemon's half of the CLI's protocol: one command a connection, cancelled if the client hangs up."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sidecar.api.actors import OWNER
from sidecar.api.codec import to_json_text
from sidecar.api.operation import Call
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.router import Router, parse

_log = logging.getLogger(__name__)

_TOO_LARGE = "The command is over both limits.note_bytes and limits.message_bytes; send less."


async def serve_command(
    find: Callable[[str], Awaitable[Router]],
    root: Path,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    def send(**reply: object) -> None:
        if not writer.is_closing():
            writer.write(to_json_text(reply, only_ascii=True).encode() + b"\n")

    async def progress(message: str, done: int, total: int) -> None:
        send(progress=(message, done, total))

    async def run(line: bytes) -> None:
        try:
            name, arguments = _parse(line)
            router = await find(name)
            if name not in router.operations:
                raise InvalidRequest(f"The daemon has no command `{name}`; run `sidecar down`, then `sidecar up`.")
            asked = parse(router.operations[name], arguments, name)
            send(result=await router.run(Call(OWNER, root, progress), asked))
        except SidecarError as error:
            send(error=error.code, message=str(error))
        except Exception as error:
            _log.exception("Unexpected failure in a command")
            send(error=SidecarError.code, message=f"The daemon failed ({error!r}); `sidecar logs` has the details.")

    async def hang_up() -> None:
        with suppress(ConnectionError):
            await reader.read(1)

    try:
        line = await reader.readline()
    except ValueError:
        send(error=InvalidRequest.code, message=_TOO_LARGE)
        return
    if not line:
        return
    tasks = [asyncio.create_task(run(line)), asyncio.create_task(hang_up())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await writer.drain()
    finally:
        for task in tasks:
            task.cancel()


def _parse(line: bytes) -> tuple[str, dict[str, Any]]:
    try:
        request = json.loads(line)
        return str(request["command"]), dict(request["arguments"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InvalidRequest("That is not a command; use the `sidecar` command line.") from None
