"""rule="evidence" finds the true columns."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import comb, expit

import bestlin as bl


def planted(seed, n, p, s):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return rng, X, X[:, :s] @ (rng.uniform(0.5, 1.5, s) * rng.choice([-1, 1], s))


def chosen(X, y, rule="evidence"):
    return bl.BestLinearModelCV(rule=rule).fit(X, y).support_


def test_the_score_is_the_integral():
    rng, X, signal = planted(0, 30, 9, 3)
    y = signal + rng.normal(size=30)
    model = bl.BestLinearModelCV(rule="evidence", keep=[8]).fit(X, y)
    n, m, p = 30, 28, 8
    rss = [bl.BestLinearModel(bl.Sparse(k), keep=[8]).fit(X, y).report_.rss for k in range(5)]
    for k in range(5):
        u = rss[k] / rss[0]

        def integrand(t, k=k, u=u):
            g = np.exp(t)
            return g * (1 + g) ** ((m - k) / 2) * (1 + g * u) ** (-m / 2) * (1 + g / n) ** -1.5 / (2 * n)

        factor = quad(integrand, -20, 40, points=[0, 5, 10])[0] if k else 1
        assert model.cv_results_["evidence"][k] == pytest.approx(
            np.log(factor / comb(p, k) / (1 + k) ** 2), abs=1e-4
        )
    assert model.best_index_ == model.cv_results_["evidence"].argmax()


def test_noise_gives_no_columns():
    problems = [planted(seed, 100, 1000, 0) for seed in range(40)]
    assert np.mean([len(chosen(X, rng.normal(size=100))) for rng, X, _ in problems]) <= 0.1


@pytest.mark.parametrize(("snr", "least_found"), [(6, 4.5), (2, 3), (0.5, 0)])
def test_few_false_columns(snr, least_found):
    supports = []
    for seed in range(30):
        rng, X, signal = planted(seed, 100, 1000, 5)
        supports.append(chosen(X, signal + signal.std() / np.sqrt(snr) * rng.normal(size=100)))
    assert np.mean([(support >= 5).sum() for support in supports]) <= 0.4
    assert np.mean([(support < 5).sum() for support in supports]) >= least_found


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("s", [15, 18])
def test_exact_recovery(s, noise):
    for seed in range(6):
        rng, X, signal = planted(seed, 100, 400, s)
        assert chosen(X, signal + noise * rng.normal(size=100)).tolist() == list(range(s))


@pytest.mark.parametrize("loss", ["logistic", "multinomial", "poisson", "gamma", "huber", "cox"])
def test_the_other_losses(loss):
    rng, X, _ = planted(1, 400, 200, 0)
    u = X[:, :3] @ [0.8, -0.8, 0.8]
    y = {
        "logistic": rng.random(400) < expit(1.5 * u),
        "multinomial": (np.c_[u, -u, 0 * u] + rng.gumbel(size=(400, 3))).argmax(axis=1),
        "poisson": rng.poisson(np.exp(u / 2)),
        "gamma": rng.gamma(3, np.exp(u / 2)),
        "huber": u + rng.standard_t(2, 400),
        "cox": np.c_[rng.exponential(np.exp(-u)), rng.random(400) < 0.7],
    }[loss]
    options = {"rule": "evidence", "max_k": 12}
    if loss in ("poisson", "gamma", "huber"):
        model = bl.BestLinearModelCV(loss=loss, **options)
    else:
        model = (bl.BestLinearSurvivalCV if loss == "cox" else bl.BestLinearClassifierCV)(**options)
    assert model.fit(X, y).support_.tolist() == [0, 1, 2]


def test_the_summary_says_which_rule_to_use():
    rng, X, signal = planted(0, 60, 20, 3)
    y = signal + rng.normal(size=60)
    texts = {
        rule: " ".join(str(bl.BestLinearModelCV(rule=rule).fit(X, y).summary()).split())
        for rule in ("min", "evidence")
    }
    assert 'use "evidence"' in texts["min"]
    assert 'use "min"' in texts["evidence"]
    assert "log evidence" in texts["evidence"]


def hidden_pair(seed, gap):
    rng, X, _ = planted(seed, 200, 500, 0)
    X[:, 1] = X[:, 0] + gap * rng.normal(size=200)
    return X, (X[:, 0] - X[:, 1]) / gap + 0.5 * rng.normal(size=200)


@pytest.mark.parametrize(
    ("seed", "options"), [(1, {}), (2, {}), (4, {}), (5, {}), (0, {"search": "deep", "max_k": 3})]
)
def test_a_pair_that_one_size_finds_reaches_the_final_model(seed, options):
    model = bl.BestLinearModelCV(rule="evidence", **options).fit(*hidden_pair(seed, 0.05))
    assert model.support_.tolist() == [0, 1]
    assert model.report_.rss / 200 == pytest.approx(model.cv_results_["mean_mse"][model.best_index_])


@pytest.mark.parametrize("loss", ["huber", "gamma"])
@pytest.mark.parametrize(("n", "p"), [(40, 200), (60, 500)])
def test_losses_with_a_scale_do_not_fit_noise(loss, n, p):
    sizes = []
    for seed in range(10):
        rng, X, _ = planted(seed, n, p, 0)
        y = rng.normal(size=n) if loss == "huber" else rng.gamma(3, size=n)
        sizes.append(len(bl.BestLinearModelCV(rule="evidence", loss=loss).fit(X, y).support_))
    assert np.mean(sizes) <= 0.1


@pytest.mark.parametrize(("rows", "size"), [(1, 9999), (20, 50)])
def test_gross_outliers_hide_nothing_from_huber(rows, size):
    rng, X, signal = planted(0, 200, 40, 3)
    y = signal + rng.normal(size=200) + size * (np.arange(200) < rows)
    assert bl.BestLinearModelCV(rule="evidence", loss="huber").fit(X, y).support_.tolist() == [0, 1, 2]


def test_a_false_likelihood_is_refused():
    _, X, _ = planted(0, 200, 40, 0)
    with pytest.raises(ValueError, match=r"evidence.*class_weight"):
        bl.BestLinearClassifierCV(rule="evidence", class_weight="balanced").fit(X, np.arange(200) < 20)


@pytest.mark.parametrize("seed", range(6))
def test_the_final_fit_is_as_good_as_the_folds_found(seed):
    model = bl.BestLinearModelCV().fit(*hidden_pair(seed, 0.2))
    assert model.report_.rss / 200 < 1.5 * model.cv_results_["mean_mse"][model.best_index_]
