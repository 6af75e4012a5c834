"""Everything that a red, a green and an inconclusive check show, compared with snapshots/.

After an intended change, run `GATE_UPDATE_SNAPSHOTS=1 make test` and read the diff.
"""

import json
import os
import re
from pathlib import Path

import pytest

from tests.support.shop import FILES, Shop

SNAPSHOTS = Path(__file__).with_name("snapshots")
MOMENT = "2026-01-02T03:04:05+00:00"
ACTION = {"GITHUB_ACTION_REPOSITORY": "acme/gate", "GITHUB_ACTION_REF": "v1"}
TIMES = [
    (r"\d{4}-\d\d-\d\dT[\d:.]+\+00:00", MOMENT),
    (r'(time="|"(?:\w+_)?seconds(?:_\w+)?": )[\d.e-]+', r"\g<1>0"),
    (r"(\\?<|\b)\d+(\.\d+)? m?s\b", "0 s"),
    (r"(?:\d+ days?|\d+ months?|\d+ years?) old", "365 days old"),
]


def turn_red(shop):
    shop.teach("boots", decision="approve", calls=["send_label"])
    shop.teach("parcel", decision="decline")
    shop.teach("scarf", decision="decline")


def stay_green(shop):
    shop.teach("kettle", decision="exchange")
    shop.add_case(id="coat", input="A torn jacket, or coat", expect=["send a label"])


def meet_an_outage(shop):
    shop.teach("parcel", outage=True)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """The shop with nothing that depends on the clock, so that commits and ids are always equal."""
    shop = Shop(tmp_path_factory.mktemp("snapshots") / "shop")
    shop.env |= {"GIT_AUTHOR_DATE": MOMENT, "GIT_COMMITTER_DATE": MOMENT}
    for path, content in FILES.items():
        shop.write(path, content)
    shop.commit()
    shop.gate("baseline", code=0)
    baseline = json.loads(shop.read("baselines/baseline.json")) | {"date": MOMENT}
    for entry in baseline["cases"].values():
        entry.pop("seconds", None)
    shop.write("baselines/baseline.json", baseline)
    shop.commit()
    shop.git("switch", "-q", "-c", "change")
    return shop


@pytest.mark.parametrize(
    ("name", "change", "code"),
    [("red", turn_red, 1), ("green", stay_green, 0), ("inconclusive", meet_an_outage, 3)],
)
def test_the_reports_match_their_snapshots(template, tmp_path, name, change, code):
    shop = Shop(tmp_path / "shop")
    shop.copy(template.root)
    shop.env = template.env
    change(shop)
    shown = {"terminal.txt": shop.check(code=code, env=ACTION if name == "red" else None).stdout}
    for file in ("comment.md", "junit.xml", "result.json"):
        shown[file] = shop.read(f".gate/latest/{file}")
    for file, text in shown.items():
        for pattern, fixed in TIMES:
            text = re.sub(pattern, fixed, text)
        snapshot = SNAPSHOTS / name / file
        if os.environ.get("GATE_UPDATE_SNAPSHOTS"):
            snapshot.parent.mkdir(exist_ok=True)
            snapshot.write_text(text, encoding="utf-8")
        assert text == snapshot.read_text(encoding="utf-8"), file
