"""The `gate` command."""

import sys

from gate import __version__


def main() -> None:
    """Run the command line. `--version` answers before any library is imported."""
    if sys.argv[1:] == ["--version"]:
        print(f"gate {__version__}")
        return
    from gate.cli.main import start

    start()


if __name__ == "__main__":
    main()
