"""One pass over a gate's files: each is read once, and each world is built once."""

import os
from pathlib import Path

from gate.errors import Location
from gate.records.world import World
from gate.suite.bare_keys import bare_key_problems
from gate.suite.data_files import DataFiles
from gate.suite.folder import Folder
from gate.suite.problems import Problems
from gate.suite.shapes import build, wrong_kind
from gate.suite.workspaces import read_fixture
from gate.suite.worlds import with_class_tools, with_server_tools, world_problems
from gate.syntax.documents import JSON_SUFFIXES, only, parse_all
from gate.syntax.located import Document, Steps
from gate.syntax.text import decode_with_warnings
from gate.syntax.trees import digest


class LoadContext:
    """The files, worlds and problems of one load.

    A method that returns None has added the reason to `problems`.
    """

    def __init__(self, root: Path, boundary: Path | None, problems: Problems | None = None) -> None:
        self.root = root
        self.folder = Folder(root, boundary)
        self.problems = problems or Problems()
        self.data_files = DataFiles(self.folder, self.problems, self.documents)
        self._worlds: dict[str, World | None] = {}
        self._digests: dict[int, tuple[object, str]] = {}

    def text(self, data: bytes, file: str) -> str:
        """Decode a file's bytes. Raises `InputError`."""
        text, warnings = decode_with_warnings(data, file)
        self.problems.add(*warnings)
        return text

    def documents(self, data: bytes, file: str) -> list[Document]:
        """Parse a file's bytes into documents. Raises `InputError`."""
        documents = parse_all(text := self.text(data, file), file)
        for document in documents:
            self.problems.add(*document.problems)
            if not file.lower().endswith(JSON_SUFFIXES):
                self.problems.add(*bare_key_problems(document, text))
            if isinstance(document.data, dict):
                document.data.pop("$schema", None)  # How JSON points an editor at a schema.
        return documents

    def mapping(self, file: str, named_at: Location) -> Document | None:
        """Return the mapping that a file holds. `named_at` is where its path was written."""
        with self.problems.catching(named_at):
            document = only(self.documents(self.folder.read(file), file), file)
            if isinstance(document.data, dict):
                return document
            problem = wrong_kind("the file", "a mapping", document.data)
            self.problems.add(document.placed(problem))
        return None

    def section(self, written: Document) -> Document | None:
        """Return a mapping that is written inline, or in the file whose path is written there."""
        if isinstance(written.data, str):
            return self.mapping(written.data, written.locate())
        if isinstance(written.data, dict):
            return written
        name = f'"{written.prefix[-1]}"'
        self.problems.add(written.placed(wrong_kind(name, "a path or a mapping", written.data)))
        return None

    def stays_inside(self, path: str, document: Document, at: Steps) -> bool:
        """Return whether a path stays inside the repository, without reading it."""
        with self.problems.catching(document.locate(*at)):
            self.folder.resolve(path)
            return True
        return False

    def world(self, written: Document) -> World | None:
        """Return the world that is named or written inline. Equal worlds share one object."""
        data = written.data
        if isinstance(data, str):
            key = f"file {os.path.normpath(data)}"
        else:
            # A YAML alias gives many cases one object, which is then hashed only once.
            if id(data) not in self._digests:
                self._digests[id(data)] = data, digest(data, 64)
            key = self._digests[id(data)][1]
        if key not in self._worlds:
            self._worlds[key] = self._build_world(written)
        return self._worlds[key]

    def _build_world(self, written: Document) -> World | None:
        document = self.section(written)
        if not document:
            return None
        errors = self.problems.errors
        data = document.data | self.data_files.resolved(document)
        world = build(World, data, document, self.problems)
        if not world or self.problems.errors > errors:
            return None
        if world.python and not self.stays_inside(code_file(world.python), document, ("python",)):
            return None
        if world.workspace:
            with self.problems.catching(document.locate("workspace")):
                read_fixture(self.folder, world.workspace)
            if self.problems.errors > errors:
                return None
        with self.problems.catching(document.locate("mcp" if world.mcp else "python")):
            world = (with_server_tools if world.mcp else with_class_tools)(world, self.root)
            self.problems.place(world_problems(world), document)
            return world
        return None


def code_file(reference: str) -> str:
    """Return the file in a reference of the form `file.py:name`."""
    return reference.rpartition(":")[0] or reference
