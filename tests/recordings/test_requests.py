"""When two requests count as the same."""

import json

from hypothesis import given
from hypothesis import strategies as st

from gate.providers.request_parts import ProviderRequest

URL = "http://127.0.0.1:1/v1/chat/completions"
KEYS = st.sampled_from(["messages", "tools", "system", "contents", "content", "role", "parts", "x"])
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
BODIES = st.dictionaries(KEYS, VALUES, max_size=3)


def request(body, headers=None, **layout):
    return ProviderRequest(URL, headers or {}, json.dumps(body, **layout).encode())


@given(BODIES, BODIES)
def test_the_digest_depends_on_the_data_and_not_on_its_layout(body, other):
    assert request(body).digest() == request(body, indent=2, sort_keys=True).digest()
    assert (request(body).digest() == request(body | other).digest()) == (body == body | other)


@given(BODIES)
def test_any_body_splits_into_parts(body):
    assert URL in request(body).parts().values()


def test_the_order_of_a_schemas_properties_counts():
    one, other = ({"properties": dict.fromkeys(names, 1)} for names in ("ab", "ba"))
    assert request({"tools": [one]}).digest() != request({"tools": [other]}).digest()


def test_a_cache_key_may_be_random_but_a_provider_may_refuse_a_new_one():
    none, one, other = (request(body) for body in ({}, *({"prompt_cache_key": k} for k in "ab")))
    assert none.digest() != one.digest() == other.digest()


def test_a_header_counts_unless_it_only_describes_the_client():
    def digest(**headers):
        return request({}, {k.replace("_", "-"): v for k, v in headers.items()}).digest()

    assert digest() == digest(user_agent="sdk/2", x_stainless_os="Linux", authorization="key")
    assert digest() != digest(anthropic_beta="long-context")
    assert digest(content_type="application/json") != digest(content_type="text/plain")
