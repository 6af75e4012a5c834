"""The least that could do the work: eight httpx clients, and one check for each answer."""

import asyncio
import json
import sys
from pathlib import Path

import httpx


async def main(url: str, in_flight: int) -> None:
    questions = iter(json.loads(Path("questions.json").read_bytes()))
    context = httpx.create_ssl_context()
    clients = [httpx.AsyncClient(base_url=url, verify=context) for _ in range(8)]

    async def work(client: httpx.AsyncClient) -> None:
        for question in questions:
            body = {"model": "mock", "messages": [{"role": "user", "content": question}]}
            answer = (await client.post("/chat/completions", json=body)).json()
            if "shipped" not in answer["choices"][0]["message"]["content"]:
                sys.exit(1)

    await asyncio.gather(*(work(clients[place % 8]) for place in range(in_flight)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
