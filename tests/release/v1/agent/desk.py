import json
from pathlib import Path

def respond(message, tools):
    table = json.loads(Path(__file__).with_name("table.json").read_text())
    plan = next((plan for word, plan in table.items() if word in message), {})
    if plan.get("outage"):
        raise type("ProviderError", (Exception,), {})("the provider is down")
    for name in plan.get("calls", []):
        tools[name]()
    return {"reply": plan.get("reply", "Done."), "decision": plan.get("decision")}
