"""Builds the model from the settings, for the daemon and for the commands that work without one."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TypeVar

from sidecar.config.load import Loaded
from sidecar.config.settings import ollama_url
from sidecar.config.sources import read_file, variables_for
from sidecar.errors import BadSetting
from sidecar.model.ollama.address import shown_url
from sidecar.model.service import Model
from sidecar.model.values import ModelOptions

T = TypeVar("T")


def model_options(loaded: Loaded) -> ModelOptions:
    values = loaded.settings.ollama.model_dump()
    secret, header = values.pop("authorization"), values.pop("authorization_header")
    if secret and _is_meant_for_the_url(loaded):
        is_bare = header.lower() == "authorization" and " " not in secret
        values["headers"] = {header: f"Bearer {secret}" if is_bare else secret}
    elif secret:
        values["warning"] = (
            f"ollama.authorization from {loaded.origins['ollama.authorization']} is not sent to "
            f"{shown_url(values['url'])}, which is named elsewhere; set it beside the ollama.url that it is for."
        )
    return ModelOptions(**values, model_trusted="ollama.model" not in loaded.from_repository)


def is_beside(origin_of_secret: str, origin_of_url: str) -> bool:
    """OLLAMA_HOST, or one project's settings, may point elsewhere for a while, and the secret must not follow."""
    if origin_of_secret in variables_for("ollama.authorization"):
        return origin_of_url == variables_for("ollama.url")[0] or Path(origin_of_url).is_absolute()
    return origin_of_secret == origin_of_url


def _is_meant_for_the_url(loaded: Loaded) -> bool:
    origin = loaded.origins["ollama.authorization"]
    if is_beside(origin, loaded.origins.get("ollama.url", "")):
        return True
    with suppress(BadSetting, KeyError, ValueError):
        if Path(origin).is_absolute():
            beside = read_file(Path(origin), trusted=True).values["ollama.url"]
            return ollama_url(str(beside.value)) == loaded.settings.ollama.url
    return False


def with_model(loaded: Loaded, use: Callable[[Model], Awaitable[T]]) -> T:
    async def run() -> T:
        async with aclosing(Model(model_options(loaded))) as model:
            return await use(model)

    return asyncio.run(run())
