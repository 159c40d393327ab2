"""search="deep" finds columns that help only together."""

import csv

import numpy as np
import pytest

import bestlin as bl


@pytest.mark.parametrize("positive", [False, True])
def test_a_pair_that_no_gradient_points_to(positive):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 1500))
    X[:, 900] = -X[:, 40] + 0.3 * rng.normal(size=60)
    y = X[:, 40] + X[:, 900] + 0.2 * X[:, 7] + 0.02 * rng.normal(size=60)
    fits = [bl.BestLinearModel(bl.Sparse(3, positive), search="deep", n_threads=n).fit(X, y) for n in (1, 3)]
    assert fits[0].support_.tolist() == [7, 40, 900]
    np.testing.assert_array_equal(fits[0].coef_, fits[1].coef_)


def test_the_proved_optima_of_real_data(data_file, real_data):
    for case in csv.DictReader(data_file("optima.csv").read_text("utf-8").splitlines()):
        if case["proved_by"] and not case["dataset"].startswith("ar1"):
            data = real_data(case["dataset"])
            model = bl.BestLinearModel(bl.Sparse(int(case["k"])), ridge=float(case["ridge"]), search="deep")
            model.fit(data["X"][:, :: int(case["step"])], data["y"])
            assert model.report_.loss == pytest.approx(float(case["loss"]), rel=1e-6), case
