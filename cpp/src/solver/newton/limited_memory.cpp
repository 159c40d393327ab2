// A convex Loss under a ridge alone, by L-BFGS (Liu and Nocedal 1989). Each step is one pass over X, so it
// serves where a second derivative would dwarf X: for sparse columns, and for many classes.
#include "runtime/thresholds.hpp"
#include "solver/newton/convergence.hpp"
#include "solver/newton/inner_solver.hpp"
#include "solver/newton/newton_steps.hpp"

namespace bestlin {
namespace {

constexpr Index kRememberedSteps = 12;
constexpr double kWeakestRidge = 1e-4;  // As a share of the curvature. The steps go as one over its root.

// Its coefficients are those of centred unit-norm columns, with the intercept's in the last row.
class LimitedMemoryModel final : public NewtonModel {
 public:
  LimitedMemoryModel(const NewtonPath& path, const Loss& loss, double ridge, const Mat& start)
      : path_(path),
        objective_(*path.objective),
        loss_(loss),
        columns_(objective_.varying_columns()),
        ridge_(ridge),
        shrinkages_(objective_.shrinkages(columns_)),
        norms_(objective_.norms(columns_)),
        means_(Vec::NullaryExpr(count(columns_),
                                [&](Index i) {
                                  return objective_.mean(columns_[i]) -
                                         objective_.rows().shifts().x[columns_[i]];
                                })),
        unit_(objective_.centred() && !loss.is_survival ? 1 / std::sqrt(objective_.weight()) : 0.0),
        softness_(1 / (path.baseline.curvature + ridge)) {
    Mat coef = start;
    if (coef.size() == 0) {
      coef.setZero(count(columns_) + 1, path.targets.size());
      if (unit_ > 0) coef.bottomRows(1) = path.baseline.constants.transpose() / unit_;
    }
    here_ = at(std::move(coef));
  }

  const Mat& coef() const { return here_.coef; }
  const Fit& fit() const { return here_.fit; }
  double value() const override { return value_of(here_.fit); }

  // The ridge bounds what is left to gain, which is also all that the verifier has to go by.
  std::optional<Step> propose(double /*last_gain*/) override {
    direction_ = pairs_.step(here_.neg_gradient, [this](const Vec& left) -> Vec { return softness_ * left; });
    return Step{here_.neg_gradient.squaredNorm() / std::min(ridge_, path_.baseline.curvature)};
  }

  double try_step(double length) override {
    trial_ = at(here_.coef + length * direction_.reshaped(here_.coef.rows(), here_.coef.cols()));
    return value_of(trial_.fit);
  }

  void accept() override {
    const Vec step = (trial_.coef - here_.coef).reshaped();
    const Vec change = here_.neg_gradient - trial_.neg_gradient;
    if (step.dot(change) > 0) softness_ = step.dot(change) / change.squaredNorm();
    pairs_.learn(step, change, kRememberedSteps);
    here_ = std::move(trial_);
  }

 private:
  struct Point {
    Mat coef;
    Vec neg_gradient;
    Fit fit;
  };

  Point at(Mat coef) const {
    const Index size = count(columns_);
    const Index p = objective_.features();
    Fit fit;
    fit.model = {columns_, coef.topRows(size).array().colwise() / norms_.array(), unit_ * coef.row(size)};
    if (objective_.centred()) fit.model.offset -= fit.model.coef.transpose() * means_;
    Mat sums = objective_.rows().gradients(
        fit.model.probes(objective_.row_set(), path_.targets.begin, &loss_), false);
    for (Index t = 0; t < sums.cols(); ++t) objective_.standardise(sums.col(t));
    const Mat shrunk = ridge_ * shrinkages_.asDiagonal() * coef.topRows(size);
    fit.rss = sums.row(p + 1).sum();
    fit.penalty = shrunk.cwiseProduct(coef.topRows(size)).sum();
    Mat neg_gradient(coef.rows(), coef.cols());
    neg_gradient << pick_rows(sums, columns_) - shrunk, unit_ * sums.row(p);
    return {std::move(coef), neg_gradient.reshaped(), std::move(fit)};
  }

  const NewtonPath& path_;
  const Objective& objective_;
  const Loss& loss_;
  Indices columns_;
  double ridge_;
  Vec shrinkages_;
  Vec norms_;
  Vec means_;    // Of the shifted columns.
  double unit_;  // The entries of the intercept's column.
  double softness_;
  SecantPairs pairs_;
  Point here_;
  Point trial_;
  Vec direction_;
};

}  // namespace

void solve_by_limited_memory(NewtonPath& path, const Settings& settings) {
  const Objective& objective = *path.objective;
  const bool is_sparse =
      objective.rows().stored() < size_product(objective.row_count(), objective.features()) / 8;
  if (objective.features() * path.targets.size() <= threshold(500, 12) || !objective.kept().empty() ||
      !(is_sparse || settings.loss->ties_targets) || settings.loss->has_scale ||
      path.ridge(0) < kWeakestRidge * path.baseline.curvature)
    return;
  NewtonOptions options{{settings.tol / 4}, settings.limit(2 * kNewtonSteps)};
  options.takes_last_step = false;
  Mat start;
  // The largest ridge is the nearest to the constant fit.
  for (Index i = count(path.fits) - 1; i >= 0; --i) {
    LimitedMemoryModel model(path, *settings.loss, path.ridge(i), start);
    const NewtonSummary summary = minimise_by_newton(model, options);
    Fit& fit = path.fits[i] = model.fit();
    fit.iterations = std::max<Index>(summary.steps, 1);
    record(summary.ending, true, fit);
    if (summary.ending != Ending::converged) return;
    start = model.coef();
  }
  path.is_solved = true;
}

}  // namespace bestlin
