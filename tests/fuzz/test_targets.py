"""The fuzzer's targets on damaged copies of their seeds, and on what the fuzzer has found."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
@given(st.data())
def test_damaged_input_is_read_or_refused(name, drawn):
    target = TARGETS[name]
    data = drawn.draw(st.sampled_from(target.seeds))
    patches = st.sampled_from(target.words).map(str.encode) | st.binary(max_size=3)
    for _ in range(drawn.draw(st.integers(0, 3))):
        start = drawn.draw(st.integers(0, len(data)))
        data = data[:start] + drawn.draw(patches) + data[start + drawn.draw(st.integers(0, 9)) :]
    target.run(data)
