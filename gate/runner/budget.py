"""Counting what a run has spent against its budget."""

import time

from gate.records.policy import Budget
from gate.records.trial import Metrics


class BudgetTracker:
    """Running trials are allowed to finish, so a run can end slightly over its cap on cost."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._trials = 0
        self._cost = 0.0
        self._unpriced = False
        self.deadline = time.monotonic() + budget.seconds if budget.seconds else None

    def count_trial(self) -> None:
        self._trials += 1

    def charge(self, used: Metrics) -> None:
        self._cost += (used.cost or 0) + used.grading_cost
        self._unpriced |= used.cost is None and used.tokens > 0

    def exhausted(self) -> str | None:
        """Return why no further trial may start, or None."""
        budget = self._budget
        if budget.trials and self._trials >= budget.trials:
            return f"the budget of {budget.trials} trials is spent"
        if budget.cost and self._cost >= budget.cost:
            return f"the budget of ${budget.cost:g} is spent"
        if budget.cost and self._unpriced:
            return "budget.cost cannot be kept for a model with no price; add it under prices"
        if self.deadline and time.monotonic() >= self.deadline:
            return f"the budget of {budget.seconds:g} s is spent"
        return None
