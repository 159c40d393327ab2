#include "solver/newton/sparse_newton.hpp"

#include "runtime/thresholds.hpp"
#include "solver/newton/convergence.hpp"
#include "solver/newton/newton_steps.hpp"

namespace bestlin {
namespace {

// Each trial is one pass. BFGS updates correct a second derivative for as long as it serves.
class SparseRowsModel final : public NewtonModel {
 public:
  SparseRowsModel(const NewtonPath& path, const Loss& loss, double ridge, const Model& start)
      : path_(path), objective_(*path.objective), loss_(loss), ridge_(ridge) {
    const Index p = objective_.features();
    columns_ = where(p, [&](Index j) { return !objective_.is_constant(j); });
    places_ = joined(columns_, Indices(objective_.centred() ? 1 : 0, p));
    shrinkage_ = Vec::NullaryExpr(count(places_), [&](Index i) {
      const Index j = places_[i];
      return j == p || objective_.is_kept(j) ? 0.0 : ridge * std::pow(objective_.norm(j), 2);
    });
    Mat coef = spread_rows(start.coef, start.columns, p + 1);
    coef(p) = start.offset[0];
    here_ = at(pick_rows(coef, places_));
  }

  Fit& fit() { return here_.fit; }
  double value() const override { return value_of(here_.fit); }

  std::optional<Step> propose(double /*last_gain*/) override {
    const bool is_fresh = !inverse_;
    if (is_fresh) inverse_.emplace(hessian(), 1e-9);
    if (inverse_->members().size() < places_.size()) return std::nullopt;
    direction_ = inverse_->step(here_.neg_gradient);
    return Step{here_.neg_gradient.dot(direction_), is_fresh};
  }

  double try_step(double length) override {
    trial_ = at(here_.coef + length * direction_);
    return value_of(trial_.fit);
  }

  void accept() override {
    inverse_->learn(trial_.coef - here_.coef, here_.neg_gradient - trial_.neg_gradient);
    here_ = std::move(trial_);
  }

  bool revise() override {
    inverse_.reset();
    return true;
  }

  // The length of the change in rows of average weight. No one row moves much further.
  double largest_move() const override {
    const double squares =
        objective_.rows().rss(probes_of(model_of(trial_.coef - here_.coef), Probe::kNoTarget))[0];
    return std::sqrt(squares * size_product(objective_.row_count()) / objective_.weight());
  }

 private:
  struct Point {
    Vec coef;  // In the data's units, with any intercept last.
    Vec neg_gradient;
    Fit fit;
  };

  Model model_of(const Vec& coef) const {
    return {columns_, coef.head(count(columns_)), objective_.centred() ? Vec(coef.tail(1)) : Vec::Zero(1)};
  }

  std::vector<Probe> probes_of(const Model& model, Index target) const {
    return model.probes(objective_.row_set(), target, &loss_);
  }

  Point at(const Vec& coef) const {
    Fit fit;
    fit.model =
        coef.head(count(columns_)).isZero(0) ? Model{{}, Mat(0, 1), model_of(coef).offset} : model_of(coef);
    const Mat sums = objective_.rows().gradients(probes_of(fit.model, path_.targets.begin), false);
    fit.rss = sums(objective_.features() + 1);
    fit.penalty = ridge_penalty(objective_, fit.model, ridge_);
    return {coef, pick_rows(sums, places_) - shrinkage_.cwiseProduct(coef), std::move(fit)};
  }

  Mat hessian() const {
    const auto weighted = objective_.rows().linearized({probes_of(here_.fit.model, path_.targets.begin)});
    const Index size = count(columns_);
    Mat all(count(places_), count(places_));
    all.topLeftCorner(size, size) = weighted->grams({{0, columns_, size}})[0];
    if (objective_.centred()) {
      const Mat sums = weighted->gradients({{0, Probe::kNoTarget, {}, Vec(), 1.0}}, false);
      all.col(size) = pick_rows(sums, places_);
      all.row(size) = pick_rows(sums, places_).transpose();
    }
    all.diagonal() += shrinkage_;
    return all;
  }

  const NewtonPath& path_;
  const Objective& objective_;
  const Loss& loss_;
  double ridge_;
  Indices columns_;
  Indices places_;  // Of the coefficients, in the answers of RowSums::gradients().
  Vec shrinkage_;
  std::optional<InverseHessian> inverse_;
  Point here_;
  Point trial_;
  Vec direction_;
};

}  // namespace

void solve_on_sparse_rows(NewtonPath& path, const Settings& settings) {
  constexpr double kMostInRow = 40;  // The second derivative costs the square of a row's entries.
  const Objective& objective = *path.objective;
  const RowSums& rows = objective.rows();
  const double in_row = rows.stored() / size_product(rows.rows());
  if (settings.loss->has_ties() || objective.targets() > 1 || in_row > kMostInRow ||
      objective.varying_columns().empty() ||
      threshold(4.0, 2.0) * in_row > size_product(objective.features()))
    return;
  Model start = path.constant_model();
  // The largest ridge is the nearest to the constant fit.
  for (Index i = count(path.fits) - 1; i >= 0; --i) {
    SparseRowsModel model(path, *settings.loss, path.ridge(i), start);
    NewtonOptions options{tolerance_for(path, i, settings), settings.limit(kNewtonSteps)};
    options.slowest_progress = 0.2;  // A second derivative costs about four steps.
    const NewtonSummary summary = minimise_by_newton(model, options);
    if (summary.ending == Ending::going && summary.steps < options.most_steps) return;
    Fit& fit = path.fits[i] = std::move(model.fit());
    fit.iterations = std::max<Index>(summary.steps, 1);
    record(summary.ending, true, fit);
    start = fit.model;
  }
  path.is_solved = true;
}

}  // namespace bestlin
