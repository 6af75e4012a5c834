import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.errors import InputError
from gate.syntax.text import decode, encoding_warnings

FRENCH = "id,input\n1,Où est ma commande ? L’été, ça coûte 5 € – « vite »\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_ordinary_way_of_saving_reads_the_same(encoding, ending):
    assert decode(FRENCH.replace("\n", ending).encode(encoding), "f") == FRENCH


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r")))
def test_any_text_survives_any_declared_encoding(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert decode(f"id:{text}\n".encode(encoding), "f") == f"id:{text}\n"


@pytest.mark.parametrize(
    "data",
    [
        "id\nГде мой заказ".encode("cp1251"),
        "id\n注文はどこですか".encode("shift_jis"),
        "id\nje voudrais un échange déjà".encode("mac_roman"),
        "id\nzwrot był".encode("cp1250") + b"y",
        "id\nété ".encode() + "été".encode("cp1252"),
    ],
)
def test_another_code_page_is_refused_and_never_guessed(data):
    with pytest.raises(InputError, match=r"f:2: error\[encoding\].*\n.*save it as UTF-8"):
        decode(data, "f")


def test_assuming_windows_1252_gives_a_warning():
    (warning,) = encoding_warnings(FRENCH.encode("cp1252"), "f")
    assert (warning.severity, warning.location.line) == ("warning", 2)
    assert '"ù"' in warning.message
    assert not any(encoding_warnings(FRENCH.encode(encoding), "f") for encoding in UNICODE)


def test_a_binary_file_is_refused():
    with pytest.raises(InputError, match="not a text file"):
        decode(b"GIF89a\x01\x00\x01\x00\x00\x00\x00;", "f")
