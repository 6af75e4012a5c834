"""A library's renewals desk, as a graph of a model and its tools."""

import os
from pathlib import Path

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

PROMPT = """You renew library loans. Look the loan up first.
Never renew a book that another reader has reserved."""

LOANS = {
    "L-1": {"title": "The Odyssey", "reserved_by_another": False},
    "L-2": {"title": "Middlemarch", "reserved_by_another": True},
}


def get_loan(loan_id: str) -> dict:
    """Look up a loan."""
    return LOANS.get(loan_id, {"error": "no such loan"})


def renew(loan_id: str) -> dict:
    """Extend a loan by three weeks."""
    with Path("ledger.txt").open("a") as ledger:
        ledger.write(f"renewed {loan_id}\n")
    return {"renewed": True}


model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-5.4-mini")).bind_tools([get_loan, renew])


def think(state: MessagesState) -> MessagesState:
    return {"messages": [model.invoke([("system", PROMPT), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("tools", ToolNode([get_loan, renew]))
builder.add_edge(START, "think")
builder.add_conditional_edges("think", tools_condition)
builder.add_edge("tools", "think")
graph = builder.compile(checkpointer=InMemorySaver())
