from expenses import clerk
from pydantic_ai import Agent, FunctionToolset

Agent.instrument_all()


async def respond(message: str, tools: dict) -> str:
    result = await clerk.run(message, toolsets=[FunctionToolset(list(tools.values()))])
    return result.output
