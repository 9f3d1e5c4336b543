"""The daemon of `sidecar mcp --demo`. It serves a sample repository until its input closes, and then removes it.

The notes, tasks and claims of `demo.toml` are made through MCP, as an agent makes them.

It has a home folder of its own, so none of the user's settings, notes or databases are in reach. Of those settings it
takes only Ollama's; if they name no address, it gets one at which nothing can answer.
"""

import json
import os
import signal
import socket
import sys
import tempfile
import threading
import tomllib
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sidecar.client.location import Location, locate
from sidecar.client.socket import DaemonSocket, connect, encode
from sidecar.config.load import settings_files
from sidecar.config.sources import read_environment, read_file, setting_variables, variables_for
from sidecar.daemon.process import run_daemon
from sidecar.daemon.set_up import prepare
from sidecar.errors import DaemonUnavailable, SidecarError
from sidecar.git.checkout import run_git
from sidecar.model.from_settings import is_beside
from sidecar.system.daemon_lock import LifetimeLock
from sidecar.system.process import become_a_grandchild

_AGENT = "demo-agent"
_HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": _AGENT, "version": "1"}}


def main() -> None:
    become_a_grandchild()
    try:
        with tempfile.TemporaryDirectory(prefix="sidecar-demo-") as folder, socket.socket() as silent:
            silent.bind(("127.0.0.1", 0))
            _serve(Path(folder).resolve(), f"http://127.0.0.1:{silent.getsockname()[1]}")
    except SidecarError as error:
        _report(error=str(error))
    except OSError as error:
        _report(error=f"The demo could not start ({error}); check the folder for temporary files.")
    # The thread that reads the input may still be waiting.
    os._exit(0)


def _serve(folder: Path, silent_url: str) -> None:
    root = folder / "bookshop"
    root.mkdir()
    _isolate(folder, ollama_variables(Location(root, root, None, None, folder), silent_url))
    write_sources(root)
    location = locate(root)
    prepare(location)
    lock = LifetimeLock(location)
    lock.acquire()
    until_input_closes = threading.Thread(target=_fill_and_wait, args=(location,), daemon=True)
    try:
        run_daemon(location, lock, until_input_closes.start, echo_log=False)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        lock.release()


def ollama_variables(location: Location, silent_url: str) -> dict[str, str]:
    """The user's own Ollama settings as variables, with `silent_url` unless they name an address."""
    given = {**read_file(settings_files(location)[0], trusted=True).values, **read_environment(os.environ).values}
    secret, url = given.get("ollama.authorization"), given.get("ollama.url")
    if secret and not (url and is_beside(secret.origin, url.origin)):
        del given["ollama.authorization"]
    values = {"ollama.url": silent_url} | {key: each.value for key, each in given.items() if key.startswith("ollama.")}
    return {variables_for(key)[0]: str(value) for key, value in values.items()}


def _isolate(home: Path, variables: dict[str, str]) -> None:
    for name in {*setting_variables(os.environ), *(name for name in os.environ if name.startswith(("GIT_", "XDG_")))}:
        del os.environ[name]
    # A Unix socket would lie outside the folder that is removed.
    os.environ.update(variables, HOME=str(home), USERPROFILE=str(home), SIDECAR_DAEMON_TRANSPORT="tcp")


def _fill_and_wait(location: Location) -> None:
    try:
        play_history(location)
        _report(root=str(location.worktree))
        sys.stdin.buffer.read()
    except SidecarError as error:
        _report(error=str(error))
    finally:
        signal.raise_signal(signal.SIGTERM)


def _report(**outcome: str) -> None:
    with suppress(OSError):
        os.write(1, encode(outcome))


def write_sources(root: Path) -> None:
    run_git(root, "init", "--quiet")
    for name, text in _sample()["files"].items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


def play_history(location: Location) -> None:
    """Makes the calls, then the edits, so that a note is outdated from the start."""
    sample = _sample()
    link = connect(location, {"mode": "mcp", "name": _AGENT})
    if link is None:
        raise DaemonUnavailable("The demo's daemon does not answer; check that loopback connections are allowed.")
    with closing(link):
        _request(link, "initialize", _HELLO)
        link.send(encode({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        for call in sample["calls"]:
            _request(link, "tools/call", {"name": call.pop("tool"), "arguments": call})
    for edit in sample["edits"]:
        text = sample["files"][edit["path"]].replace(edit["old"], edit["new"])
        (location.worktree / edit["path"]).write_text(text, encoding="utf-8")


def _sample() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _request(link: DaemonSocket, method: str, parameters: dict[str, Any]) -> None:
    link.send(encode({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}))
    while "method" in (answer := json.loads(link.receive() or "{}")):
        continue
    if "result" not in answer or answer["result"].get("isError"):
        raise DaemonUnavailable(f"The demo's sample data could not be made ({answer}); please report it.")


if __name__ == "__main__":
    main()
