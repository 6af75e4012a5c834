from librarian import build_graph


def respond(message: str, tools: dict, history: list) -> str:
    graph = build_graph(list(tools.values()))
    final = graph.invoke({"messages": [*history, {"role": "user", "content": message}]})
    return final["messages"][-1].text
