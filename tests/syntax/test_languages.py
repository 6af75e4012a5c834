import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.syntax import languages

pytestmark = pytest.mark.slow

REPLIES = [
    "",
    "ok",
    "12345",
    "Your refund is on its way.",
    "YOUR REFUND IS ON ITS WAY.",
    "Votre remboursement a e\N{COMBINING ACUTE ACCENT}te\N{COMBINING ACUTE ACCENT} envoyé.",
    "Ihre Rückerstattung ist unterwegs. " * 200,
    "Su reembolso está en camino.",
    "Pengene er på vej tilbage.",
    "Vaš novac će biti vraćen sledeće nedelje.",
    "Ваш новац ће бити враћен следеће недеље.",
    "Pulingiz keyingi hafta qaytariladi.",
    "您的退款正在处理中。",
    "سيتم رد المبلغ قريبا",
    "Half of a pair \ud83d of surrogates",
]
WORDS = [word for reply in REPLIES for word in reply.split()[:8]]


@pytest.fixture(scope="module")
def library():
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def assert_alike(library, text):
    ranked = library.rank(text[:4000])
    best = ranked[0][1]
    expected = [code for code, chance in ranked if best >= 0.25 and chance >= best / 2]
    assert languages.languages_of(text) == expected


def test_the_languages_and_answers_are_those_of_py3langid(library):
    assert set(languages.known_languages()) == set(library.labels)
    assert languages.languages_of("Su reembolso está en camino.")[0] == "es"
    for reply in REPLIES:
        assert_alike(library, reply)

    @settings(max_examples=300, derandomize=True, deadline=None)
    @given(st.lists(st.sampled_from(WORDS) | st.text(max_size=5)).map(" ".join))
    def mixed(text):
        assert_alike(library, text)

    mixed()
