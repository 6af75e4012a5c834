import pytest

from gate.agents.exchange import ProviderOutage, agent_error
from gate.errors import AgentFailure


@pytest.mark.parametrize(
    ("error", "kind"),
    [("500: overloaded", ProviderOutage), ("500: error parsing tool call: raw='{'", AgentFailure)],
)
def test_a_models_malformed_output_is_no_outage(error, kind):
    assert isinstance(agent_error({"error": error, "cause": "provider"}), kind)
