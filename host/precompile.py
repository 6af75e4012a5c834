"""Compile the gate and the modules that it imports, as the last step of building the image.

Every container starts afresh, and the base image has no compiled standard library. Compiling
everything would make the image much larger. A module that is missed here is only slower to import.
The build fails if the gate imports anything that is not installed.
"""

import ast
import compileall
import sys
from pathlib import Path

import gate

# What libraries import only once they are in use.
LATE_IMPORTS = [
    "anyio._backends._asyncio",
    "anyio._core._subprocesses",
    "concurrent.futures.thread",
    "encodings.idna",
    "encodings.utf_8_sig",
    "httpcore",
    "uvicorn.lifespan.off",
    "uvicorn.loops.asyncio",
    "uvicorn.protocols.http.auto",
    "uvicorn.protocols.http.h11_impl",
]


def import_what_is_named(file: Path) -> None:
    """Run a file's import statements, including those in functions."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            for alias in node.names:
                __import__(alias.name)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            __import__(node.module, fromlist=[alias.name for alias in node.names])


if __name__ == "__main__":
    # Importing a module writes its compiled file.
    for file in sorted(Path(gate.__file__).parent.rglob("*.py")):
        import_what_is_named(file)
    for name in LATE_IMPORTS:
        __import__(name)
    sys.exit(not compileall.compile_dir(Path(gate.__file__).parent, quiet=1))
