import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.syntax.thinking import split_thinking


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ("<think>Maybe 6.</think>\n\n7", "7", "Maybe 6."),
        ("\n<THINK>a</THINK><thought>b</thought> 7", "7", "a\nb"),
        ("Maybe 6.\n</think>\n7", "7", "Maybe 6."),
        ("<think>Maybe 6, or", "", "Maybe 6, or"),
        ("<think></think>7", "7", ""),
        ("Models write <think>this</think> first.", "Models write <think>this</think> first.", ""),
        ("[THINK]a[/THINK]7", "7", "a"),
        ("<think>End with `</think>`.</think>7", "7", "End with `</think>`."),
        ("Maybe `6.</think>\nIt is `7`.", "It is `7`.", "Maybe `6."),
        ("Maybe 6.</think>7", "7", "Maybe 6."),
    ],
)
def test_reasoning_is_set_apart(text, answer, reasoning):
    assert split_thinking(text) == (answer, reasoning)


@pytest.mark.parametrize(
    "text",
    [
        "Approved. Strip the `</think>` tag.",
        "Approved.\n```xml\n</think>\n```\nThat ends it.",
        'Approved. It ends in "</think>".',
        "Approved. It ends in </think> as a rule.",
    ],
)
def test_a_tag_that_is_only_mentioned_drops_nothing(text):
    assert split_thinking(text) == (text, "")


@given(st.text().filter(lambda text: "<" not in text))
def test_text_without_tags_is_untouched(text):
    assert split_thinking(text) == (text, "")
