"""A chat completions server that costs next to nothing. Prints its port, then serves.

The first part of the path is the latency in milliseconds: /200/v1. GET /count gives the number of
completions since it was last asked, so that the benchmark can tell that the work was done.
"""

import asyncio
import json

ANSWER = {
    "id": "chatcmpl-1",
    "object": "chat.completion",
    "created": 0,
    "model": "mock",
    "choices": [
        {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": "Your order has shipped."},
        }
    ],
    "usage": {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25},
}


def response(body: bytes) -> bytes:
    head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
    return head % len(body) + body


async def main() -> None:
    completion, served = response(json.dumps(ANSWER).encode()), 0

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal served
        try:
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                if head.startswith(b"get /count"):
                    writer.write(response(b"%d" % served))
                    served = 0
                    continue
                await reader.readexactly(int(head.split(b"content-length:")[1].split(b"\r")[0]))
                await asyncio.sleep(int(head.split(b"/")[1]) / 1000)
                served += 1
                writer.write(completion)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
