"""A real Ollama for tests and benchmarks, served from the cache that `make ollama` fills.

Each server has a free loopback port and a throw-away home, so a person's own Ollama is never touched. The cache is
`.cache/ollama` in the checkout, or the folder that LIVE_OLLAMA_CACHE names. Only the standard library is needed.
"""

import contextlib
import http.client
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.ports import free_port

SIZES = ("135M", "360M", "1.7B")
DEFAULT_SIZE = SIZES[0]
START_SECONDS = 60
STOP_SECONDS = 10


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def locate(cls):
        checkout = Path(__file__).resolve().parents[2]
        return cls(Path(os.environ.get("LIVE_OLLAMA_CACHE") or checkout / ".cache" / "ollama").resolve())

    @property
    def program(self):
        return self.folder / "program" / "bin" / "ollama"

    @property
    def models(self):
        return self.folder / "models"

    def has_model(self, size):
        """Ollama writes a model's manifest last, so it stands only for a whole model."""
        name, tag = model_name(size).split(":")
        return any(self.models.glob(f"manifests/*/library/{name}/{tag}"))


@dataclass(frozen=True)
class Server:
    """`environment` points the `ollama` command at this server."""

    url: str
    model: str
    environment: dict
    pid: int


def model_name(size):
    return f"smollm2:{size.lower()}"


def why_unavailable(size=DEFAULT_SIZE):
    """A sentence with the fix, or None when `serve_ollama` can run."""
    cache = Cache.locate()
    command = "make ollama" if size == DEFAULT_SIZE else f"make ollama SIZE={size}"
    if not cache.program.is_file():
        return f"No Ollama is in {cache.folder}; run `{command}`."
    if not cache.has_model(size):
        return f"The {size} model is not in {cache.folder}; run `{command}`."
    return None


@contextlib.contextmanager
def serve_ollama(size=DEFAULT_SIZE):
    """Yields a `Server`. It lists every size in the cache, so pass `model` on as the model to use."""
    if reason := why_unavailable(size):
        raise RuntimeError(reason)
    with serve_cache(Cache.locate(), size) as server:
        yield server


@contextlib.contextmanager
def serve_cache(cache, size, **variables):
    """Serves the cache whether or not the model is in it yet. `variables` are added to Ollama's environment."""
    with tempfile.TemporaryDirectory(prefix="ollama-") as home:
        port = free_port()
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": home,
            "OLLAMA_HOST": f"127.0.0.1:{port}",
            "OLLAMA_MODELS": str(cache.models),
            "OLLAMA_NO_CLOUD": "1",
            # Servers share the cache, and one that starts would delete the files of a model that another is making.
            "OLLAMA_NOPRUNE": "1",
            **variables,
        }
        log = Path(home) / "serve.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [cache.program, "serve"],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            _wait_until_serving(process, port, log)
            yield Server(f"http://127.0.0.1:{port}", model_name(size), environment, process.pid)
        finally:
            _stop(process)


def _wait_until_serving(process, port, log):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=START_SECONDS)
        with contextlib.closing(connection), contextlib.suppress(OSError):
            connection.request("GET", "/api/version")
            with connection.getresponse() as response:
                if response.status == 200:
                    return
        time.sleep(0.05)
    raise RuntimeError(f"Ollama did not start. Its log ends:\n{log.read_text(errors='replace')[-2000:]}")


def _stop(process):
    """Ends the server, then any model runner that it left in its process group."""
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(STOP_SECONDS)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
