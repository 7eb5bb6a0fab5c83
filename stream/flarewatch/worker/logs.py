"""The worker's log: JSON lines, or text in a terminal, with no password in either."""

import json
import logging
import sys
from datetime import UTC, datetime

from flarewatch.settings import Settings
from flarewatch.topics import clients

_REPEAT_S = 10

FAUST_LOG = logging.getLogger("faust")
"""Where our Faust services log, so that their starting and stopping stays out of the way."""


class RedactingFormatter(logging.Formatter):
    """Formats a log line, and blanks out the passwords in it."""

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


class _RepeatFilter(logging.Filter):
    """Drops repeats, as in an outage each of a dozen Kafka clients logs every retry."""

    def __init__(self) -> None:
        super().__init__()
        self._shown_at: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        facility = record.getMessage().partition(" ")[0]
        if not facility.isupper():
            return True
        # GETPID is a routine retry while the last owner's transaction is settled.
        if facility == "GETPID" or record.created - self._shown_at.get(facility, 0) < _REPEAT_S:
            return False
        self._shown_at[facility] = record.created
        return True


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(settings))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("flarewatch").setLevel(logging.INFO)
    clients.log.addFilter(_RepeatFilter())
    logging.captureWarnings(True)
