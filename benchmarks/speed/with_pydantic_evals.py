"""The same work for pydantic-evals, with a Pydantic AI agent as its task."""

import itertools
import json
import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains


def main(url: str, in_flight: int) -> None:
    questions = json.loads(Path("questions.json").read_bytes())
    # Up to eight clients, as in the bare script: one client's pool would slow this peer unfairly.
    providers = [OpenAIProvider(base_url=url, api_key="none") for _ in questions[:8]]
    agents = itertools.cycle(Agent(OpenAIChatModel("mock", provider=each)) for each in providers)

    async def task(question: str) -> str:
        return (await next(agents).run(question)).output

    cases = [Case(inputs=question, evaluators=(Contains("shipped"),)) for question in questions]
    report = Dataset(name="speed", cases=cases).evaluate_sync(task, max_concurrency=in_flight)
    report.print()
    held = [result.value for case in report.cases for result in case.assertions.values()]
    sys.exit(held != [True] * len(questions))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
