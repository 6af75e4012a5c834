"""The server that agents send requests to during a trial: tool calls, reports and spans."""
