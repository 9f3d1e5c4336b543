"""Waits for conditions in asynchronous tests. The time limit only turns a hang into a failure."""

import asyncio

from sidecar.model.values import CallPriority, ModelRequest

PATIENCE = 200
NEVER = 3600


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.002)


def soon(awaitable):
    return asyncio.wait_for(awaitable, PATIENCE)


async def start_asking(model, prompt, priority=CallPriority.BACKLOG):
    """Returns the call's task once it has its place in the queue."""
    task = asyncio.create_task(model.ask(ModelRequest(prompt), priority))
    await asyncio.sleep(0)
    return task


def prompts(fake):
    return [call.prompt for call in fake.calls]
