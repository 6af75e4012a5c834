"""The `gate` command."""

import contextlib
import gc
import os
import sys

from gate import __version__
from gate.cli import interrupts


def main() -> None:
    """Run the command line. `--version` answers before any library is imported."""
    try:
        interrupts.handle_signals()
        _run()
    finally:
        interrupts.exit_if_signalled()


def _run() -> None:
    if sys.argv[1:] == ["--version"]:
        print(f"gate {__version__}")
        return
    # A run builds many objects and few cycles, so frequent collections would find nothing.
    gc.set_threshold(300_000, 20, 100)
    # Looking for pydantic's plugins is slow, and one could send the user's cases elsewhere.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from gate.cli.main import start

    try:
        start()
    except SystemExit as leaving:
        if not isinstance(leaving.code, int):
            raise
        # All that we opened is closed by now. The interpreter would go on to free every object,
        # with abandoned trials' threads still running.
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):
                stream.flush()
        os._exit(leaving.code)


if __name__ == "__main__":
    main()
