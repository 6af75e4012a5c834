import subprocess
import sys
from contextlib import closing

import pytest

from gate.errors import Unmeasured
from gate.providers.models import ModelClients
from gate.records.config import Config
from gate.records.model import ModelConfig
from gate.records.trace import Message
from tests.support.provider import APIS, MockProvider, Say


def ask(answer, api="openai-chat", schema=None, retries=None, **settings):
    config = Config.model_validate({"agent": {"command": "unused"}, "retries": retries})
    with MockProvider(lambda _: answer) as mock, closing(ModelClients(config)) as models:
        model = ModelConfig(model="small", api=api, base_url=mock.url, **settings)
        messages = [Message(role="user", content="Hi")]
        return models.ask(model, "Be brief.", messages, schema), mock.requests


@pytest.mark.parametrize("api", APIS.values())
def test_an_answer_comes_without_its_reasoning(api):
    answer, (asked,) = ask(Say("Hello", reasoning="A greeting."), api)
    assert (asked.api, asked.model, asked.system, asked.user) == (api, "small", "Be brief.", "Hi")
    assert (answer.text, answer.usage.input_tokens, answer.usage.cost) == ("Hello", 100, None)


@pytest.mark.parametrize("api", APIS.values())
@pytest.mark.parametrize(
    ("answer", "cause"), [(Say("Hel", capped=True), "output tokens"), (Say(" "), "empty")]
)
def test_an_unfinished_answer_is_an_error(api, answer, cause):
    with pytest.raises(Unmeasured, match=cause):
        ask(answer, api)


def test_nothing_slow_is_imported_until_a_model_is_asked():
    code = (
        "import sys; from gate.providers.models import ModelClients; ModelClients(None).close();"
        "assert 'httpx' not in sys.modules;"
        "import gate.providers.client; assert not {'rich', 'genai_prices'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
