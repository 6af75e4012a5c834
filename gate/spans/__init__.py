"""Convert OpenTelemetry GenAI spans to the gate's spans, and parse chat messages."""
