"""A loopback stand-in for GitHub: its REST API, artifact storage and git over HTTP.

It models tokens and their permissions, pagination, size limits, protected branches and races.
"""

import base64
import json
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support import github_shapes as shapes
from tests.support.github_repository import NAME, Repository
from tests.support.project import ENVIRONMENT

BOT = "github-actions[bot]"
TOKEN = "ghs_standInTokenThatMustStaySecret"
READ_ONLY = {"contents": "read", "pull-requests": "read", "actions": "read"}
_ROUTES = []


@dataclass
class Exchange:
    method: str
    path: str
    query: dict
    body: object
    status: int = 200
    reply: object = None
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status, message, *details, headers=None):
        self.status, self.headers = status, headers or {}
        self.reply = shapes.failure(message, *details)


def route(method, path, scope=None, status=200):
    pattern = re.compile(path.replace("~", f"/repos/{NAME}"))
    return lambda handler: _ROUTES.append((method, pattern, scope, status, handler))


class GitHub(Repository):
    """`with GitHub(folder) as github:` serves until the block ends."""

    def __init__(self, folder):
        super().__init__(folder)
        self.login = BOT
        self.permissions = READ_ONLY | {"contents": "write", "pull-requests": "write"}
        self.exchanges = []
        self.fetches = 0
        self._hooks = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api = f"{self.url}/api/v3"
        self.home = f"{self.api}/repos/{NAME}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def before(self, method, path, act, times=1):
        """Call `act` just before a request whose path has a match for `path` is served."""
        self._hooks += [(method, path, act)] * times

    def fail(self, method, path, status, message="Failed", headers=None, times=1):
        def refuse():
            raise Refusal(status, message, headers=headers)

        self.before(method, path, refuse, times)

    def writes(self):
        return [(e.method, e.status) for e in self.exchanges if e.method != "GET"]

    def shape_of(self, pull):
        head = shapes.branch(self.api, pull.repository, pull.branch, self.tip(pull.branch))
        base = shapes.branch(self.api, NAME, pull.base, self.tip(pull.base))
        return shapes.pull_request(self.api, pull, head, base)

    def serve(self, exchange, authorization):
        self.exchanges.append(exchange)
        try:
            if authorization != f"token {TOKEN}":
                raise Refusal(401, "Bad credentials")
            for hook in self._hooks:
                if hook[0] == exchange.method and re.search(hook[1], exchange.path):
                    self._hooks.remove(hook)
                    hook[2]()
                    break
            self._dispatch(exchange)
        except Refusal as refusal:
            exchange.status, exchange.reply = refusal.status, refusal.reply
            exchange.headers = refusal.headers

    def _dispatch(self, exchange):
        for method, pattern, scope, status, handler in _ROUTES:
            if method == exchange.method and (found := pattern.fullmatch(exchange.path)):
                enough = ("read", "write") if method == "GET" else ("write",)
                if scope and self.permissions.get(scope) not in enough:
                    raise Refusal(403, "Resource not accessible by integration")
                exchange.status = status
                exchange.reply = handler(self, exchange, *found.groups())
                return
        raise Refusal(404, "Not Found")

    def _page(self, exchange, items):
        size = min(int(exchange.query.get("per_page", 30)), 100)
        page = int(exchange.query.get("page", 1))
        if page * size < len(items):
            query = urlencode(exchange.query | {"page": page + 1})
            exchange.headers["Link"] = f'<{self.api}{exchange.path}?{query}>; rel="next"'
        return items[(page - 1) * size : page * size]

    def _pull(self, number):
        if int(number) not in self.pulls:
            raise Refusal(404, "Not Found")
        return self.pulls[int(number)]

    def _text(self, exchange):
        if len(exchange.body["body"]) > 65536:
            raise Refusal(
                422, "Validation Failed", "body is too long (maximum is 65536 characters)"
            )
        return exchange.body["body"]

    def _commit(self, sha):
        tree, parents, message = self.git("show", "-s", "--format=%T%n%P%n%B", sha).split("\n", 2)
        return shapes.git_commit(self.home, sha, tree, parents.split(), message)

    @route("GET", "/user")
    def _(self, exchange):
        if self.login.endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return shapes.profile(self.api, self.login)

    @route("POST", "/api/graphql")
    def _(self, exchange):
        return {"data": {"viewer": {"login": self.login}}}

    @route("GET", r"~/collaborators/([^/]+)/permission")
    def _(self, exchange, login):
        if login not in self.access:
            raise Refusal(404, f"{login} is not a user")
        role = {"role_name": self.access[login]}
        return {
            "permission": self.access[login],
            **role,
            "user": shapes.user(self.api, login) | role,
        }

    @route("GET", r"~/issues/(\d+)/comments", "pull-requests")
    def _(self, exchange, number):
        comments = self._page(exchange, self._pull(number).comments)
        return [shapes.comment(self.api, self.home, number, comment) for comment in comments]

    @route("POST", r"~/issues/(\d+)/comments", "pull-requests", 201)
    def _(self, exchange, number):
        comment = self.comment(self._pull(number), self.login, self._text(exchange))
        return shapes.comment(self.api, self.home, number, comment)

    @route("PATCH", r"~/issues/comments/(\d+)", "pull-requests")
    def _(self, exchange, wanted):
        for pull in self.pulls.values():
            for comment in pull.comments:
                if comment.id == int(wanted):
                    comment.body = self._text(exchange)
                    return shapes.comment(self.api, self.home, pull.number, comment)
        raise Refusal(404, "Not Found")

    @route("GET", r"~/pulls", "pull-requests")
    def _(self, exchange):
        asked = exchange.query
        found = [
            pull
            for pull in map(self.shape_of, self.pulls.values())
            if pull["state"] == asked.get("state", "open")
            and asked.get("head") in (None, pull["head"]["label"])
            and asked.get("base") in (None, pull["base"]["ref"])
        ]
        return self._page(exchange, found)

    @route("POST", r"~/pulls", "pull-requests", 201)
    def _(self, exchange):
        if not self.may_open_pulls:
            raise Refusal(
                403, "GitHub Actions is not permitted to create or approve pull requests."
            )
        asked = exchange.body
        if any(p.branch == asked["head"] and not p.merged_as for p in self.pulls.values()):
            raise Refusal(422, "Validation Failed", "A pull request already exists")
        pull = self.open_pull(asked["head"], asked["base"], self.login)
        pull.title, pull.body = asked["title"], self._text(exchange)
        return self.shape_of(pull)

    @route("GET", r"~/pulls/(\d+)", "pull-requests")
    def _(self, exchange, number):
        return self.shape_of(self._pull(number))

    @route("GET", r"~/pulls/(\d+)/reviews", "pull-requests")
    def _(self, exchange, number):
        reviews = self._page(exchange, list(enumerate(self._pull(number).reviews)))
        return [shapes.review(self.api, self.api + exchange.path, n, *r) for n, r in reviews]

    @route("GET", r"~/commits/(\w+)/pulls", "pull-requests")
    def _(self, exchange, sha):
        return [self.shape_of(pull) for pull in self.pulls.values() if pull.merged_as == sha]

    @route("GET", r"~/git/ref/heads/(.+)", "contents")
    def _(self, exchange, branch):
        if not self.tip(branch):
            raise Refusal(404, "Not Found")
        return shapes.git_ref(self.home, f"refs/heads/{branch}", self.tip(branch))

    @route("POST", r"~/git/refs", "contents", 201)
    def _(self, exchange):
        name, sha = exchange.body["ref"], exchange.body["sha"]
        if self.git("update-ref", name, sha, "", check=False) is None:
            raise Refusal(422, "Reference already exists")
        return shapes.git_ref(self.home, name, sha)

    @route("PATCH", r"~/git/refs/heads/(.+)", "contents")
    def _(self, exchange, branch):
        sha = exchange.body["sha"]
        if not self.tip(branch):
            raise Refusal(422, "Reference does not exist")
        ahead = self.git("merge-base", "--is-ancestor", self.tip(branch), sha, check=False) == ""
        if not ahead and not exchange.body.get("force"):
            raise Refusal(422, "Update is not a fast forward")
        if branch in self.protected:
            raise Refusal(422, "Changes must be made through a pull request.")
        self.git("update-ref", f"refs/heads/{branch}", sha)
        return shapes.git_ref(self.home, f"refs/heads/{branch}", sha)

    @route("GET", r"~/git/commits/(\w+)", "contents")
    def _(self, exchange, sha):
        return self._commit(sha)

    @route("POST", r"~/git/commits", "contents", 201)
    def _(self, exchange):
        asked = exchange.body
        return self._commit(self.write_commit(asked["tree"], asked["parents"], asked["message"]))

    @route("POST", r"~/git/trees", "contents", 201)
    def _(self, exchange):
        entries = exchange.body["tree"]
        assert all(("content" in entry) != (entry.get("sha", "") is None) for entry in entries)
        files = {entry["path"]: entry.get("content") for entry in entries}
        sha = self.write_tree(exchange.body.get("base_tree"), files)
        rows = (line.split(maxsplit=3) for line in self.git("ls-tree", sha).split("\n"))
        tree = [dict(zip(("mode", "type", "sha", "path"), row, strict=True)) for row in rows]
        return {"sha": sha, "url": f"{self.home}/git/trees/{sha}", "tree": tree, "truncated": False}

    @route("GET", r"~/actions/runs/(\d+)", "actions")
    def _(self, exchange, wanted):
        if int(wanted) not in self.runs:
            raise Refusal(404, "Not Found")
        return shapes.workflow_run(self.api, NAME, self.runs[int(wanted)])

    @route("GET", r"~/actions/workflows/(\d+)/runs", "actions")
    def _(self, exchange, workflow):
        found = [
            shapes.workflow_run(self.api, NAME, run)
            for run in reversed(self.runs.values())
            if run.workflow == int(workflow) and exchange.query.get("branch") in (None, run.branch)
        ]
        return {"total_count": len(found), "workflow_runs": self._page(exchange, found)}

    @route("GET", r"~/actions/runs/(\d+)/artifacts", "actions")
    def _(self, exchange, wanted):
        found = [
            shapes.artifact(self.home, number, name, len(archive))
            for number, (run, name, archive) in self.artifacts.items()
            if run == int(wanted)
        ]
        return {"total_count": len(found), "artifacts": self._page(exchange, found)}

    @route("GET", r"~/actions/artifacts/(\d+)/zip", "actions", 302)
    def _(self, exchange, number):
        exchange.headers["Location"] = f"{self.url}/storage/{number}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        github, address = self.server.github, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        credentials = self.headers.get_all("Authorization", [])
        if address.path.startswith("/storage/"):
            archive = github.artifacts[int(address.path.rpartition("/")[2])][2]
            self._send(400 if credentials else 200, {}, archive)
        elif address.path.startswith("/api/"):
            path = unquote(address.path.removeprefix("/api/v3"))
            query = dict(parse_qsl(address.query))
            exchange = Exchange(self.command, path, query, json.loads(body or "null"))
            github.serve(exchange, "".join(credentials))
            reply = b"" if exchange.reply is None else json.dumps(exchange.reply).encode()
            self._send(
                exchange.status, exchange.headers | {"Content-Type": "application/json"}, reply
            )
        else:
            self._serve_git(github, address, credentials, body)

    do_POST = do_PATCH = do_GET

    def _serve_git(self, github, address, credentials, body):
        """A private repository. Like GitHub, it refuses a request that has two credentials."""
        if credentials != [git_credentials()]:
            self._send(400 if credentials else 401, {}, b"")
            return
        github.fetches += self.command == "GET"
        request = {
            "GIT_PROJECT_ROOT": str(github.bare.parents[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], env=ENVIRONMENT | request, input=body, capture_output=True
        )
        head, _, reply = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self._send(int(headers.pop("Status", "200")[:3]), headers, reply)

    def _send(self, status, headers, body):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def git_credentials():
    return "basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
