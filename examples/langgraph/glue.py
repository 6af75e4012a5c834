from librarian import graph


def respond(message: str, trial: str) -> str:
    state = graph.invoke({"messages": [("user", message)]}, {"configurable": {"thread_id": trial}})
    return state["messages"][-1].text
