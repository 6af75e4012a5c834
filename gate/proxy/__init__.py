"""The server that agents send requests to during a trial: tools, reports, spans and models."""
