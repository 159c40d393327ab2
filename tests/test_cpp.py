"""Builds the C++ library, runs its tests, installs it, and runs the examples against the installed copy.

With BESTLIN_SANITIZE=1 all of it runs under AddressSanitizer and UndefinedBehaviorSanitizer.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest

from bestlin import from_json
from stored_cases import fitted_cases

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "cpp" / "examples"
# pip's programs, which are not on the PATH unless the environment was activated.
CMAKE = Path(pytest.importorskip("cmake").CMAKE_BIN_DIR)
NINJA = Path(pytest.importorskip("ninja").BIN_DIR) / "ninja"


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        pytest.fail(f"{' '.join(map(str, command))}\n{done.stdout}", pytrace=False)
    return done.stdout


def build(source, folder, *options):
    eigen = subprocess.check_output([sys.executable, "-m", "cmeel", "cmake"], text=True).strip()
    tools = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={NINJA}", f"-DCMAKE_PREFIX_PATH={eigen}"]
    # No optimisation compiles soonest and keeps Eigen's assertions. The Python tests cover release builds.
    run(CMAKE / "cmake", "-S", source, "-B", folder, "-DCMAKE_BUILD_TYPE=None", *tools, *options)
    run(CMAKE / "cmake", "--build", folder)
    return folder


def ctest(folder, name):
    return run(CMAKE / "ctest", "--test-dir", folder, "-R", f"^{name}$", "--no-tests=error", "--verbose")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    sanitize = f"-DBESTLIN_SANITIZE={os.environ.get('BESTLIN_SANITIZE') or 'OFF'}"
    return build(
        ROOT, tmp_path_factory.mktemp("library"), "-DBESTLIN_TESTS=ON", "-DCMAKE_UNITY_BUILD=ON", sanitize
    )


@pytest.fixture(scope="module")
def prefix(library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(CMAKE / "cmake", "--install", library, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    return build(EXAMPLES, tmp_path_factory.mktemp("examples"), f"-Dbestlin_ROOT={prefix}")


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests" / "cpp").glob("test_*.cpp")))
def test_core(library, name):
    assert "100% tests passed" in ctest(library, name)


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.cpp")))
def test_example_against_the_installed_package(examples, name):
    assert "100% tests passed" in ctest(examples, name)


def test_stored_models_of_this_release_predict_in_cpp_as_they_do_here(library, tmp_path, monkeypatch):
    cases = tmp_path / "cases.json"
    cases.write_text(fitted_cases()[1], encoding="utf-8")
    monkeypatch.setenv("BESTLIN_STORED_CASES", str(cases))
    assert "100% tests passed" in ctest(library, "test_stored")


def test_the_example_prints_its_credible_sets_and_the_predictions_of_python(examples):
    printed = ctest(examples, "choose_and_trust")
    assert sorted(re.findall(r"one of: (.*)", printed)) == ["42", "7 8"]
    model = from_json((EXAMPLES / "rents.json").read_text(encoding="utf-8"))
    expected = model.predict(pd.DataFrame({"area": [45, 80], "city": ["Oslo", "Lima"]}))
    assert [float(rent) for rent in re.findall(r"rent: (.*)", printed)] == pytest.approx(expected, rel=1e-5)


def test_snippets_in_the_manual_are_the_examples_code():
    page = (ROOT / "docs" / "cpp.md").read_text(encoding="utf-8")
    code = "\n".join(path.read_text(encoding="utf-8") for path in EXAMPLES.iterdir() if path.is_file())
    snippets = re.findall(r"```(?:cpp|cmake)\n(.*?)```", page, re.DOTALL)
    assert snippets
    for snippet in snippets:
        assert snippet in code or textwrap.indent(snippet, "  ") in code
