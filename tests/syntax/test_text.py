import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.errors import InputError
from gate.syntax.text import decode, decode_with_warnings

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
    ("encoding", "words"),
    [
        ("cp1252", "Hyvää päivää, missä tilaukseni on?"),
        ("cp1252", "I paid £12 for it"),
        ("cp1250", "Chci vrátit zboží, přišlo poškozené"),
        ("cp1254", "Ürünü iade etmek istiyorum, kırık geldi"),
        ("cp1251", "Где мой заказ"),
        ("shift_jis", "返品したいです。商品が壊れていました"),
        ("cp1252", "It takes 3–5 days"),
        ("cp1252", "¿Dónde está mi pedido?"),
        ("cp1252", "A naïve question"),
    ],
)
def test_a_code_page_is_read_with_a_warning_that_shows_how(encoding, words):
    written = f"id;input;expect\n1;{words};look up the order\n"
    text, (warning,) = decode_with_warnings(written.encode(encoding), "f")
    assert text == written
    assert (warning.severity, warning.location.line) == ("warning", 2)
    assert next(word for word in words.split() if not word.isascii()) in warning.message


def test_only_utf_8_has_no_warning():
    warned = [name for name in UNICODE if decode_with_warnings(FRENCH.encode(name), "f")[1]]
    assert warned == UNICODE[2:]


@given(st.text(st.sampled_from("Ã¤é+-~{}\x1b$B a"), min_size=1))
def test_utf_8_is_never_taken_for_anything_else(text):
    assert decode_with_warnings(text.encode(), "f") == (text, [])


def test_a_binary_file_is_refused():
    with pytest.raises(InputError, match="not a text file"):
        decode(b"GIF89a\x01\x00\x01\x00\x00\x00\x00;", "f")
