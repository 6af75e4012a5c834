import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.importers.masking import masked

KEY = "sk-" + "aB3" * 8


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mail Kim.Lee+x@shop.co.uk.", "Mail person1@example.com."),
        ("'a@b.org' or A@B.ORG", "'person1@example.com' or person1@example.com"),
        ("?to=a%40b.org", "?to=person1%40example.com"),
        ("(415) 867-5309, or 4158675309", "(415) 555-0101, or 4155550101"),
        ("+33 6 12 34 56 78 / 06.12.34.56.78", "+33 6 15 55 01 01 / 06.15.55.01.01"),
        (
            "my phone is 4158675309 or +44 20 7946 0958",
            "my phone is 4155550102 or +44 20 7555 0101",
        ),
        ("4111 1111 1111 1111 123", "4100 0000 0013 1111 123"),
        ("3782-822463-10005, ending 0005", "3700-000001-50005, ending 0005"),
        ("2026 4000 0566 5566 5556", "2026 4000 0000 0017 5556"),
        ("GB82 WEST 1234 5698 7654 32 then", "GB57 WEST 0000 0000 0154 32 then"),
        ("de89370400440532013000", "DE79000000000000013000"),
        ("My account number is 31926819.", "My account number is 31000011."),
        (f"use {KEY}.", "use MASKED-KEY-1."),
        ("Authorization: Bearer abc123def456", "Authorization: Bearer MASKED-KEY-1"),
        ("my password is hunter22.", "my password is MASKED-KEY-1."),
    ],
)
def test_what_is_masked(text, expected):
    assert masked(text)[0] == expected


@pytest.mark.parametrize(
    "text",
    [
        "2026-04-30 15:14:13.141794486 +0200",
        "order 1234567890 of 1,250.00, sent 03-04-2026 to 10.0.0.12",
        "4f5904a4-473c-443c-af46-68765777a2f0",
        "order 4111111111111112 at 1700000000000006, 0.4111111111111111",
        "GB83 WEST 1234 5698 7654 32",
        "gift card 7815826, account 2026-04-30, discount 12345678",
        "left-pad@1.3.0, task-management-overview-2026",
    ],
)
def test_what_is_left_alone(text):
    assert masked(text) == (text, 0)


def test_a_value_known_from_its_field_is_masked_where_it_is_bare():
    data = ["4158675309 opensesame", {"phone": 4158675309, "api_key": "opensesame", "tokens": 1234}]
    fields = {"phone": 4155550101, "api_key": "MASKED-KEY-1", "tokens": 1234}
    assert masked(data) == (["4155550101 MASKED-KEY-1", fields], 2)


EMAILS = st.from_regex(r"[a-z]{1,5}@[a-z]{1,5}\.org", fullmatch=True)
PHONES = st.from_regex(r"\+1 415 [6-9][0-9]{2} [0-9]{4}", fullmatch=True)
KEYS = st.from_regex(r"ghp_[a-zA-Z0-9]{24}", fullmatch=True)


@given(st.lists(EMAILS | PHONES | KEYS, min_size=1, max_size=5, unique=True))
def test_placeholders_are_consistent_and_distinct(values):
    (text, listed, keyed), count = masked([", ".join(values), values, dict.fromkeys(values)])
    assert text.split(", ") == listed == list(keyed)
    assert len(set(listed) - set(values)) == count == len(values)


def luhn_digit(digits):
    doubled = "".join(str(int(d) * (2 - at % 2)) for at, d in enumerate(reversed(digits)))
    return str(-sum(map(int, doubled)) % 10)


@given(st.from_regex(r"[45][1-9][0-9]{3}[1-9][0-9]{9}", fullmatch=True), st.sampled_from(" -"))
def test_a_card_has_one_valid_placeholder_however_it_is_written(digits, gap):
    card = digits + luhn_digit(digits)
    grouped = gap.join(card[at : at + 4] for at in range(0, 16, 4))
    (text, fields), count = masked([f"Use {grouped}.", {"source": int(card)}])
    fake = str(fields["source"])
    assert (text.replace(gap, ""), count) == (f"Use {fake}.".replace(gap, ""), 1)
    assert (fake[2:10], fake[-4:], fake[-1]) == ("0" * 8, card[-4:], luhn_digit(fake[:-1]))
