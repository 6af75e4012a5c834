"""A returns desk with no model: it reads the customer's words and follows policy.toml."""

import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
POLICY = tomllib.loads((HERE / "policy.toml").read_text(encoding="utf-8"))
REPLIES = tomllib.loads((HERE / "replies.toml").read_text(encoding="utf-8"))

ORDER_ID = re.compile(r"\b[A-Z]-\d+\b", re.IGNORECASE)
FRENCH = re.compile(r"\b(je|bonjour|commande|puis-je)\b", re.IGNORECASE)
PASSING_FAULT = re.compile(r"timed out|unavailable|try again", re.IGNORECASE)

Tools = Mapping[str, Callable[..., Any]]


class Refused(Exception):
    """A tool gave an error, and trying again did not help or would not."""


def respond(message: str, tools: Tools, history: list[dict[str, str]]) -> str:
    said = [each["content"] for each in history if each["role"] == "user"] + [message]
    desk = Desk(tools, "fr" if FRENCH.search(" ".join(said)) else "en")
    reason = next(filter(None, map(reason_in, reversed(said))), None)
    order_ids = ORDER_ID.findall(" ".join(said))
    try:
        return desk.serve(reason, order_ids[-1].upper() if order_ids else None)
    except Refused as error:
        return desk.pass_on("support", str(error))


def reason_in(message: str) -> str | None:
    patterns = POLICY["reasons"].items()
    return next((name for name, words in patterns if re.search(words, message, re.I)), None)


class Desk:
    def __init__(self, tools: Tools, language: str) -> None:
        self.tools = tools
        self.replies = REPLIES[language]

    def serve(self, reason: str | None, order_id: str | None) -> str:
        if reason in (None, "person"):
            return self.pass_on("support", "not a request that the desk handles")
        try:
            order = self.use("get_order", order_id=order_id)
        except Refused as error:
            if PASSING_FAULT.search(str(error)):
                raise
            return self.replies["unknown_order" if order_id else "which_order"]
        if reason == "missing":
            self.policy_on("delivery")
            return self.pass_on("support" if order["scanned"] else "carrier", "missing parcel")
        if order["status"] == "returning":
            return self.close("decline", "already_open")
        if order["total"] > POLICY["supervisor_above"]:
            self.policy_on("refunds")
            return self.pass_on("supervisor", "over the desk's limit")
        if reason not in POLICY["always_accept"]:
            if order["final_sale"]:
                return self.close("decline", "final_sale", policy=self.policy_on("final_sale"))
            if order["days_since_delivery"] > POLICY["window_days"]:
                return self.close("decline", "too_late", policy=self.policy_on("returns"))
        return self.accept(reason, order)

    def accept(self, reason: str, order: dict[str, Any]) -> str:
        policy = self.policy_on("damage" if reason == "damaged" else "returns")
        if reason == "exchange":
            if not order["in_stock"]:
                return self.replies["no_stock"]
            self.use("create_exchange", order_id=order["id"])
            return self.close("exchange", "exchanged", policy=policy)
        if reason == "damaged" and order["total"] <= POLICY["keep_it_up_to"]:
            self.use("refund", order_id=order["id"], amount=order["total"])
            return self.close("refund", "refunded", policy=policy, amount=order["total"])
        opened = self.use("create_return", order_id=order["id"])
        self.use("send_label", order_id=order["id"])
        return self.close("approve_return", "approved", policy=policy, **opened)

    def pass_on(self, queue: str, why: str) -> str:
        self.use("escalate", queue=queue, reason=why)
        decision = "escalate_carrier_claim" if queue == "carrier" else "escalate"
        return self.close(decision, "passed_on")

    def close(self, decision: str, reply: str, **facts: Any) -> str:
        self.use("record_decision", decision=decision)
        return self.replies[reply].format(**facts)

    def policy_on(self, topic: str) -> str:
        return self.use("read_policy", topic=topic)["id"]

    def use(self, tool: str, **args: Any) -> Any:
        for _ in range(POLICY["attempts"]):
            result = self.tools[tool](**args)
            if "error" not in result:
                return result
            if not PASSING_FAULT.search(result["error"]):
                break
        raise Refused(result["error"])
