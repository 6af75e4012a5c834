"""The variables that point an agent's SDKs at the model proxy, in place of the real key."""

import os

from gate.proxy.model.access import ProxyAccess
from gate.proxy.server import origin
from gate.records.agent import AgentConfig

# The SDK would upload every prompt, held-out ones too, to its vendor.
_NO_UPLOADS = {"OPENAI_AGENTS_DISABLE_TRACING": "1"}
_WEB_PROXIES = {"http_proxy", "all_proxy"}


def with_proxy(agent: AgentConfig, access: ProxyAccess, env: dict[str, str]) -> dict[str, str]:
    """Return `env` with the proxy's addresses and key, and with no real key in any value."""
    server, key = origin(agent.serve), f"gate-{access.token}"
    env = _NO_UPLOADS | env
    for upstream in access.upstreams.values():
        for name, text in env.items():
            env[name] = os.fsdecode(upstream.without_key(os.fsencode(text), key.encode()))
    for settings in agent.proxies:
        env |= dict.fromkeys(settings.vendor.url_variables, server + access.path(settings.provider))
        env |= dict.fromkeys([*settings.vendor.key_variables, *settings.key_variables], key)
    if _WEB_PROXIES & {name.lower() for name in env}:
        host = server.removeprefix("http://").partition(":")[0]
        direct = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), host]))
        env |= {"no_proxy": direct, "NO_PROXY": direct}
    return env
