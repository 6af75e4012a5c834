"""Traces and scores for other tools."""
