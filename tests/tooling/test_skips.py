import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

TESTS = """
import pytest
from scripts.servers.process import program

def test_marked(): pytest.skip("no reason")
def test_program(): program("no-such-program", "install it")
def test_data(shared): assert False
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("forbid", "outcome"), [("", "4 skipped"), ("1", "2 failed, 1 skipped, 1 error")]
)
def test_only_the_data_sets_may_be_missing_when_skips_are_forbidden(tmp_path, forbid, outcome):
    tests = tmp_path / "project" / "tests"
    tests.mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "conftest.py", tests)
    (tests / "test_some.py").write_text(TESTS)
    (tests / "test_module.py").write_text("import pytest; pytest.importorskip('no_such_module')")
    env = {"FORBID_SKIPS": forbid, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        cwd=tests,
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert re.sub(r", \d+ warnings", "", done.stdout.splitlines()[-1]).startswith(f"{outcome} in")
