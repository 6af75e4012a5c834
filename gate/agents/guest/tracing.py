"""Passing an instrumented agent's spans to the gate as they end, with no exporter to set up."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any


def forward_spans(deliver: Callable[[Any], None], *, expected: bool) -> bool:
    """Listen to the global tracer provider, or to a new one. Return whether that has worked.

    The SDK is slow to import, so unless spans are `expected`, the agent must have imported the API.
    """
    if not expected and "opentelemetry.trace" not in sys.modules:
        return False
    try:
        api: Any = importlib.import_module("opentelemetry.trace")
        sdk: Any = importlib.import_module("opentelemetry.sdk.trace")
    except ImportError:
        return False
    if isinstance(api.get_tracer_provider(), api.ProxyTracerProvider):
        api.set_tracer_provider(sdk.TracerProvider())
    if not hasattr(provider := api.get_tracer_provider(), "add_span_processor"):
        return False
    processor = sdk.SpanProcessor()
    processor.on_end = deliver
    provider.add_span_processor(processor)
    return True
