"""The ways in which a template can fail, by whether its author or the agent is to blame."""


class TemplateFault(Exception):
    """A template cannot be compiled or evaluated, and its author must fix it."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


class FailedLookup(TemplateFault):
    """An expression used the result of a lookup that found nothing."""


class BadArgument(Exception):
    """An expression cannot be evaluated because of what the agent passed."""
