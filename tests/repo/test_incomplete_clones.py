import hashlib
import shutil

import pytest

from tests.action.desk import DESK, REGRESSING, propose, within
from tests.support.shop import Shop

pytestmark = pytest.mark.slow


def sides(project, out=".gate/latest"):
    return {trial.get("side") for trial in project.trials(out)}


def commit_in_lfs(shop, files):
    """Commit pointers, and leave the content and settings as a checkout with LFS does."""
    shop.run("git", "config", "--remove-section", "filter.lfs")
    for path, data in files.items():
        oid = hashlib.sha256(data).hexdigest()
        pointer = (
            f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(data)}\n"
        )
        shop.write(path, pointer)
    shop.commit()
    for path, data in files.items():
        shop.write(path, data)
    shop.git("config", "filter.lfs.process", "absent-git-lfs filter-process")
    shop.git("config", "filter.lfs.required", "true")


def test_lfs_files_need_no_git_lfs(shop):
    table = shop.read("agent/table.json").encode()
    files = {"logo.png": b"\x89PNG", "agent/table.json": table}
    shop.write(".gitattributes", "*.png filter=lfs\ntable.json filter=lfs\n")
    commit_in_lfs(shop, files)
    shop.git("branch", "-f", "main")
    assert "Not affected" in shop.gate("check", "--base", "main", code=0).output

    shop.edit("agent/desk.py", 'plan.get("calls", [])', "[]")
    commit_in_lfs(shop, files | {"logo.png": b"\x89PNG, redrawn"})
    shop.gate("check", "--base", "main", code=1)
    assert shop.statuses()["jacket"] == "regressed"
    assert "base" in sides(shop)

    commit_in_lfs(shop, files | {"agent/table.json": table + b"\n"})
    shop.gate("check", "--base", "main", code=1)
    assert "base" not in sides(shop)
    assert "agent/table.json is in Git LFS" in " ".join(shop.result()["notes"])

    oid = hashlib.sha256(table).hexdigest()
    shop.write(f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}", table)
    shop.gate("check", "--base", "main", code=1)
    assert shop.statuses()["jacket"] == "regressed"
    assert "base" in sides(shop)


def test_another_required_filter_need_not_be_installed(shop):
    shop.write(".gitattributes", "table.json filter=vault\n")
    shop.merge()
    shop.git("config", "filter.vault.smudge", "absent-vault open")
    shop.git("config", "filter.vault.required", "true")
    shop.edit("agent/desk.py", 'plan.get("calls", [])', "[]")
    shop.gate("check", "--base", "main", code=1)
    assert "base" in sides(shop)


def sparse_clone(shop, folder, *folders):
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "-q", "--filter=blob:none", "--sparse", shop.root.as_uri(), folder)
    clone = Shop(folder)
    clone.git("sparse-checkout", "set", *folders)
    return clone


def test_a_sparse_partial_clone_fetches_what_it_needs_or_says_what_it_lacks(shop, tmp_path):
    shop.write("films/long.txt", "Nobody wants this.")
    shop.merge()
    shop.teach("parcel", decision="decline")
    shop.commit()
    folders = ["agent", "worlds", "scenarios", "baselines", "holdout"]
    clone, cut_off = (sparse_clone(shop, tmp_path / name, *folders) for name in "ab")
    settings = clone.read(".git/config")
    clone.gate("check", "--base", "origin/main", code=1)
    assert "base" in sides(clone)
    assert [each["detail"] for each in clone.result()["agent_changes"]] == ["agent/table.json"]
    film = shop.git("rev-parse", "HEAD:films/long.txt")
    assert f"?{film}" in clone.git("rev-list", "--objects", "--missing=print", "HEAD")
    assert clone.read(".git/config") == settings

    shutil.rmtree(shop.root)
    cut_off.gate("check", "--base", "origin/main", code=1)
    assert "agent/table.json is not in this partial clone" in " ".join(cut_off.result()["notes"])

    clone.git("sparse-checkout", "set", *folders[:-1])
    assert clone.gate("check", "--base", "origin/main").code != 0
    details = [finding.get("detail") or "" for finding in clone.result()["findings"]]
    assert any("holdout/cases.yaml is outside the sparse checkout" in each for each in details)


@pytest.mark.parametrize(
    ("left_out", "depth", "origin_works"),
    [("blob:none", ["--depth=1"], True), ("tree:0", [], True), ("blob:none", [], False)],
)
def test_the_action_fills_a_partial_clone_with_its_token(
    github,
    runner,
    left_out,
    depth,
    origin_works,
):
    github.git("config", "uploadpack.allowFilter", "true")
    github.push(within("desk", DESK) | {"films/long.txt": "Long.", ".gitignore": "*.log\n"})
    runner.push().act(0, config="desk/gate.yaml")
    job = runner.pull_request(propose(github, within("desk", REGRESSING)))
    git = job.workspace.git
    git("init", "-q", "-b", "main")
    git("remote", "add", "origin", github.bare.as_uri())
    git("fetch", "-q", f"--filter={left_out}", *depth, "origin", job.sha)
    git("sparse-checkout", "set", "--no-cone", "/desk/")
    git("checkout", "-q", "--detach", job.sha)
    origin = f"{github.url}/acme/desk" if origin_works else str(job.temp / "gone")
    git("remote", "set-url", "origin", origin)
    settings = job.workspace.read(".git/config")
    step = job.act(1, config="desk/gate.yaml")
    assert "base" in sides(job.workspace, step.outputs["report-path"])
    assert job.workspace.read(".git/config") == settings
