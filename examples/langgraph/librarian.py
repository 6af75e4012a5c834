"""A library's renewals desk, as a graph of a model and its tools."""

import os

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

PROMPT = """You renew library loans. Look the loan up first.
Never renew a book that another reader has reserved."""

model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-4.1-mini"))


def build_graph(tools: list) -> object:
    def think(state: MessagesState) -> MessagesState:
        answer = model.bind_tools(tools).invoke([("system", PROMPT), *state["messages"]])
        return {"messages": [answer]}

    graph = StateGraph(MessagesState)
    graph.add_node("think", think)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition)
    graph.add_edge("tools", "think")
    return graph.compile()
