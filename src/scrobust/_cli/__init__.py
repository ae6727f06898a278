"""The `scrobust` command: a thin layer over `tl`, `get` and `pl`."""

import signal
import sys
import warnings
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module

from .parser import parse

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = parse(arguments)
    # Schedulers stop jobs with SIGTERM: unwind as for Ctrl-C, so that drafts are removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warn_once = cache(partial(_say, "warning:"))
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            # Imported only now, so that `--help` answers at once.
            import_module(f".{options.pop('command')}", __name__).main(**options)
    except KeyboardInterrupt:
        _say("interrupted")
        return _INTERRUPTED
    except Exception as error:
        _say("error:", str(error.args[0] if isinstance(error, KeyError) else error) or type(error).__name__)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _say(kind: str, message: object = "") -> None:
    print("scrobust:", kind, *str(message).split(), file=sys.stderr)
