"""A log that loses nothing while another program has it open, when Windows refuses to rename it."""

import os
from contextlib import suppress
from logging.handlers import RotatingFileHandler


class RotatingLog(RotatingFileHandler):
    def doRollover(self) -> None:
        """While it is held the log grows on. Python's own would drop each line, and an old log with each."""
        if self.stream is not None:
            self.stream.close()
        self.stream = None
        with suppress(PermissionError):
            with suppress(FileNotFoundError):
                os.replace(self.baseFilename, self.baseFilename)
            super().doRollover()
