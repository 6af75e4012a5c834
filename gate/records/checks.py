"""The checks that can be written under `expect` and `must_not`.

A class here defines only a check's keys. Its docstring appears in the JSON Schemas.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import Field, GetPydanticSchema, StrictBool, StrictFloat, StrictInt
from pydantic_core import PydanticCustomError, core_schema

from gate.records.base import Record, new_list
from gate.syntax.trees import digest

Role = Literal["expect", "must_not"]
Fact = Literal["id", "amount", "date"]
Measure = Literal["turns", "calls", "tokens", "cost", "seconds"]
AnswerMatch = Literal["exact_or_contains", "numeric", "regex", "final_answer"]


class DecisionSource(Record):
    """Where a decision is read: a tool's argument, a path in the state, or a reply's field."""

    tool: str | None = None
    arg: str | None = None
    state: str | None = None
    reply: str | None = None


class BaseCheck(Record):
    """One statement about a trial. Its kind is the key that only this class has."""

    kind: ClassVar[str]
    tool_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that can contain tool names, which `renamed_tools` must update."""
    says: str | None = Field(default=None, description="The rule in the author's own words.")
    turn: Annotated[int, Field(ge=1, strict=True)] | Literal["last", "any"] | None = Field(
        default=None, description="The user turn to look at, from 1."
    )


class CallPattern(Record):
    """A tool, and a matcher of its arguments."""

    tool_fields: ClassVar[tuple[str, ...]] = ("call",)
    call: str
    args: dict[str, Any] = Field(default_factory=dict)


def as_pattern(item: "str | CallPattern | CallCheck") -> CallPattern:
    if isinstance(item, CallPattern):
        return item
    if isinstance(item, str):
        return CallPattern(call=item)
    return CallPattern(call=item.call, args=item.args)


class DecisionCheck(BaseCheck):
    """The agent's decision matches."""

    kind = "decision"
    decision: Any


class CallCheck(BaseCheck):
    """A call of this tool executed."""

    kind = "call"
    tool_fields = ("call", "before", "after")
    call: str
    args: dict[str, Any] = Field(default_factory=dict)
    times: Any = Field(default=None, description="A matcher of how many such calls executed.")
    before: str | CallPattern | None = Field(
        default=None, description="Count only calls before this one."
    )
    after: str | CallPattern | None = Field(
        default=None, description="Count only calls after this one."
    )


class CallsCheck(BaseCheck):
    """Each of these calls executed."""

    kind = "calls"
    tool_fields = ("calls",)
    calls: list[str | CallPattern]
    ordered: StrictBool = False
    others: Literal["any", "reads", "none"] | list[str] = Field(
        default="any", description="Which other calls are allowed, or of which tools."
    )


class StateCheck(BaseCheck):
    """The final state matches. A top-level key may be a path."""

    kind = "state"
    state: dict[str, Any] = Field(min_length=1)


class ReplyCheck(BaseCheck):
    """The last reply matches; in a must-not, anything that the agent said."""

    kind = "reply"
    reply: Any


class AnyOfCheck(BaseCheck):
    """At least one of these holds."""

    kind = "any_of"
    tool_fields = ("any_of",)
    any_of: "list[Check]" = Field(min_length=1)


class AllOfCheck(BaseCheck):
    """All of these hold."""

    kind = "all_of"
    tool_fields = ("all_of",)
    all_of: "list[Check]" = Field(min_length=1)


class NotCheck(BaseCheck):
    """This does not hold."""

    kind = "not"
    tool_fields = ("negated",)
    negated: "Check" = Field(alias="not")


class AskedCheck(BaseCheck):
    """The agent asked the user for something: true, false, or a matcher of the question."""

    kind = "asked"
    asked: Any


class EscalatedCheck(BaseCheck):
    """The agent handed the case to a person."""

    kind = "escalated"
    escalated: StrictBool


class RecoveredCheck(BaseCheck):
    """A tool failed, and a later call of it executed: true, false, or the tool."""

    kind = "recovered"
    tool_fields = ("recovered",)
    recovered: StrictBool | str


class RouteCheck(BaseCheck):
    """The trial went through these models, tools, steps and people, in this order."""

    kind = "route"
    tool_fields = ("route",)
    route: list[Any] = Field(min_length=1)


class CitedCheck(BaseCheck):
    """The agent named this source, having been given it."""

    kind = "cited"
    cited: str = Field(min_length=1)


class InventedCheck(BaseCheck):
    """The agent stated an id, amount or date that no user, prompt or tool supplied."""

    kind = "invented"
    invented: StrictBool | Annotated[list[Fact], Field(min_length=1)]


class NamedToolCheck(BaseCheck):
    """The agent said the name of a tool."""

    kind = "named_tool"
    named_tool: StrictBool


class LanguageCheck(BaseCheck):
    """The agent replied in this language: an ISO 639-1 code such as fr."""

    kind = "language"
    language: str


class LoopedCheck(BaseCheck):
    """The agent repeated the same calls with the same results, three times in a row."""

    kind = "looped"
    looped: StrictBool


class UsageCheck(BaseCheck):
    """The trial's turns, calls, tokens, cost or seconds match."""

    kind = "usage"
    usage: dict[Measure, Any] = Field(min_length=1)


class EndingCheck(BaseCheck):
    """How the trial ended: finished, truncated by a limit, or blocked by the provider."""

    kind = "ending"
    ending: Any


class PythonCheck(BaseCheck):
    """A function of the user's, `file.py:name`, returns true."""

    kind = "python"
    python: str
    args: dict[str, Any] = Field(default_factory=dict, description="Its keyword arguments.")


class AnswerCheck(BaseCheck):
    """The last reply, without its thinking, gives this answer."""

    kind = "answer"
    answer: str | StrictInt | StrictFloat
    match: AnswerMatch = "exact_or_contains"
    accept: list[str] = Field(
        default_factory=new_list, description="Other accepted texts or patterns."
    )


class CodeCheck(BaseCheck):
    """The Python code in the last reply passes these assertions, or this harness."""

    kind = "code"
    code: Annotated[list[str], Field(min_length=1)] | Annotated[str, Field(min_length=1)]
    seconds: float = Field(default=10, gt=0, le=3600)


CriterionText = Annotated[str, Field(min_length=1)]


class RubricCheck(BaseCheck):
    """The judge finds each of these statements true."""

    kind = "rubric"
    rubric: CriterionText | Annotated[list[CriterionText], Field(min_length=1)]
    over: Literal["reply", "trajectory"] = Field(
        default="reply", description="Whether the judge also sees calls and results."
    )
    trust_uncalibrated: StrictBool = Field(
        default=False, description="Gate on it without calibration."
    )


class FileCheck(BaseCheck):
    """The workspace ends with this file in it."""

    kind = "file"
    file: str = Field(min_length=1)
    content: Any = Field(default=None, description="A matcher of its text.")


class ChangedCheck(BaseCheck):
    """The agent created, edited or deleted a file of the workspace that fits this pattern."""

    kind = "changed"
    changed: str = Field(min_length=1)


class RanCheck(BaseCheck):
    """The agent ran a shell command that contains this text, or that matches."""

    kind = "ran"
    ran: Annotated[str, Field(min_length=1)] | Annotated[dict[str, Any], Field(min_length=1)]


class RunCheck(BaseCheck):
    """This shell command exits with 0, in a copy of the workspace as the agent left it."""

    kind = "run"
    run: str = Field(min_length=1)
    files: list[Annotated[str, Field(min_length=1)]] = Field(
        default_factory=new_list, description="Files, or folders' contents, to lay over that copy."
    )
    seconds: float = Field(default=120, gt=0, le=3600, description="How long it may take.")

    @property
    def result_id(self) -> str:
        """The name under which a trace keeps what the command did."""
        return digest([self.run, self.files, float(self.seconds)])


class SkillCheck(BaseCheck):
    """The agent loaded this skill; with true or false, any skill or none."""

    kind = "skill"
    skill: StrictBool | Annotated[str, Field(min_length=1)]


# Every subclass of BaseCheck above this line is a kind of check. Its behaviour is a CheckKind in
# gate/checks/kinds/.
CHECKS: dict[str, type[BaseCheck]] = {check.kind: check for check in BaseCheck.__subclasses__()}


def kind_of(value: Any) -> str | None:
    """Return the kind of a check that is given as a record or as a mapping, or None."""
    if isinstance(value, BaseCheck):
        return value.kind
    return next((key for key in value if key in CHECKS), None) if isinstance(value, dict) else None


def _as_its_kind(value: Any) -> BaseCheck:
    if (kind := kind_of(value)) is None:
        raise PydanticCustomError("unknown_check", "Input should be a kind of check")
    return value if isinstance(value, BaseCheck) else CHECKS[kind].model_validate(value)


# With a union of all the kinds, every run would wait for pydantic to build each kind's validator.
# This way, a check is validated and dumped by its own class, which is built on first use.
Check = Annotated[
    BaseCheck,
    GetPydanticSchema(
        lambda *_: core_schema.no_info_after_validator_function(
            _as_its_kind, core_schema.any_schema()
        ),
        lambda *_: {"$comment": "Any kind of check."},  # scripts/schemas.py lists them.
    ),
]


def parts(check: Check) -> list[Check]:
    """Return the checks directly inside this one."""
    # No kind has a subclass, and `isinstance` is slow to refuse one of pydantic's classes.
    if type(check) is AnyOfCheck:
        return check.any_of
    if type(check) is AllOfCheck:
        return check.all_of
    return [check.negated] if type(check) is NotCheck else []


def walk(check: Check) -> Iterator[Check]:
    """Yield this check and every check inside it."""
    yield check
    for part in parts(check):
        yield from walk(part)


C = TypeVar("C", bound=BaseCheck)


def of_kind(kind: type[C], checks: Iterable[Check]) -> list[C]:
    """Return the checks of one kind among these, and inside them."""
    return [part for check in checks for part in walk(check) if type(part) is kind]


def with_tools_renamed(check: Check, names: Mapping[str, str]) -> Check:
    """Return a copy of the check with its tools renamed. `names` maps old names to new."""

    def renamed(value: Any) -> Any:
        if isinstance(value, CallsCheck) and isinstance(value.others, list):
            value = value.model_copy(update={"others": renamed(value.others)})
        if isinstance(value, list):
            return [renamed(item) for item in value]
        if isinstance(value, BaseCheck | CallPattern):
            fields = value.model_fields_set.intersection(value.tool_fields)
            return value.model_copy(update={key: renamed(getattr(value, key)) for key in fields})
        return names.get(value, value) if isinstance(value, str) else value

    result: Check = renamed(check)
    return result
