"""Run a command line: notes go to standard error, and a mistake becomes one message."""

import logging
import sys

from tesela.cli.app import app
from tesela.errors import TeselaError
from tesela.redaction import redact_chain


class _Notes(logging.StreamHandler):
    """A device is chosen for each algorithm and scene, but the same reason is given once."""

    _reason: object = None

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "tesela.devices":
            if record.msg == self._reason:
                return
            self._reason = record.msg
        super().emit(record)


def main() -> None:
    log = logging.getLogger("tesela")
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="tesela")
    except TeselaError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:  # a bug, whose traceback users will pass on
        redact_chain(error)
        raise
