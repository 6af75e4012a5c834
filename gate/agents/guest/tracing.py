"""Passing an instrumented agent's spans to the gate as they end, with no exporter to set up."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any


def forward_spans(deliver: Callable[[Any], None], *, start_tracing: bool) -> None:
    """Listen to the global tracer provider. With `start_tracing`, install one if there is none."""
    api: Any = sys.modules.get("opentelemetry.trace")
    if not start_tracing and not hasattr(api and api.get_tracer_provider(), "add_span_processor"):
        return
    try:
        api = importlib.import_module("opentelemetry.trace")
        sdk: Any = importlib.import_module("opentelemetry.sdk.trace")
    except ImportError:
        return
    if isinstance(api.get_tracer_provider(), api.ProxyTracerProvider):
        api.set_tracer_provider(sdk.TracerProvider())
    if hasattr(provider := api.get_tracer_provider(), "add_span_processor"):
        processor = sdk.SpanProcessor()
        processor.on_end = deliver
        provider.add_span_processor(processor)
