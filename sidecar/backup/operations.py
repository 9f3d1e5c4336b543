"""Carries out the operation of `api/backup.py`."""

import asyncio
from pathlib import Path

from sidecar.api.backup import Summary, TakeBackup
from sidecar.api.operation import Call, handler
from sidecar.backup.format import BackupRequest
from sidecar.backup.service import BackupService


class BackupOperations:
    def __init__(self, service: BackupService) -> None:
        self._service = service

    @handler
    async def take(self, call: Call, asked: TakeBackup) -> Summary:
        loop = asyncio.get_running_loop()

        def on_progress(message: str, done: int, total: int) -> None:
            loop.call_soon_threadsafe(lambda: asyncio.ensure_future(call.progress(message, done, total)))

        return await self._service.take(BackupRequest(call.actor, Path(asked.file), asked.force), on_progress)
