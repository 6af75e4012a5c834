"""Apps on the real SDKs that take the world's tools from the gate. The message chooses one."""


def look(to: str) -> dict:
    """Look up an address."""
    return {"found": to}


async def agents(message, tools, server):
    from agents import Agent, Runner
    from agents.mcp import MCPServerStreamableHttp

    async with MCPServerStreamableHttp({"url": server.mcp}) as world:
        result = await Runner.run(Agent("desk", model="m", mcp_servers=[world]), message)
    return result.final_output


async def langgraph(message, tools, server):
    from langchain_openai import ChatOpenAI
    from langgraph.prebuilt import create_react_agent

    graph = create_react_agent(ChatOpenAI(model="m"), tools)
    return graph.invoke({"messages": [("user", message)]})["messages"][-1].text


async def pydantic(message, tools, server):
    from pydantic_ai import Agent

    Agent.instrument_all()
    return (await Agent("openai-chat:m", tools=[look, *tools]).run(message)).output


async def App(message, tools, server):
    return await globals()[message](message, list(tools.values()), server)
