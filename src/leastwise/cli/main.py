"""The entry point, which turns every expected failure into one message and an exit status."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from typing import Any

from leastwise.cli.arguments import make_parser
from leastwise.cli.commands import COMMANDS
from leastwise.errors import InputError, PredictionWarning, printable


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {printable(str(message))}", file=sys.stderr)


def _show_warning(message: Warning | str, *details: Any) -> None:
    _say("warning", message)


def _unwind_on_signals() -> None:
    """Unwinding as Ctrl-C does removes any half-written output."""
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

    def unwind(*_: object) -> None:
        # A closing terminal and its shell each send one, and the second must not stop the clean-up.
        signal.signal(endings[-1], signal.SIG_IGN)
        raise KeyboardInterrupt

    for ending in endings:
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, unwind)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if argv is None and threading.current_thread() is threading.main_thread():
        _unwind_on_signals()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", PredictionWarning)
            warnings.showwarning = _show_warning  # type: ignore[assignment]
            parser = make_parser()
            arguments = parser.parse_args(argv)
            if arguments.command is None:
                parser.print_help()
            else:
                COMMANDS[arguments.command](arguments)
            sys.stdout.flush()
    except InputError as error:
        _say("error", error)
        return 2
    except MemoryError:
        _say("error", "Out of memory. Use fewer columns, levels or folds, or free some memory.")
        return 2
    except KeyboardInterrupt:
        _say("stopped", "Interrupted; no output was left half written.")
        return 130
    except OSError as error:
        # Python would try standard output again on its way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            _say("stopped", "The pipe was closed before all the output was written.")
            return 141
        _say("error", f"{error.strerror or error}. The output is not complete.")
        return 2
    return 0
