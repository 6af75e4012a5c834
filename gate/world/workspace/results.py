"""Taking from a workspace, once the agent has ended, all that the case's checks will need."""

import re
import stat
from collections.abc import Iterable

from gate.errors import InputError, Unmeasured
from gate.records.case import BoundCase
from gate.records.checks import ChangedCheck, Check, FileCheck, RunCheck, of_kind
from gate.records.workspace import CommandResult, FileReading, WorkspaceResult
from gate.syntax.path_names import PathNames
from gate.syntax.wording import listed
from gate.world.workspace.changes import as_text, changes_in
from gate.world.workspace.contents import read_sources
from gate.world.workspace.fresh import Workspace, name_paths
from gate.world.workspace.sources import check_files
from gate.world.workspace.tree import FileTree, open_regular

READ_BYTES = 2**20


class FinishedWorkspace:
    """A workspace that the agent has left."""

    def __init__(self, workspace: Workspace, case: BoundCase) -> None:
        self._start, self._scratch, self._case = workspace.start, workspace.scratch, case
        self._tree = FileTree(workspace.path)

    def result(self) -> WorkspaceResult:
        """Return its changes, and the files that checks name."""
        checks = [*self._case.case.expect, *self._case.must_not]
        patterns = [*dict.fromkeys(check.changed for check in of_kind(ChangedCheck, checks))]
        paths = dict.fromkeys(check.file for check in of_kind(FileCheck, checks))
        files = [self._reading(path) for path in paths]
        return changes_in(self._tree, self._start, patterns).model_copy(update={"files": files})

    def run(self, checks: Iterable[Check]) -> list[CommandResult]:
        """Run the `run` checks among these. This comes last, since it may edit the workspace.

        Raises `Unmeasured` if no command can be started.
        """
        runs = [*{check.result_id: check for check in of_kind(RunCheck, checks)}.values()]
        return [self._run(check, is_last=check is runs[-1]) for check in runs]

    def _reading(self, path: str) -> FileReading:
        def without_text(exists: bool | None, problem: str) -> FileReading:
            return FileReading(path=path, exists=exists, problem=problem)

        try:
            if not (real := self._tree.target(path)):
                return without_text(None, "leads out of the workspace")
            if not stat.S_ISREG(mode := real.lstat().st_mode):
                is_folder = stat.S_ISDIR(mode)
                return without_text(False if is_folder else None, "is not a regular file")
            with open_regular(real) as file:
                data = file.read(READ_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return without_text(False, "does not exist")
        except (OSError, ValueError):
            return without_text(None, "cannot be read")
        if len(data) > READ_BYTES:
            return without_text(True, f"is larger than {READ_BYTES // 2**20} MB")
        if (text := as_text(data)) is None:
            return without_text(True, "is not UTF-8 text")
        return FileReading(path=path, exists=True, text=text)

    def _run(self, check: RunCheck, *, is_last: bool) -> CommandResult:
        """Run a command in a copy of its own, so that it changes nothing for other checks."""
        from gate.process.confinement import run_confined

        agent, root = self._case.config.agent, self._case.root
        with self._scratch.open() as parent:
            copy, names = parent / "workspace", PathNames()
            name_paths(copy, names)
            try:
                laid_in = read_sources(check_files(root, check.files))
                left_out = self._tree.copy(
                    copy, laid_in, keep_outside_links=bool(agent.image), share_files=is_last
                )
            except (OSError, InputError, Unmeasured) as error:
                reason = getattr(error, "strerror", None) or str(error)
                problem = f"the workspace could not be copied: {reason}"
                return CommandResult(id=check.result_id, script=check.run, problem=problem)
            ran = run_confined(check.run, copy, agent, root, check.seconds)
        # The command's home and temporary folders lie beside `parent`, and have random names too.
        beside = rf"{re.escape(str(parent.parent))}/gate-\w+"
        output = re.sub(beside, "/gate", names.hidden(ran.output))
        if left_out:
            output = f"(Links out of the workspace were left out: {listed(left_out)}.)\n{output}"
        return CommandResult(id=check.result_id, script=check.run, code=ran.code, output=output)
