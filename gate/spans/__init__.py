"""Reading OpenTelemetry GenAI spans as spans of ours."""
