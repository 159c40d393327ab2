// Proximal Newton steps on a copy. They see only a pool of its columns, which grows by those that pull.
#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "linalg/ranking.hpp"
#include "solver/newton/pool_model.hpp"
#include "solver/newton/pulls.hpp"
#include "solver/newton/refiner.hpp"

namespace bestlin {
namespace {

// A step that is to gain more than this of the last renews the model.
constexpr double kSlowestProgress = 0.1;
constexpr Index kLeastAdmitted = 32;

class ConvexRefiner final : public Refiner {
 public:
  ConvexRefiner(Track& track, GatheredSet& set, const Settings& settings)
      : track_(track), settings_(settings), loss_(track, set, *settings.loss), model_(loss_) {}

  bool take_new_columns() override {
    loss_.take_new_columns();
    return true;
  }

  void refine(Index i, Index smaller) override {
    Fit& fit = track_.fits[i];
    constraint_ = restrict_to(track_.constraint(i), set().columns());
    traits_ = traits_of(*constraint_);
    scale_ = set().objective().scales(set().columns());
    Trial point = start(i, smaller);
    const Tolerance tolerance = Tolerance::of(track_, i, settings_);
    Index steps = 0;
    admit(point, tolerance, true);
    do {
      descend(point, i, tolerance, steps);
    } while (point.ending == Ending::converged && admit(point, tolerance, false));
    steps += fit.iterations;
    fit = loss_.fit_of(point);
    fit.penalty += 2 * penalty(point);
    fit.iterations = std::clamp<Index>(steps, 1, settings_.limit(steps + 1));
    if (traits_.size_kind == Size::radius) fit.alpha = multiplier_ / set().objective().weight();
    record(point.ending, true, fit);
  }

 private:
  const GatheredSet& set() const { return loss_.set(); }
  double rate() const {
    return traits_.penalty != nullptr ? traits_.penalty->alpha() * set().objective().weight() : 0.0;
  }
  double total(const Trial& point) const { return point.value() + 2 * penalty(point); }

  Indices positions(const Trial& point) const {
    Indices pool(point.columns.begin() + loss_.fixed(), point.columns.end());
    for (Index& column : pool) column -= loss_.fixed();
    return pool;
  }

  // A row for each of the set's columns.
  Mat spread_out(const Trial& point) const {
    const Indices pool = positions(point);
    const Mat coef =
        point.coef.tail(count(pool) * loss_.width()).reshaped(loss_.width(), count(pool)).transpose();
    return spread_rows(coef, pool, set().size());
  }

  double penalty(const Trial& point) const {
    if (traits_.penalty == nullptr) return 0;
    Mat coef = spread_out(point).array().colwise() / scale_.array();
    return rate() * traits_.penalty->norm(as_coefficients(coef));
  }

  Trial start(Index i, Index smaller) {
    const Fit& own = track_.fits[i];
    const Model model = is_started(own) && (smaller < 0 || value_of(own) <= value_of(track_.fits[smaller]))
                            ? own.model
                        : smaller >= 0 ? track_.fits[smaller].model
                                       : nearest_to_constant();
    Indices wanted = model_.columns();
    if (traits_.groups != nullptr) {
      const auto is_free = [&](Index j) { return !set().objective().is_kept(j); };
      wanted = with_units(std::move(wanted),
                          pick(*traits_.groups, set().positions_of(filtered(model.columns, is_free))));
    }
    return loss_.from(model, track_.ridge(i), std::move(wanted));
  }

  Model nearest_to_constant() const {
    const Objective& objective = set().objective();
    Mat coef = Mat::Zero(set().size(), track_.targets.size());
    // Equal shares of a total would let a column in large units move the rows far.
    if (traits_.size_kind == Size::total) {
      const Vec shares = (scale_.minCoeff() / scale_.array()).square();
      coef.colwise() += traits_.size / shares.sum() * shares;
    }
    project_all(*constraint_, coef);
    const Indices used = nonzero_rows(coef);
    Model model{pick(set().columns(), used), pick_rows(coef, used), track_.baseline.constants};
    for (Index m = 0; m < count(used); ++m) {
      const Index j = model.columns[m];
      model.coef.row(m) *= objective.scale(j) / objective.norm(j);
      model.offset -= (objective.mean(j) - objective.rows().shifts().x[j]) * model.coef.row(m).transpose();
    }
    return model;
  }

  Indices with_units(Indices columns, Indices units) const {
    sort_unique(units);
    std::vector<bool> is_listed(loss_.fixed() + set().size());
    for (const Index column : columns) is_listed[column] = true;
    for (const Index position : traits_.groups != nullptr ? Groups(*traits_.groups).of(units) : units) {
      if (!is_listed[loss_.fixed() + position]) columns.push_back(loss_.fixed() + position);
    }
    return columns;
  }

  // Adds the columns that pull too hard to the pool. Returns whether there were any.
  bool admit(Trial& point, const Tolerance& tolerance, bool is_first) {
    const Mat coef = spread_out(point);
    const double noise =
        std::sqrt(tolerance.least_gain(point.value(), point.left()) * track_.baseline.curvature) / 100;
    const Pulls pulls(traits_, loss_.set_descent(point) - point.ridge * coef, scale_, positions(point), noise,
                      rate());
    const bool is_empty = count(point.columns) == loss_.fixed();
    if (traits_.size_kind == Size::radius && traits_.size == 0)
      multiplier_ = std::max(pulls.level, pulls.scores.maxCoeff());
    // A ball that has just grown has a lower level than its start shows.
    if (!pulls.any() && !(is_first && (is_empty || traits_.size_kind == Size::radius))) return false;
    const Indices units = highest(pulls.scores, std::max(kLeastAdmitted, count(nonzero_rows(coef)) / 2),
                                  is_empty ? -kInfinity : pulls.near(0.1));
    point.columns = with_units(std::move(point.columns), units);
    point.coef.conservativeResizeLike(Vec::Zero(count(point.columns) * loss_.width()));
    return !units.empty();
  }

  // On fewer columns, if many are idle: they come back if they pull.
  void renew(Trial& point, bool may_prune) {
    const Index width = loss_.width();
    const Indices used = where(count(point.columns), [&](Index c) {
      return c < loss_.fixed() || !point.coef.segment(c * width, width).isZero(0);
    });
    if (may_prune && traits_.groups == nullptr &&
        count(point.columns) > 3 * count(used) / 2 + 2 * kLeastAdmitted) {
      point.columns = pick(point.columns, used);
      point.coef = pick_rows(point.coef, loss_.coordinates(used));
    }
    model_.renew(point);
  }

  // To the minimum on the pool.
  void descend(Trial& point, Index i, const Tolerance& tolerance, Index& steps) {
    model_.extend(point);
    Convergence convergence(tolerance);
    Vec descent = loss_.descent(point);
    bool is_fresh = false;
    int failures = 0;
    bool may_prune = steps == 0;
    double last_fall = kInfinity;
    const double finest = std::max(settings_.tol, tolerance.relative) / 4;
    for (point.ending = Ending::going;
         point.ending == Ending::going && steps < settings_.limit(kNewtonSteps);) {
      const double before = total(point);
      const double left = point.left() + before - point.value();
      const double enough = tolerance.least_gain(before, left);
      const double tol = std::max(std::min(1e-3 * last_fall / (left + enough), 1e-4), finest);
      const PoolModel::Step step = model_.step(point, descent, track_.constraint(i), tol);
      failures += step.is_solved ? 0 : 1;
      if (failures > kMostUnsolvedSteps && has_last_resort(settings_, point.coef.size())) return;
      if (traits_.size > 0) multiplier_ = step.multiplier;
      const bool is_slow = !is_fresh && step.fall > enough && step.fall > kSlowestProgress * last_fall;
      std::optional<Trial> next;
      for (double length = 1; !next && !is_slow && length > kShortestStep; length = shorter(length)) {
        Trial trial = loss_.at(point.columns,
                               length == 1 ? step.goal : Vec(point.coef + length * (step.goal - point.coef)),
                               point.ridge);
        if (total(trial) < before + (step.fall <= enough ? enough : 0.0)) next = std::move(trial);
        if (step.fall <= enough || !is_fresh) break;
      }
      if (!next && !is_fresh && step.fall > enough) {
        renew(point, std::exchange(may_prune, false));
        descent = loss_.descent(point);
        is_fresh = true;
        continue;
      }
      ++steps;
      if (!next) {
        if (step.fall <= 1e3 * enough && step.is_solved) point.ending = Ending::converged;
        return;
      }
      const double move = tolerance.flat > 0 ? next->largest_move_from(point) : 0.0;
      const Ending ending = convergence.after(before, left, step.fall, move);
      const bool is_rough = ending == Ending::converged && tol > finest && !traits_.faces;
      if (ending == Ending::going || is_rough) {
        Vec there = loss_.descent(*next);
        model_.learn(next->coef - point.coef, descent - there);
        descent = std::move(there);
      }
      point = std::move(*next);
      if (ending == Ending::converged && !is_rough && !step.is_solved) return;
      point.ending = is_rough ? Ending::going : ending;
      last_fall = std::max(step.fall, 0.0);
      is_fresh = false;
    }
  }

  Track& track_;
  Settings settings_;
  CopyLoss loss_;
  PoolModel model_;
  // Of the fit in hand, on the set's columns.
  std::shared_ptr<const Constraint> constraint_;
  Traits traits_;
  Vec scale_;
  double multiplier_ = 0;
};

}  // namespace

std::unique_ptr<Refiner> make_convex_refiner(Track& track, GatheredSet& set, const Settings& settings) {
  return std::make_unique<ConvexRefiner>(track, set, settings);
}

}  // namespace bestlin
