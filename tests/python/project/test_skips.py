"""In CI, a test that lacks a peer or a platform fails."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CASES = """
import pytest

def test_package(): pytest.importorskip("absent_peer")

@pytest.mark.skipif(True, reason="plumed is not on the PATH")
def test_program(): pass

def test_platform(): pytest.skip("OpenMM has no OpenCL platform here")

def test_hardware(): pytest.skip("OpenMM has no CUDA platform here")
"""


@pytest.mark.parametrize(
    ("required", "summary"), [("", "5 skipped"), ("OpenCL peers", "2 failed, 1 skipped, 2 errors")]
)
def test_only_what_is_required_fails(tmp_path, required, summary):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_cases.py").write_text(CASES)
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('absent_peer')")
    environment = os.environ | {"DENSITY_TEST_REQUIRE": required, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1].startswith(summary), result.stdout
