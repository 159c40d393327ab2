// Proximal Newton steps on the columns that are nonzero or want to be, as in newGLMNET (Yuan, Ho and Lin
// 2012).
#include "solver/coordinate/sparse_lasso.hpp"

#include "linalg/newton.hpp"
#include "linalg/ranking.hpp"
#include "loss/squared.hpp"
#include "objective/baseline.hpp"
#include "runtime/thresholds.hpp"
#include "solver/convex/kkt.hpp"
#include "solver/coordinate/sparse_quadratic.hpp"

namespace bestlin {
namespace {

// Without a Hessian the verifier has only the gradient to go by, and needs it this much finer.
constexpr double kFinerTolerance = 1e-4;
constexpr Index kLeastNewcomers = 1024;

// One target of one objective, from each penalty to the next.
class SparseLasso final : public NewtonModel {
 public:
  SparseLasso(const Objective& objective, const SparseColumns& x, Outcomes outcomes, const Loss* loss)
      : objective_(objective), x_(x), coef_(Vec::Zero(objective.features())) {
    if (loss != nullptr) {
      baseline_ = baseline_of(*loss, outcomes, objective.centred());
      intercept_ = baseline_.constants[0];
    } else if (objective.centred()) {
      intercept_ = outcomes.means()[0];
    }
    loss_ = loss != nullptr ? loss->bind(std::move(outcomes)) : bind_as<SquaredLoss>(std::move(outcomes));
    u_.setConstant(loss_->outcomes().rows(), 1, intercept_);
    here_ = loss_->at(u_);
    if (loss == nullptr) baseline_.magnitude = here_.value();
  }

  Fit solve(const Traits& traits, double ridge, const Settings& settings) {
    traits_ = &traits;
    ridge_ = ridge * baseline_.ridge_unit;
    penalty_ = 0;
    for (const Index j : nonzero_rows(coef_)) penalty_ += penalty_of(coordinate(j), coef_[j]);
    const double relative = settings.effort == Effort::fold ? settings.tol : kFinerTolerance * settings.tol;
    const NewtonSummary summary =
        minimise_by_newton(*this, {{relative, 1e-20 * baseline_.magnitude}, settings.limit(200)});
    Fit fit;
    fit.model.columns = nonzero_rows(coef_);
    fit.model.coef = pick_rows(coef_, fit.model.columns);
    fit.model.offset = Vec::Constant(1, intercept_);
    fit.rss = here_.value();
    fit.penalty = penalty_;
    fit.iterations = std::max<Index>(summary.steps, 1);
    fit.status = summary.ending == Ending::converged ? Status::optimal : Status::stopped;
    if (settings.loss != nullptr) fit.null = null_fit_of(baseline_);
    return fit;
  }

  double value() const override { return here_.value() + penalty_; }

  std::optional<Step> propose(double last_gain) override {
    bool has_all = true;
    start_ = movable(has_all);
    const Vec curvature = here_.curvature.col(0) + 1e-12 * baseline_.curvature * loss_->outcomes().weights;
    SparseQuadratic model(x_, start_, here_.neg_gradient.col(0), curvature, objective_.centred());
    // An inexact step: while the loss is far from its quadratic, digits would be wasted.
    const bool is_solved = model.minimise(std::clamp(std::sqrt(last_gain / value()), 1e-3, 3e-2));
    goal_ = model.coordinates();
    intercept_step_ = model.intercept_step();
    moves_.setConstant(u_.rows(), intercept_step_);
    double paid = 0;
    for (Index i = 0; i < count(start_); ++i) {
      const Coordinate& from = start_[i];
      const double step = goal_[i].value - from.value;
      if (step != 0) x_.add_to(from.column, step, moves_);
      paid += from.cost * (std::abs(goal_[i].value) - std::abs(from.value)) + from.ridge * from.value * step;
    }
    return Step{moves_.dot(here_.neg_gradient.col(0)) - paid, true, is_solved, !has_all};
  }

  double try_step(double length) override {
    length_ = length;
    there_ = loss_->at(u_ + length * moves_);
    trial_penalty_ = 0;
    for (Index i = 0; i < count(start_); ++i) trial_penalty_ += penalty_of(start_[i], trial_value(i));
    return there_.value() + trial_penalty_;
  }

  void accept() override {
    for (Index i = 0; i < count(start_); ++i) coef_[start_[i].column] = trial_value(i);
    intercept_ += length_ * intercept_step_;
    u_ += length_ * moves_;
    here_ = std::move(there_);
    penalty_ = trial_penalty_;
  }

 private:
  static double penalty_of(const Coordinate& own, double value) {
    return 2 * own.cost * std::abs(value) + own.ridge * value * value;
  }

  double trial_value(Index i) const {
    return length_ == 1 ? goal_[i].value : start_[i].value + length_ * (goal_[i].value - start_[i].value);
  }

  Coordinate coordinate(Index j) const {
    if (objective_.is_kept(j)) return {j, coef_[j], 0, 0, -kInfinity};
    const double norm = objective_.norm(j);
    const double rate = traits_->rate(objective_.weight());
    return {j, coef_[j], rate * traits_->faces->weights[j] * norm / objective_.scale(j),
            ridge_ * objective_.shrinkage(j) * norm * norm, traits_->faces->lower[j]};
  }

  // The nonzeros, and the zeros that most want to move.
  std::vector<Coordinate> movable(bool& has_all) const {
    const Vec by_row = here_.neg_gradient.col(0);
    Vec violations = Vec::Zero(coef_.size());
    parallel_ranges(
        {0, coef_.size()}, 2048, size_product(4, count(x_.values) + coef_.size()), [&](Range some) {
          for (Index j = some.begin; j < some.end; ++j) {
            if (coef_[j] != 0 || objective_.is_constant(j)) continue;
            const Coordinate own = coordinate(j);
            const double slope = x_.dot(j, by_row);
            violations[j] = ((own.least < 0 ? std::abs(slope) : slope) - own.cost) / objective_.norm(j);
          }
        });
    Indices columns = nonzero_rows(coef_);
    const Index quota = std::max(count(columns), threshold(kLeastNewcomers, 2));
    const Indices newcomers = highest(violations, quota, 0);
    has_all = count(newcomers) < quota;
    columns = joined(std::move(columns), newcomers);
    sort_unique(columns);
    std::vector<Coordinate> all;
    all.reserve(columns.size());
    for (const Index j : columns) all.push_back(coordinate(j));
    return all;
  }

  const Objective& objective_;
  const SparseColumns& x_;
  Baseline baseline_;
  std::unique_ptr<RowLoss> loss_;
  const Traits* traits_ = nullptr;
  double ridge_ = 0;
  // The point.
  Vec coef_;
  double intercept_ = 0;
  Mat u_;
  Expansion here_;
  double penalty_ = 0;
  // The step, and the trial along it.
  std::vector<Coordinate> start_;
  std::vector<Coordinate> goal_;
  double intercept_step_ = 0;
  Vec moves_;
  double length_ = 0;
  Expansion there_;
  double trial_penalty_ = 0;
};

}  // namespace

bool suits_coordinate_descent(const Objective& objective, const Family& family, const Settings& settings) {
  const RowSums& rows = objective.rows();
  const Loss* loss = settings.loss;
  if (!rows.is_compressed() ||
      rows.stored() > threshold(0.05, 1) * size_product(rows.rows(), rows.features()) ||
      (loss != nullptr && (!loss->is_convex() || loss->ties_rows || loss->ties_targets)) ||
      family.traits(0).penalty == nullptr || !family.traits(0).faces)
    return false;
  double alpha = kInfinity;
  for (Index m = 0; m <= family.last(); ++m) alpha = std::min(alpha, -family.traits(m).size);
  // The columns that would enter alone are seldom fewer than the nonzeros.
  const Vec slopes = dual_norms(family.traits(0), objective.correlation({0, 1}), objective.scales());
  const double many = size_product((slopes.array() > alpha * objective.weight()).count());
  if (alpha == 0 || loss != nullptr) return alpha > 0 && many >= threshold(256, 3);
  // Least squares needs only one factorisation for a whole path, against some hundred sweeps for each fit.
  const double sweeps = size_product(3000, family.last() + 1) * (rows.stored() + size_product(rows.rows()));
  return many >= threshold(std::clamp(std::cbrt(sweeps), 1e3, 1e4), 3);
}

void solve_sparse_lassos(const std::vector<const Objective*>& objectives, const Family& family,
                         const Settings& settings, const Sink& sink) {
  constexpr Index kFoldsTogether = 16;  // Their fits wait in memory.
  const Index targets = objectives[0]->targets();
  const Index size = count(family.members);
  parallel_ranges({0, count(objectives)}, ceil_div(kFoldsTogether, targets), 0, [&](Range batch) {
    std::vector<Fit> fits(batch.size() * targets * size);
    parallel_for(batch.size(), kInfinity, [&](Index o) {
      const Objective& objective = *objectives[batch.begin + o];
      const SparseCopy copy = objective.rows().sparse_copy(objective.row_set());
      parallel_for(targets, kInfinity, [&](Index t) {
        std::optional<SparseLasso> lasso;
        for (Index m = 0; m < size; ++m) {
          const double ridge = family.candidates[m].ridge;
          if (m == 0 || ridge != family.candidates[m - 1].ridge)
            lasso.emplace(objective, copy.x, copy.outcomes.of({t, t + 1}), settings.loss);
          fits[(o * targets + t) * size + m] = lasso->solve(family.traits(m), ridge, settings);
        }
      });
    });
    for (Index i = 0; i < count(fits); ++i) {
      const Index t = i / size % targets;
      sink(batch.begin + i / size / targets, family.members[i % size], {t, t + 1}, std::move(fits[i]));
    }
  });
}

}  // namespace bestlin
