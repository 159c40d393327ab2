import re
import subprocess
import sys

import pytest

from bestlin import demo


def rows_of(table):
    """The figures of each row that ends in a time, by its first cell."""
    rows = (re.split(r"  +", line) for line in table.splitlines() if line.endswith(" ms"))
    return {name: [float(cell) for cell in cells if re.fullmatch(r"[\d.]+", cell)] for name, *cells in rows}


def test_the_demo_needs_only_a_plain_install_and_shows_what_it_claims(tmp_path):
    # Neither comes with a plain install. Files in the working directory shadow the real ones.
    for name in ("pandas", "matplotlib"):
        (tmp_path / f"{name}.py").write_text("raise ModuleNotFoundError")
    run = subprocess.run([sys.executable, "-m", "bestlin.demo"], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.isascii()
    tumours, decoys, trust = run.stdout.split("\n\n\n")

    assert "worst radius" in tumours
    assert "none of the 4,060 subsets" in tumours
    rows = rows_of(tumours)
    for peer in ("OrthogonalMatchingPursuit", "the lasso, refitted"):
        assert rows["bestlin"][0] == rows[peer][0] == 3
        assert rows["bestlin"][1] < rows[peer][1]

    (_, fooled, error), (_, lasso_fooled, lasso_error) = map(rows_of(decoys).get, ("bestlin", "LassoCV"))
    assert fooled < lasso_fooled / 5
    assert error < 1.02 * lasso_error

    assert "none of the 166,167,000 subsets" in trust
    probabilities = dict(re.findall(r"^(\w[\w ]*?) +([01]\.\d\d)$", trust, re.MULTILINE))
    assert float(probabilities["bmi"]) > 0.95
    assert float(probabilities["the likeliest decoy"]) < 0.5


def test_the_seed_sets_the_splits(capsys):
    def figures(seed):
        demo.main(["--splits", "1", "--seed", seed])
        return rows_of(capsys.readouterr().out)

    assert figures("1") == figures("1") != figures("2")


@pytest.mark.parametrize(
    ("arguments", "status", "text"), [(["--help"], 0, "--seed SEED"), (["--splits", "0"], 2, "at least 1")]
)
def test_help_and_bad_arguments_end_it_at_once(capsys, arguments, status, text):
    with pytest.raises(SystemExit) as exit:
        demo.main(arguments)
    printed = "".join(capsys.readouterr())
    assert exit.value.code == status
    assert text in printed
    assert "RMSE" not in printed
