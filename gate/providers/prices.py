"""Compute the cost of a model call. An unknown cost is `None`, never zero."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import SplitResult

from gate.records.model import Price
from gate.records.trace import Usage

# Nobody can self-host these models. An unlisted address that serves one must be a proxy, so the
# vendor's price applies.
_HOSTED_ONLY = re.compile(r"gpt-\d|o\d|chatgpt|claude|gemini|grok")


class ModelPricing:
    """The price of one model at one address.

    The user's own price comes first, then the cost that the provider states, then the price list.
    """

    def __init__(self, model: str, url: SplitResult, prices: Mapping[str, Price]) -> None:
        self._user_price = prices.get(model)
        # The list is slow to load, and has only https addresses.
        self._lookups: list[tuple[str, str | None]] = []
        if url.scheme == "https":
            self._lookups.append((model, url.geturl()))
        if _HOSTED_ONLY.match(bare := model.rpartition("/")[2]):
            self._lookups.append((bare, None))

    def usage(self, used: Mapping[str, Any]) -> Usage:
        """Return what a call used, with its cost."""
        return Usage.model_validate({**used, "cost": self.cost(used)})

    def cost(self, used: Mapping[str, Any]) -> float | None:
        """Return the cost in US dollars, from `Usage` counts and any stated `cost`."""
        if not used:
            return None
        if self._user_price:
            return _cost_at_price(self._user_price, used)
        if used.get("cost") is not None:
            return float(used["cost"])
        for lookup in self._lookups:
            try:
                return _cost_from_list(*lookup, used)
            except LookupError:
                self._lookups = [other for other in self._lookups if other != lookup]
            except ValueError:  # The counts contradict each other.
                return None
        return None


def _cost_at_price(price: Price, used: Mapping[str, Any]) -> float:
    cached, written = used["cached_tokens"], used["cache_write_tokens"]
    millionths: float = (
        max(0, used["input_tokens"] - cached - written) * price.input
        + cached * (price.input if price.cached is None else price.cached)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + used["output_tokens"] * price.output
    )
    return millionths / 1e6


def _cost_from_list(model: str, url: str | None, used: Mapping[str, Any]) -> float:
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=used["input_tokens"],
        output_tokens=used["output_tokens"],
        cache_read_tokens=used["cached_tokens"],
        cache_write_tokens=used["cache_write_tokens"],
    )
    return float(genai_prices.calc_price(usage, model, provider_api_url=url).total_price)
