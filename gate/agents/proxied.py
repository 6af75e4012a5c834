"""An agent behind the model proxy.

A request does not say which trial it belongs to. So each trial in flight has a copy of the agent
to itself, and each copy has its own address on the proxy.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from gate.agents.exchange import KeyRefused
from gate.agents.proxy_variables import with_proxy
from gate.errors import AgentFailure, AgentUnavailable, ProviderOutage, StartFailure, Unmeasured
from gate.process.environment import EditEnvironment
from gate.proxy.model.access import ProxyAccess
from gate.proxy.model.session import ProxiedSession
from gate.proxy.model.upstream import Upstream
from gate.records.config import Config
from gate.records.protocols import AgentDriver, FullSession

_was_used = threading.Event()
"""Set once any agent of this run has sent the proxy a request."""


@dataclass(frozen=True, eq=False, slots=True)
class _Copy:
    access: ProxyAccess
    driver: AgentDriver
    replays: bool
    """Whether it serves replays, whose answers and errors it could carry into a live trial."""

    def close(self) -> None:
        self.access.close()
        self.driver.close()


class ProxiedAgent:
    """An `Agent` that lends each trial a copy. `open_copy` returns the driver of a new one."""

    def __init__(self, config: Config, open_copy: Callable[[EditEnvironment], AgentDriver]) -> None:
        self._config, self._agent, self._open_copy = config, config.agent, open_copy
        self._upstreams: dict[str, Upstream] = {
            each.provider: Upstream(each, config) for each in config.agent.proxies
        }
        self._url_variables = " or ".join(p.vendor.url_variables[0] for p in config.agent.proxies)
        self._changed = threading.Condition()
        self._copies: set[_Copy] = set()
        self._idle: list[_Copy] = []
        self._undecided: set[ProxiedSession] = set()
        """The running trials that may yet send the proxy a request."""
        self._closed = self._has_started = False

    def converse(self, trial: FullSession) -> None:
        session = ProxiedSession(trial, self._config, self._require_use)
        if not session.replays:
            for upstream in self._upstreams.values():
                upstream.require_key()
        try:
            with self._lend(session) as copy, copy.access.serving(session):
                copy.driver.converse(session)
        except (AgentFailure, Unmeasured) as fault:
            raise self._cause_of(fault, session) from None
        self._has_started = True

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for upstream in self._upstreams.values():
            upstream.close()
        with contextlib.ExitStack() as stack:
            for copy in list(self._copies):
                stack.callback(copy.close)

    @contextlib.contextmanager
    def _lend(self, session: ProxiedSession) -> Iterator[_Copy]:
        copy = self._acquire(session)
        try:
            yield copy
        finally:
            with self._changed:
                self._note_use()
                self._undecided.discard(session)
                self._idle.append(copy)
                self._changed.notify_all()

    def _acquire(self, session: ProxiedSession) -> _Copy:
        while True:
            with self._changed:
                if self._closed:
                    raise Unmeasured("the run was stopped")
                if not self._idle:
                    access = ProxyAccess(self._upstreams)
                    driver = self._open_copy(partial(with_proxy, self._agent, access))
                    copy = _Copy(access, driver, session.replays)
                    self._copies.add(copy)
                    self._idle.append(copy)
                copy = self._idle.pop()
                if copy.replays == session.replays and not copy.access.used_between_trials:
                    self._undecided.add(session)
                    return copy
                self._copies.discard(copy)
            # It has served replays, or is still at work on its last trial.
            copy.close()

    def _note_use(self) -> bool:
        """Return whether the proxy has been used. The caller holds the lock."""
        if any(session.traffic.requests for session in self._undecided):
            _was_used.set()
        return _was_used.is_set()

    def _is_bypassed(self, session: ProxiedSession) -> bool:
        """Return whether no trial has used the proxy, once those that are running have replied.

        An agent may answer some inputs with no model, so one trial alone does not show it.
        """
        began = time.monotonic()
        with self._changed:
            self._note_use()
            self._undecided.discard(session)
            self._changed.notify_all()
            while self._undecided and not (self._note_use() or self._closed):
                self._changed.wait(0.05)
        session.extend_deadline(time.monotonic() - began)
        return not (_was_used.is_set() or self._closed)

    def _require_use(self, session: ProxiedSession) -> None:
        if self._is_bypassed(session):
            advice = 'if this case needs no model, have the agent report "calls": []'
            raise AgentUnavailable(f"{self._bypass_advice()}; {advice}")

    def _cause_of(
        self, fault: AgentFailure | Unmeasured, session: ProxiedSession
    ) -> AgentFailure | Unmeasured:
        """Return why a trial ended early, since the agent's error may only repeat a provider's."""
        if known := session.traffic.fault():
            return known
        if isinstance(fault, StartFailure):
            return AgentFailure(fault.ending, str(fault)) if self._has_started else fault
        if isinstance(fault, AgentFailure) and session.cut_off and fault.ending == "crashed":
            return session.cut_off[1]
        if _was_used.is_set():
            return fault
        if isinstance(fault, AgentFailure):
            hint = f"it had not called the proxy; does its client read {self._url_variables}?"
            return AgentFailure(fault.ending, f"{fault} ({hint})")
        if isinstance(fault, ProviderOutage | KeyRefused):
            return AgentUnavailable(f"{self._bypass_advice()}. It reported: {fault}")
        return fault

    def _bypass_advice(self) -> str:
        return (
            "the agent never called the proxy: it may have a fixed base URL, or use another "
            f"provider; have its client read {self._url_variables}"
        )
