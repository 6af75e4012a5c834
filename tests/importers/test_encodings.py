"""An import says when it had to guess a file's encoding."""

import pytest

WORDS = "Hyvää päivää, missä tilaukseni on?"
SUITE = "prompts: ['%s']\ntests: %s\n"
TESTS = "[{vars: {q: Hi}, assert: [{type: contains, value: x}]}]"


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("trace", {"a.json": f'[{{"role": "user", "content": "{WORDS}"}}]'}),
        ("trace", {"a.csv": f'id,timestamp,input,output\nt1,2026-01-01,"{WORDS}",Hei\n'}),
        ("promptfoo", {"a.yaml": SUITE % (WORDS, TESTS)}),
        ("promptfoo", {"a.yaml": SUITE % ("file://b.txt", TESTS), "b.txt": WORDS}),
        ("promptfoo", {"a.yaml": SUITE % ("file://b.csv", TESTS), "b.csv": f'prompt\n"{WORDS}"\n'}),
        (
            "promptfoo",
            {"a.yaml": SUITE % ("{{ q }}", "file://b.csv"), "b.csv": f'q,__expected\n"{WORDS}",x'},
        ),
    ],
)
@pytest.mark.slow
def test_a_file_that_is_not_utf_8_is_imported_with_one_warning(project, kind, files):
    for name, text in files.items():
        project.write(name, text.encode("cp1252"))
    said = project.gate("import", kind, min(files), code=0).stderr
    assert said.startswith(f"{max(files)}:")
    assert said.count("warning[encoding]") == 1
    (written,) = (project.root / "scenarios").iterdir()
    assert WORDS in written.read_text("utf-8")
