"""Splitting a change into parts, and writing the files with some of them reverted."""

import ast
import json
import textwrap
from random import Random

import pytest
import yaml

from gate.parts.files import FileContent, split_change


def split(name, old, new, **options):
    """Return the parts of one edited file, and a function that reverts those with these numbers."""
    old, new = ({name: FileContent(textwrap.dedent(t).lstrip("\n").encode())} for t in (old, new))
    change = split_change(old, new, **{"keys": {}} | options)

    def without(*numbers):
        return change.files({change.parts[n] for n in numbers})[name].data.decode()

    return [(p.lines, p.removed, p.added) for p in change.parts], without


def test_each_line_and_sentence_of_a_prompt_is_a_part():
    old = "Be kind. Refuse clearance items.\n\n1. Look up the order.\n2. Never guess.\nSign off.\n"
    new = "Be kind. Be brief, e.g. one line. Accept clearance items.\n\n1. Look up the order.\nSign off.\nSmile.\nWave.\n"  # noqa: E501
    parts, without = split("prompt.md", old, new)
    assert parts == [
        ((1, 1), "", "Be brief, e.g. one line."),
        ((1, 1), "Refuse clearance items.", "Accept clearance items."),
        ((4, 4), "2. Never guess.", ""),
        ((5, 5), "", "Smile."),
        ((6, 6), "", "Wave."),
    ]
    assert without(0) == new.replace("Be brief, e.g. one line. ", "")
    assert without(1, 3) == new.replace("Accept", "Refuse").replace("Smile.\n", "")
    assert without(2) == new.replace("order.\n", "order.\n2. Never guess.\n")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("prompt.md", "\ufeffCafé\u2028\n"),
        ("desk.py", 'P = """\n'),
        ("agent.yaml", "\ufeffsystem: |\n"),
        ("agent.yaml", '{a: "\u2028", system:\n'),
        ("agent.yaml", "system: >\n"),
    ],
)
def test_a_deleted_sentence_is_at_its_own_line_if_that_is_still_there(name, opening, end):
    closing = '"""\n' * name.endswith(".py") + "}\n" * opening.startswith("{")

    def lines(new):
        texts = ("  Be kind. Never pay.\n  Ask first.\n  Sign off.\n", new)
        parts, _ = split(name, *((opening + each + closing).replace("\n", end) for each in texts))
        return [(lines, removed) for lines, removed, _ in parts]

    assert lines("  Be kind.\n  Ask first.\n  Sign off.\n") == [((2, 2), "Never pay.")]
    assert lines("  Be kind. Never pay.\n  Sign off.\n") == [((3, 3), "Ask first.")]


def test_a_blank_line_of_code_is_labelled():
    old, new = ({"a.py": FileContent(text)} for text in (b"a()\nb()\n", b"a()\n\nb()\n"))
    assert [part.what for part in split_change(old, new, keys={}).parts] == ["white space"]


@pytest.mark.parametrize(
    ("written", "lines"),
    [
        ("|\n    Be kind.\n    It's new.\n    Say yes.\n", [4, 5]),
        (">-\n    Be kind. It's new.\n    Say yes.\n", [3, 4]),
        ("Be kind. It's new.\n    Say yes.\n", [2, 3]),
        ("'Be kind.\n    It''s new.\n    Say yes.'\n", [3, 4]),
        ('"Be\\u0020kind.\\nIt\'s new.\\nSay yes."\n', [2, 2]),
    ],
)
def test_sentences_within_one_yaml_string(written, lines):
    old, new = "agent:\n  system: Be kind.\n", f"agent:\n  system: {written}"
    parts, without = split("agent.yaml", old, new)
    assert parts == [((lines[0],) * 2, "", "It's new."), ((lines[1],) * 2, "", "Say yes.")]
    assert yaml.safe_load(without(0))["agent"]["system"].split() == ["Be", "kind.", "Say", "yes."]


def test_only_the_wanted_keys_are_parts_and_values_keep_their_spelling():
    old = "agent: {model: big, stop: no, at: 12:30, gone: 1, none: }\nconcurrency: 1\n"
    new = """
        concurrency: 2
        agent:
          model: small  # cheaper
          stop: no
          at: 12:30
          none:
          params: {temperature: 1, top_p: 0.5}
    """
    parts, without = split("gate.yaml", old, new, keys={"gate.yaml": lambda p: p == ("agent",)})
    assert parts == [
        ((3, 3), "model: big", "model: small"),
        ((6, 6), "gone: 1", ""),
        ((7, 7), "", "temperature: 1"),
        ((7, 7), "", "top_p: 0.5"),
    ]
    assert yaml.safe_load(without(2))["agent"]["params"] == {"top_p": 0.5}
    assert yaml.safe_load(without(0, 1, 2, 3)) == yaml.safe_load(old) | {"concurrency": 2}


def test_hunks_of_code_and_the_prompts_in_it():
    old = '''
        MODEL = "big"
        LIMIT = 5

        PROMPT = """Be kind.
        Ask first.
        """

        SHORT = "One thing. Two things."

        def f(x):
            return x
    '''
    new = '''
        MODEL = "small"
        LIMIT = 9

        PROMPT = """Be kind. Be quick.
        Ask first.
        Say yes.
        Say it twice.
        """

        SHORT = "One thing. Two things. Don't stop. Go."

        def f(x):
            if x:
                x += 1
            return x
    '''
    parts, without = split("desk.py", old, new)
    assert [(lines, added) for lines, _, added in parts] == [
        ((1, 1), 'MODEL = "small"'),
        ((2, 2), "LIMIT = 9"),
        ((4, 4), "Be quick."),
        ((6, 6), "Say yes."),
        ((7, 7), "Say it twice."),
        ((10, 10), "Don't stop."),
        ((10, 10), "Go."),
        ((13, 14), "    if x:\n        x += 1"),
    ]
    for number, (_, _, added) in enumerate(parts):
        assert ast.parse(without(number))
        assert [a for _, _, a in parts if a not in without(number)] == [added]


def test_whole_files():
    text = b"One two three four.\nFive six seven.\n"
    old = {
        "gone.py": FileContent(b"x = 1\n"),
        "logo.png": FileContent(b"\0a"),
        "old.md": FileContent(text),
        "run": FileContent(b"true\n"),
        "uv.lock": FileContent(b"a = 1\n\nb = 1\n"),
    }
    new = {
        "added.py": FileContent(b"import os\nimport re\n"),
        "logo.png": FileContent(b"\0b"),
        "new.md": FileContent(text + b"Eight.\n"),
        "run": FileContent(b"true\n", is_executable=True),
        "uv.lock": FileContent(b"a = 2\n\nb = 2\n"),
    }
    change = split_change(old, new, keys={})
    assert [(part.file, part.lines, part.what) for part in change.parts] == [
        ("added.py", (1, 2), "a new file"),
        ("logo.png", (1, 1), "the whole file"),
        ("new.md", (1, 1), "renamed from old.md"),
        ("new.md", (3, 3), ""),
        ("run", (1, 1), "the file's mode"),
        ("uv.lock", (1, 1), "the whole file"),
        ("gone.py", (1, 1), "a deleted file"),
    ]
    assert change.files({change.parts[2]})["old.md"] == new["new.md"]
    assert change.files(set(change.parts)) == old


PIECES = [
    *("Be kind.", "Say no!", "a: 1", "x = 2", '"a b. c"', '"""', "'", "`", "- é", "1.", "\\n"),
    *(" ", " ", "\n", "\n", "\n", "\r\n", "\t", "{", "}", "\udcff", "*a", "&a", "。"),
]


def test_reverting_none_gives_the_change_and_reverting_all_gives_the_base():
    random = Random(1)

    def edited(pieces):
        kept = ([p] * (random.random() > 0.15) + random.choices(PIECES, k=random.random() < 0.2) for p in pieces)  # fmt: skip  # noqa: E501
        return [piece for each in kept for piece in each]

    def files(texts):
        return {
            name: FileContent("".join(pieces).encode(errors="surrogateescape"))
            for name, pieces in texts.items()
            if random.random() > 0.1
        }

    for _ in range(300):
        names = ("a.md", "b.py", "c.yaml", "d.json")
        texts = {name: random.choices(PIECES, k=random.randrange(25)) for name in names}
        old, new = files(texts), files({name: edited(each) for name, each in texts.items()})
        change = split_change(old, new, keys={})
        assert change.files(set()) == new
        assert change.files(set(change.parts)) == old
        assert change.files({part for part in change.parts if random.random() < 0.5}) is not None
        for part in change.parts:
            last = new[part.file].data.count(b"\n") + 2 if part.file in new else 1
            assert 1 <= part.lines[0] <= part.lines[1] <= last


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_reverting_every_key_gives_the_data_of_the_base(write):
    """A config is always written from its parts, so nothing here is a copy of the base's bytes."""
    random = Random(2)
    scalars = [None, True, 1, 1.5, "1", "", "no", "Be kind. Say no.", "Be kind.\nAsk. 🙂\n"]

    def value(depth):
        kind = random.randrange(3) if depth else 0
        if kind == 2:
            return {key: value(depth - 1) for key in random.sample("abcd", random.randrange(5))}
        return (
            [value(depth - 1) for _ in range(random.randrange(4))]
            if kind
            else random.choice(scalars)
        )

    read = json.loads if write is json.dumps else yaml.safe_load
    for _ in range(120):
        old, new = ({key: value(2) for key in "ab"} for _ in range(2))
        parts, without = split("c.yaml", write(old), write(new), keys={"c.yaml": lambda _: True})
        assert read(without(*range(len(parts)))) == old
        for number in range(min(3, len(parts))):
            assert json.dumps(read(without(number)), sort_keys=True) != json.dumps(
                new, sort_keys=True
            )
