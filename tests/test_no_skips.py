"""In CI no test may skip for want of an extra, a program or data."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

CASES = """
import pytest

def test_extra(): pytest.importorskip("no_such_extra")
def test_data(data): pass
@pytest.mark.skipif(True, reason="needs a program")
def test_program(): pass
def test_gpu(): pytest.skip("there is no GPU")
"""


@pytest.mark.parametrize(("value", "summary"), [("", "5 skipped"), ("1", "1 failed, 1 skipped, 3 errors")])
def test_only_the_lack_of_a_gpu_is_excused(tmp_path, value, summary):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_cases.py").write_text(CASES)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_extra')")
    environment = os.environ | {"KALDIFEAT_CY_NO_SKIPS": value, "KALDIFEAT_CY_TEST_DATA": ""}
    environment["PYTHONPATH"] = str(ROOT / "tests")
    command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors"]
    assert summary in subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
