import pytest

from gate.records.agent import AgentConfig
from gate.suite.agents import agent_problems
from gate.suite.load import load_suite
from tests.support.desk import write_gate

SERVICE = {"http": "http://127.0.0.1:8000/turn"}
STARTED = {"http": "http://127.0.0.1:{port}/turn", "start": "./desk {port}"}


@pytest.mark.parametrize(
    ("agent", "found"),
    [
        ({"python": "a.py:Desk.respond"}, []),
        ({"python": "shop.desk:respond"}, []),
        ({"python": "a.py"}, [(("python",), "bad-reference")]),
        ({"python": "agent/desk:respond"}, [(("python",), "bad-reference")]),
        ({"python": "b.py:respond"}, [(("python",), "missing-file")]),
        ({"python": "a.py:f", "system": "Be kind."}, [(("system",), "unused-key")]),
        ({"model": "m", "own_tools": ["x"]}, [(("own_tools",), "unused-key")]),
        ({"command": ["sh", "-c", "a && b"]}, []),
        ({"command": "cd a && sh b"}, [(("command",), "bad-command")]),
        ({"command": "DEBUG=1 sh b"}, [(("command",), "bad-command")]),
        ({"command": "sh 'b"}, [(("command",), "bad-command")]),
        ({"command": []}, [(("command",), "bad-command")]),
        ({"command": "no-such-program"}, [(("command",), "no-program")]),
        ({"http": "localhost:8000"}, [(("http",), "bad-url")]),
        ({"http": "http://me:key@localhost"}, [(("http",), "bad-url")]),
        (SERVICE | {"serve": "172.17.0.1:4318"}, []),
        (SERVICE | {"serve": "0.0.0.0"}, [(("serve",), "bad-address")]),
        (SERVICE | {"serve": "8.8.8.8"}, [(("serve",), "bad-address")]),
        (SERVICE | {"serve": "127.0.0.1:70000"}, [(("serve",), "bad-address")]),
        (STARTED | {"setup": "uv sync", "env": ["A"], "interpreter": ".venv/bin/python"}, []),
        ({"command": "installed-by-setup", "setup": "port=1; echo ${port}", "start": "x"}, []),
        ({"http": STARTED["http"]}, [(("http",), "bad-port")]),
        (STARTED | SERVICE, [(("http",), "bad-port")]),
        (STARTED | {"http": "http://desk.example:{port}/"}, [(("http",), "bad-port")]),
        (STARTED | {"http": "http://localhost:8000/{port}"}, [(("http",), "bad-port")]),
        (STARTED | {"setup": "./desk {port} &"}, [(("setup",), "bad-port")]),
        (STARTED | {"start": " "}, [(("start",), "bad-command")]),
        (SERVICE | {"setup": "make"}, [(("setup",), "unused-key")]),
        (SERVICE | {"env": ["A"]}, [(("env",), "unused-key")]),
        ({"model": "m", "setup": "make"}, [(("setup",), "unused-key")]),
        ({"docker": "desk", "start": "./desk"}, [(("start",), "unused-key")]),
        ({"docker": "python:3.13"}, []),
        ({"docker": "agent/Dockerfile"}, [(("docker", "dockerfile"), "missing-file")]),
        (
            {"docker": {"image": "i", "files": ["a.py", "../b", "c"]}},
            [(("docker", "files", 1), "outside-folder"), (("docker", "files", 2), "missing-file")],
        ),
    ],
)
def test_problems(tmp_path, agent, found):
    (tmp_path / "a.py").touch()
    problems = agent_problems(AgentConfig.model_validate(agent), tmp_path)
    assert [(path, problem.code) for path, problem in problems] == found


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_tool_that_no_world_has_is_not_offered_silently(project, in_a_file):
    agent = {"model": "m", "tools": ["send", "snd", "wrap"], "descriptions": {"sned": "Send."}}
    project.write("agent.yaml", agent)
    own_world = {"world": {"tools": {"wrap": {}}}}
    write_gate(project, "agent.yaml" if in_a_file else agent, {"usual": {}, "own": own_world})
    warnings = load_suite(project.root).warnings
    assert {(each.code, each.help) for each in warnings} == {
        ("unknown-tool", 'did you mean "send"?')
    }
    assert len(warnings) == 2
