"""The `gate` command."""

import gc
import os
import sys

from gate import __version__


def main() -> None:
    """Run the command line. `--version` answers before any library is imported."""
    if sys.argv[1:] == ["--version"]:
        print(f"gate {__version__}")
        return
    # A run builds many objects and few cycles, so frequent collections would find nothing.
    gc.set_threshold(100_000, 20, 100)
    # Looking for pydantic's plugins is slow, and one could send the user's cases elsewhere.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from gate.cli.main import start

    try:
        start()
    finally:
        gc.freeze()  # Spares the interpreter a walk over every object as it exits.


if __name__ == "__main__":
    main()
