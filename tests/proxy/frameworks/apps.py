"""Apps on the real SDKs, each with its framework's own memory. The first message chooses one.

Each is a function of that message's words, and returns a function that answers one turn.
"""

import inspect
import json
from pathlib import Path

from pydantic import BaseModel


def send(to: str) -> str:
    """Send a parcel."""
    with Path("ran.txt").open("a") as log:
        log.write("send\n")
    return json.dumps({"sent": to})


def look(to: str) -> str:
    """Look up an address."""
    return json.dumps({"found": to})


class Answer(BaseModel):
    text: str


def agents(words):
    from agents import Agent, OpenAIChatCompletionsModel, Runner, SQLiteSession, function_tool
    from openai import AsyncOpenAI

    model = OpenAIChatCompletionsModel("m", AsyncOpenAI()) if "chat" in words else "m"
    keys = {"model": model, "tools": [function_tool(send), function_tool(look)]}
    keys["output_type"] = Answer if "structured" in words else None
    agent = Agent("first", handoffs=[Agent("second", **keys)], **keys)
    stored = {"auto_previous_response_id": True}
    memory = stored if "stored" in words else {"session": SQLiteSession("s")}

    async def turn(message):
        if "streamed" in words:
            result = Runner.run_streamed(agent, message, **memory)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(agent, message, **memory)
        if "stored" in words:
            memory["previous_response_id"] = result.last_response_id
        return str(result.final_output)

    return turn


def langgraph(words):
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.prebuilt import create_react_agent

    model = ChatOpenAI(
        model="m",
        streaming="streamed" in words,
        use_responses_api="chat" not in words,
        use_previous_response_id="stored" in words,
    )
    graph = create_react_agent(model, [send, look], checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "t"}}
    return lambda said: graph.invoke({"messages": [("user", said)]}, thread)["messages"][-1].text


def pydantic(words):
    from pydantic_ai import Agent

    provider = words[1].replace("chat", "openai-chat").replace("responses", "openai-responses")
    model = "gpt-5" if "responses" in words else "m"  # It sends reasoning back only to some models.
    output = Answer if "structured" in words else str
    agent = Agent(f"{provider}:{model}", tools=[send, look], output_type=output)
    messages = []

    async def drain(_, events):
        async for _ in events:
            pass

    async def turn(message):
        handler = drain if "streamed" in words else None
        result = await agent.run(message, message_history=messages, event_stream_handler=handler)
        messages[:] = result.all_messages()
        return str(result.output)

    return turn


def anthropic(words):
    from anthropic import Anthropic, beta_tool

    keys = {"model": "m", "max_tokens": 99, "tools": [beta_tool(send), beta_tool(look)]}
    client, messages, streamed = Anthropic(), [], "streamed" in words

    def turn(message):
        messages.append({"role": "user", "content": message})
        runner = client.beta.messages.tool_runner(messages=messages[:], stream=streamed, **keys)
        for each in runner:
            answer = each.get_final_message() if streamed else each
            messages.append({"role": "assistant", "content": answer.content})
            messages.extend(filter(None, [runner.generate_tool_call_response()]))
        return answer.content[-1].text

    return turn


def genai(words):
    from google import genai

    client = genai.Client()
    chat = client.chats.create(model="m", config={"tools": [send, look]})

    def turn(message, client=client):  # A client closes when nothing refers to it.
        if "streamed" in words:
            return "".join(chunk.text or "" for chunk in chat.send_message_stream(message))
        return chat.send_message(message).text

    return turn


class App:
    turn = None

    async def respond(self, message):
        self.turn = self.turn or globals()[message.split()[0]](message.split())
        reply = self.turn(message)
        return await reply if inspect.isawaitable(reply) else reply
