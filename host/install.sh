#!/usr/bin/env bash
# Install this copy of the gate, with its pinned dependencies, into a virtual environment of its
# own at $1. Both the image and the host action are made by it.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
environment=$1

find_python() {
  for name in python3 python3.14 python3.13 python3.12 python3.11 /usr/bin/python3; do
    if "$name" -I -B -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; then
      echo "$name"
      return
    fi
  done
  echo "::error::Agent Gate needs Python 3.11 or newer. Add actions/setup-python before it." >&2
  return 1
}

# The environment's Python. With -B it leaves no compiled copy of pip in the image.
inside() {
  "$environment/bin/python" -I -B "$@"
}

# A link to the pip that Python already has saves seconds and 11 MB. A system's pip can be too old
# for this Python, or for the option with which the `requirements` input is installed.
link_pip() {
  local pip
  pip=$("$python" -I -B -c 'import pip; print(*pip.__path__)') &&
    ln -s "$pip" "$packages/pip" &&
    inside -m pip install --help | grep -e '--python '
}

# A job that runs several gates installs once.
if [ "$(cat "$environment/source" 2> /dev/null)" != "$source" ]; then
  python=$(find_python)
  "$python" -I -B -m venv --clear --without-pip "$environment"
  packages=$(inside -c 'import site; print(site.getsitepackages()[0])')
  if ! link_pip &> /dev/null; then
    rm -f "$packages/pip"
    inside -m ensurepip > /dev/null
  fi
  inside -m pip install --quiet --disable-pip-version-check \
    --no-cache-dir --no-compile --no-deps --requirement "$source/requirements.lock"
  cp -R "$source/gate" "$packages/"
  echo "$source" > "$environment/source"
fi
