"""The same work for pydantic-evals, with the leanest task: a plain httpx request."""

import itertools
import json
import sys
from pathlib import Path

import httpx
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains


def main(url: str, in_flight: int) -> None:
    questions = json.loads(Path("questions.json").read_bytes())
    # Eight clients, as in the bare script: one client's pool would slow this peer unfairly.
    context = httpx.create_ssl_context()
    clients = itertools.cycle([httpx.AsyncClient(base_url=url, verify=context) for _ in range(8)])

    async def task(question: str) -> str:
        body = {"model": "mock", "messages": [{"role": "user", "content": question}]}
        answer = (await next(clients).post("/chat/completions", json=body)).json()
        return answer["choices"][0]["message"]["content"]

    cases = [Case(inputs=question, evaluators=(Contains("shipped"),)) for question in questions]
    report = Dataset(name="speed", cases=cases).evaluate_sync(task, max_concurrency=in_flight)
    report.print()
    held = [result.value for case in report.cases for result in case.assertions.values()]
    sys.exit(held != [True] * len(questions))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
