"""Every check record has a CheckKind, and both are found without being listed anywhere."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gate.checks.kind import all_kinds, kind_for
from gate.records.checks import CHECKS, BaseCheck


@pytest.mark.parametrize("record", CHECKS.values())
def test_every_record_has_a_kind(record):
    assert kind_for(record).record is record


def test_every_record_can_be_written_in_a_case():
    records = {*BaseCheck.__subclasses__(), *(kind.record for kind in all_kinds().values())}
    advice = "define it above CHECKS, as a direct subclass of BaseCheck with a `kind` of its own"
    assert records == set(CHECKS.values()), advice


@pytest.mark.parametrize("record", CHECKS.values())
def test_a_kind_is_named_after_one_of_its_keys(record):
    keys = [field.alias or name for name, field in record.model_fields.items()]
    assert record.kind in keys, "a check is recognised by the key that equals its `kind`"


@pytest.mark.parametrize("record", CHECKS.values())
def test_no_other_key_is_the_name_of_a_kind(record):
    keys = {field.alias or name for name, field in record.model_fields.items()}
    assert keys & CHECKS.keys() <= {record.kind}, "the check could be taken for another kind"


def test_a_record_without_a_kind_says_what_to_add():
    with pytest.raises(NotImplementedError, match=r'"brief" has a record .* gate/checks/kinds/'):
        kind_for(SimpleNamespace(kind="brief"))


def test_finding_the_kinds_imports_nothing_slow():
    program = "import sys, gate.checks.kind as k; k.all_kinds(); print(*sys.modules)"
    command, root = [sys.executable, "-c", program], Path(__file__).parents[2]
    loaded = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
    slow = {"docker", "httpx", "jinja2", "jsonschema", "numpy", "py3langid", "regex"}
    slow |= {"gate.checks.judge", "gate.checks.sandbox.code", "gate.records.calibration"}
    assert slow.intersection(loaded.stdout.split()) == set()
