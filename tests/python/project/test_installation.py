"""What importing the package says when the installation is broken. Each case runs in a process of its own."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import openmm.version
import pytest
from coresamples import on_targets

import openmmdensity as od
from openmmdensity import _binary

ROOT = Path(__file__).parents[3]
REBUILD = "pip install --force-reinstall --no-deps --no-build-isolation ."
# Gives the copy's folder precedence over an editable install, whose finder comes before the path's.
USE_COPY = "import sys, importlib.machinery as m; sys.meta_path.insert(0, m.PathFinder)"
IMPORT = "import openmmdensity as od; print(sorted(od.loadFailures))"


@pytest.fixture
def binary(tmp_path):
    """The _binary folder of a copy of the package, which a test may damage."""
    package = tmp_path / "openmmdensity"
    shutil.copytree(Path(od.__file__).parent, package)
    shutil.copytree(Path(_binary.swig.__file__).parent, package / "_binary", dirs_exist_ok=True)
    return package / "_binary"


def run(binary, *statements):
    code = "\n".join([USE_COPY, *statements])
    return subprocess.run([sys.executable, "-c", code], cwd=binary.parents[1], capture_output=True, text=True)


def import_error(binary, *before):
    result = run(binary, *before, IMPORT)
    assert result.returncode == 1, result.stderr
    message = result.stderr.splitlines()[-1]
    assert message.startswith("ImportError: openmm-density")
    return message


def with_openmm_failure(platform, reason):
    failure = f"Error loading library /prefix/lib/plugins/libOpenMM{platform}.so: {reason}"
    return f"import openmm; openmm.Platform.getPluginLoadFailures = lambda: [{failure!r}]"


def test_a_sound_installation_imports_in_silence(binary):
    result = run(binary, IMPORT, "print(od._binary.swig.__file__)")
    assert (result.stdout, result.stderr) == (f"[]\n{binary / 'swig.py'}\n", "")


def test_the_version_is_the_distributions():
    try:
        version = importlib.metadata.version("openmm-density")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("the package was not installed by pip")
    assert od.__version__ == version


def test_another_openmm_is_refused_before_any_library_is_loaded(binary):
    (binary / "built-with.json").write_text(json.dumps({"OpenMM": "8.2.0", "SWIG": "4.5.0"}))
    (binary / "swig.py").write_text("import os; os.abort()")
    message = import_error(binary)
    assert f"built for OpenMM 8.2.0, but {openmm.version.short_version} is installed" in message
    assert "pip install openmm==8.2.0" in message
    assert REBUILD in message


def test_another_patch_version_of_openmm_is_accepted(binary):
    minor = openmm.version.short_version.rpartition(".")[0]
    (binary / "built-with.json").write_text(json.dumps({"OpenMM": f"{minor}.99", "SWIG": "4.5.0"}))
    assert run(binary, IMPORT).stdout == "[]\n"


def test_an_unsupported_openmm_is_not_answered_with_a_rebuild(binary):
    message = import_error(binary, "import openmm.version; openmm.version.short_version = '8.2.0'")
    assert "but 8.2.0 is installed" in message
    assert "only for OpenMM 8.4, 8.5, 8.6" in message
    assert REBUILD not in message


def test_the_recipe_and_the_messages_follow_pyproject():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    supported = settings["tool"]["dynamic-metadata"][0]["supported"]
    assert list(_binary._SUPPORTED_OPENMM) == supported
    assert f"openmm: {json.dumps(supported)}" in (ROOT / "conda/variants.yaml").read_text()
    for requirement in settings["build-system"]["requires"]:
        assert re.match(r"[\w-]+", requirement)[0] in _binary._REBUILD
    run_section = (ROOT / "conda/recipe.yaml").read_text().split("  run:")[1].split("tests:")[0]
    for requirement in settings["project"]["dependencies"]:
        assert re.match(r"[\w-]+", requirement)[0].lower() in run_section, "conda/recipe.yaml lacks it"


@on_targets(("OpenCL", "mixed"))
def test_info_names_pocls_missing_linker(target, tmp_path):
    if target.analyzer.properties["OpenCLPlatformName"] != "Portable Computing Language":
        pytest.skip("only PoCL calls a linker")
    environment = os.environ | {"PATH": str(tmp_path), "POCL_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "openmmdensity", "info"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert re.search(r"OpenCL +not usable: .*linker.*binutils", result.stdout)
    assert re.search(r"CPU +usable", result.stdout)


def test_another_swig_runtime_is_refused(binary):
    # Wrappers meet in a module named after their runtime's version. With another version they would not find it.
    hide = "import openmm; [sys.modules.pop(name) for name in list(sys.modules) if name.startswith('swig_runtime')]"
    message = import_error(binary, hide)
    assert "whose runtime is not OpenMM's" in message
    assert "'swig==4." in message
    assert REBUILD in message


def test_a_library_that_does_not_load_is_named(binary):
    (binary / "libOpenMMDensity.so").unlink()
    message = import_error(binary)
    assert "libOpenMMDensity.so: cannot open" in message
    assert REBUILD in message


def test_an_unbuilt_source_tree_says_so(binary):
    (binary / "swig.py").unlink()
    result = run(binary, "sys.meta_path[:] = [f for f in sys.meta_path if 'editable' not in f.__module__]", IMPORT)
    assert "is not built. Install it with pip." in result.stderr


@pytest.mark.parametrize(
    ("damage", "reason"), [(Path.unlink, "is missing"), (lambda path: path.write_text("cut"), "file too short")]
)
def test_a_lost_plugin_is_reported_and_the_others_work(binary, damage, reason):
    damage(binary / "libOpenMMDensityCPU.so")
    result = run(binary, IMPORT, "print(od.Analyzer('Reference').density([[0, 0, 0], [1, 0, 0]]))")
    assert result.stdout == "['CPU']\n[0. 0.]\n"
    assert "cannot use the CPU platform" in result.stderr
    assert reason in result.stderr


def test_a_platform_that_openmm_could_not_load_is_reported(binary):
    reason = "libnvrtc.so.13: cannot open shared object file"
    listing = "from openmmdensity.core.platforms import try_platforms; print(list(try_platforms())[-1])"
    # OpenMM prints past Python's buffer when it opens PoCL.
    result = run(binary, with_openmm_failure("CUDA", reason), IMPORT, "import sys; sys.stdout.flush()", listing)
    failures, *_, last_platform = result.stdout.splitlines()
    assert failures == "['CUDA']"
    assert reason in last_platform
    assert "cannot use the CUDA platform" in result.stderr


@pytest.mark.parametrize(
    ("platform", "library"),
    [("CUDA", "libcuda.so.1"), ("OpenCL", "libOpenCL.so.1"), ("HIP", "libhiprtc.so.6"), ("DrudeCUDA", "libcufft.so")],
)
def test_platforms_that_the_machine_lacks_go_unmentioned(binary, platform, library):
    result = run(binary, with_openmm_failure(platform, f"{library}: cannot open shared object file"), IMPORT)
    assert (result.stdout, result.stderr) == ("[]\n", "")
