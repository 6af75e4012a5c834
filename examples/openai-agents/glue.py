from agents import RunConfig, Runner
from agents.mcp import MCPServerStreamableHttp
from reception import reception


async def respond(message: str, history: list, server: object) -> str:
    async with MCPServerStreamableHttp({"url": server.mcp}) as world:
        agent = reception.clone(mcp_servers=[world])
        said = [*history, {"role": "user", "content": message}]
        # The SDK would otherwise upload every trial, held-out ones too, to its own tracing.
        result = await Runner.run(agent, said, run_config=RunConfig(tracing_disabled=True))
    return result.final_output
