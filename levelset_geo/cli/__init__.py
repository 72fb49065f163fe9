"""The command line. Nothing heavy is imported until a command runs."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from .. import __version__
from ..core import ONE_THREAD
from ..errors import LevelsetError, printable
from .commands import demo, estimate, example, inspect

EXIT_INTERRUPTED = 130
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
DEBUG = "LEVELSET_GEO_DEBUG"


@click.group(
    commands=[estimate, demo, inspect, example], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="levelset-geo %(version)s")
def commands() -> None:
    """Home ranges from animals' GPS fixes, as nested polygons and density rasters.

    \b
    Try it on a simulated study:  levelset-geo demo -o demo
    Then on your own fixes:       levelset-geo estimate collars.csv -o ranges
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command, and turn what a user can put right into one line and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # Windows redirects to a code page of few letters
    if arguments is None:
        arguments = sys.argv[1:]
        _tune_process()
    try:
        sys.exit(commands.main(list(arguments) or ["--help"], "levelset-geo", standalone_mode=False))
    except (click.Abort, KeyboardInterrupt):
        _fail("Stopped.", EXIT_INTERRUPTED)
    except click.ClickException as error:
        _fail(f"Error: {error.format_message()} See --help.", error.exit_code)
    except (LevelsetError, OSError) as error:
        _fail(f"Error: {error}", 1, lines=hasattr(error, "answers"))  # a question has an answer to a line
    except MemoryError:
        _fail("Error: The memory ran out. Try --workers 1, a larger --cell-size, or --thin.", 1)
    except Exception as error:
        if os.environ.get(DEBUG):
            raise
        _fail(f"Error: A fault in levelset-geo ({error!r}). Set {DEBUG}=1 to see where, and report it.", 1)


def _tune_process() -> None:
    """Settings of the whole process, which a library must leave alone but a command may choose."""
    for name, count in ONE_THREAD.items():
        os.environ.setdefault(name, count)  # idle threads of linear algebra spin on the cores that ours need
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps what reading has freed
    gc.set_threshold(100_000)  # the libraries and the map make many lasting objects, and little garbage
    atexit.register(gc.freeze)  # or Python goes through them all once more as it exits
    atexit.register(signal.signal, signal.SIGINT, signal.SIG_IGN)  # a late Ctrl-C would print a traceback
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)


def _stop(*_: object) -> NoReturn:
    """Stop once. A second Ctrl-C must not break off the removal of half-written files."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _fail(message: str, code: int, *, lines: bool = False) -> NoReturn:
    click.echo("\n".join(map(printable, message.split("\n") if lines else [message])), err=True)
    sys.exit(code)
