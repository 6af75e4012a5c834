"""The JSON of GitHub's objects, with every field that its API description requires."""

NOW = "2026-01-01T00:00:00Z"

_USER_LINKS = """avatar events followers following gists html organizations received_events repos
    starred subscriptions"""
_REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare
    contents contributors deployments downloads events forks git_commits git_refs git_tags hooks
    html issue_comment issue_events issues keys labels languages merges milestones notifications
    pulls releases stargazers statuses subscribers subscription tags teams trees clone git mirror
    ssh svn"""
_PULL_LINKS = "comments commits diff html patch review_comment review_comments statuses"


def _each(names, value):
    return dict.fromkeys(names.split(), value)


def _node(number, url, links=""):
    linked = {f"{name}_url": f"{url}/{name}" for name in links.split()}
    return {"id": number, "node_id": f"node-{number}", "url": url, **linked}


def user(api, login):
    if login is None:
        return None
    kind = "Bot" if login.endswith("[bot]") else "User"
    node = _node(sum(login.encode()), f"{api}/users/{login}", _USER_LINKS)
    return {**node, "login": login, "type": kind, "gravatar_id": None, "site_admin": False}


def profile(api, login):
    return {
        **user(api, login),
        **_each("bio blog company email hireable location name", None),
        **_each("followers following public_gists public_repos", 0),
        **_each("created_at updated_at", NOW),
    }


def repository(api, full_name):
    owner, name = full_name.split("/")
    return {
        **_node(sum(full_name.encode()), f"{api}/repos/{full_name}", _REPOSITORY_LINKS),
        **_each("description homepage language license", None),
        **_each("fork private archived disabled", False),
        **_each("has_downloads has_issues has_projects has_wiki has_pages", False),
        **_each("forks forks_count open_issues open_issues_count size", 0),
        **_each("stargazers_count watchers watchers_count", 0),
        **_each("pushed_at created_at updated_at", NOW),
        "name": name,
        "full_name": full_name,
        "owner": user(api, owner),
        "default_branch": "main",
    }


def branch(api, full_name, ref, sha):
    repo = repository(api, full_name)
    label = f"{repo['owner']['login']}:{ref}"
    return {"label": label, "ref": ref, "sha": sha, "repo": repo, "user": repo["owner"]}


def pull_request(api, pull, head, base):
    home = base["repo"]["url"]
    url = f"{home}/pulls/{pull.number}"
    links = "comments commits statuses html issue review_comments review_comment self"
    return {
        **_node(pull.number, url, _PULL_LINKS),
        **_each("assignee closed_at milestone auto_merge mergeable merged_by", None),
        **_each("additions changed_files comments commits deletions review_comments", 0),
        **_each("created_at updated_at", NOW),
        **_each("locked maintainer_can_modify", False),
        "_links": _each(links, {"href": url}),
        "issue_url": f"{home}/issues/{pull.number}",
        "number": pull.number,
        "title": pull.title,
        "body": pull.body,
        "user": user(api, pull.author),
        "head": head,
        "base": base,
        "state": "closed" if pull.merged_as else "open",
        "merged": bool(pull.merged_as),
        "merged_at": NOW if pull.merged_as else None,
        "merge_commit_sha": pull.merged_as,
        "mergeable_state": "unknown",
        "labels": [],
        "author_association": "NONE",
    }


def comment(api, home, number, record):
    return {
        **_node(record.id, f"{home}/issues/comments/{record.id}", "html"),
        **_each("created_at updated_at", NOW),
        "issue_url": f"{home}/issues/{number}",
        "user": user(api, record.author),
        "body": record.body,
    }


def review(api, url, number, login, state, commit):
    return {
        **_node(number, url, "html pull_request"),
        "_links": _each("html pull_request", {"href": url}),
        "user": user(api, login),
        "body": "",
        "state": state,
        "commit_id": commit,
        "author_association": "NONE",
    }


def git_ref(home, name, sha):
    target = {"type": "commit", "sha": sha, "url": f"{home}/git/commits/{sha}"}
    return {"ref": name, "node_id": "ref", "url": f"{home}/git/{name}", "object": target}


def git_commit(home, sha, tree, parents, message):
    def link(commit):
        url = f"{home}/git/commits/{commit}"
        return {"sha": commit, "url": url, "html_url": url}

    unsigned = _each("signature payload verified_at", None)
    return {
        **link(sha),
        **_each("author committer", {"name": "Test", "email": "test@example.com", "date": NOW}),
        "node_id": "commit",
        "tree": {"sha": tree, "url": f"{home}/git/trees/{tree}"},
        "parents": [link(parent) for parent in parents],
        "message": message,
        "verification": {"verified": False, "reason": "unsigned", **unsigned},
    }


def workflow_run(api, full_name, run):
    home = repository(api, full_name)
    links = "html jobs logs check_suite cancel rerun artifacts workflow"
    return {
        **_node(run.id, f"{home['url']}/actions/runs/{run.id}", links),
        **_each("created_at updated_at", NOW),
        **_each("status conclusion head_commit", None),
        **_each("display_title path", "gate.yml"),
        "run_number": run.id,
        "workflow_id": run.workflow,
        "event": run.event,
        "head_branch": run.branch,
        "head_sha": run.commit,
        "head_repository": repository(api, run.repository),
        "repository": home,
        "pull_requests": [],
    }


def artifact(home, number, name, size):
    return {
        **_node(number, f"{home}/actions/artifacts/{number}", "archive_download"),
        **_each("created_at updated_at expires_at", NOW),
        "name": name,
        "size_in_bytes": size,
        "expired": False,
    }


def failure(message, *details):
    body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
    errors = [{"code": "custom", "message": detail} for detail in details]
    return body | ({"errors": errors} if errors else {})
