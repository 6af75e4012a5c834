"""Stands in for pip in a new virtual environment: installs the real one, and then runs it.

Installing pip takes seconds and needs `ensurepip`, which an agent in another language can do
without. This runs in the user's interpreter, so it may import only the standard library.
"""

import os
import subprocess
import sys

if __name__ == "__main__":
    _install = [sys.executable, "-m", "ensurepip", "--default-pip"]
    if _code := subprocess.call(_install, stdout=subprocess.DEVNULL):
        sys.exit(_code)
    os.execv(sys.executable, [sys.executable, "-m", "pip", *sys.argv[1:]])
