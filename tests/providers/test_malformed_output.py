"""Output that the server cannot parse is the failure of whichever model wrote it."""

from contextlib import closing

import pytest

from gate.errors import Unmeasured
from gate.providers.models import ModelClients
from gate.records.config import Config
from gate.records.model import ModelConfig
from gate.records.trace import Message
from tests.providers.harness import played
from tests.support.provider import Fail, MockProvider, Raw, Say

REFUSED = Fail(400, "Failed to call a function.", "tool_use_failed")
ROUTED = {
    "message": {},
    "finish_reason": "error",
    "native_finish_reason": "MALFORMED_FUNCTION_CALL",
}


@pytest.mark.parametrize(
    "answer", [REFUSED, Fail(500, "error parsing tool call"), Raw({"choices": [ROUTED]})]
)
def test_the_agent_fails_its_trial_and_is_not_asked_again(answer):
    trace, requests = played(answer, Say("Fine."))
    assert (trace.ending, len(requests)) == ("crashed", 1)
    assert "malformed output" in trace.detail


def test_a_judge_is_asked_again_and_then_unmeasured():
    config = Config.model_validate({"agent": {"command": "unused"}, "retries": 1})
    with MockProvider(lambda _: REFUSED) as mock, closing(ModelClients(config)) as models:
        judge = ModelConfig(model="small", base_url=mock.url)
        with pytest.raises(Unmeasured, match="Failed to call a function"):
            models.ask(judge, "", [Message(role="user", content="Hi")])
    assert len(mock.requests) == 2
