"""The worker's log: JSON lines, or text in a terminal, with no password in either."""

import json
import logging
import sys
from datetime import UTC, datetime

from flarewatch.settings import Settings

FAUST_LOG = logging.getLogger("faust")
"""Where our Faust services log, so that their starting and stopping stays out of the way."""


class Formatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._redact = settings.redact
        self._is_text = (settings.log_format or ("text" if sys.stderr.isatty() else "")) == "text"

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        message = record.getMessage()
        if record.exc_info:
            message += "\n" + self.formatException(record.exc_info)
        message = self._redact(message)
        if self._is_text:
            return f"{moment:%H:%M:%S} {record.levelname:<7} {message}"
        time, level = moment.isoformat(timespec="milliseconds"), record.levelname.lower()
        return json.dumps({"time": time, "level": level, "logger": record.name, "message": message})


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("flarewatch").setLevel(logging.INFO)
    logging.captureWarnings(True)
