// Proximal Newton steps (Lee, Sun and Saunders 2014) on a working set's copy. They see only an active set of
// its columns, which grows by those that violate the optimality conditions.
#include <utility>

#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "linalg/ranking.hpp"
#include "solver/convex/kkt.hpp"
#include "solver/newton/active_quadratic.hpp"
#include "solver/newton/inner_solver.hpp"

namespace bestlin {
namespace {

// A step that is to gain more than this of the last renews the model.
constexpr double kSlowestProgress = 0.1;
constexpr Index kLeastAdmitted = 32;
constexpr double kLongestSecant = 0.3;  // In the logarithm of alpha.

class ProximalNewton final : public InnerSolver {
 public:
  ProximalNewton(NewtonPath& path, GatheredSet& set, const Settings& settings)
      : path_(path), settings_(settings), loss_(path, set, *settings.loss), model_(loss_) {}

  bool take_new_columns() override {
    loss_.take_new_columns();
    return true;
  }

  void refine(Index i, Index smaller) override {
    Fit& fit = path_.fits[i];
    traits_ = path_.traits(i).on(set().columns());
    scale_ = set().objective().scales(set().columns());
    Iterate point = start(i, smaller);
    const Tolerance tolerance = tolerance_for(path_, i, settings_);
    Index steps = 0;
    const Index most = settings_.limit(kNewtonSteps);
    const bool has_scale = loss_.loss().has_scale;
    solve(point, i, tolerance, steps, has_scale ? std::min(most, kStepsAmongCorners) : most);
    if (has_scale && point.ending == Ending::going && steps < most) {
      const auto fix_scale = [&](double scale) {
        loss_.fix_parameter(scale);
        point = loss_.at(point.columns, point.coef, point.ridge);
      };
      sharpen(path_, loss_.loss(), [&](double scale, const Tolerance& rough) {
        fix_scale(scale);
        renew(point, true);
        solve(point, i, rough, steps, most);
        fix_scale(0);
        return point.loss.parameters.mean();
      });
      solve(point, i, tolerance, steps, most);
    }
    steps += fit.iterations;
    fit = loss_.fit_of(point);
    fit.penalty += 2 * penalty(point);
    fit.iterations = std::clamp<Index>(steps, 1, settings_.limit(steps + 1));
    if (traits_.size_kind == Size::radius) fit.alpha = multiplier_ / set().objective().weight();
    record(point.ending, true, fit);
  }

 private:
  const GatheredSet& set() const { return loss_.set(); }
  double rate() const { return traits_.rate(set().objective().weight()); }

  Indices positions(const Iterate& point) const {
    Indices active(point.columns.begin() + loss_.fixed(), point.columns.end());
    for (Index& column : active) column -= loss_.fixed();
    return active;
  }

  // A row for each of the set's columns.
  Mat spread_out(const Iterate& point) const {
    const Indices active = positions(point);
    const Mat coef =
        point.coef.tail(count(active) * loss_.width()).reshaped(loss_.width(), count(active)).transpose();
    return spread_rows(coef, active, set().size());
  }

  double penalty(const Iterate& point) const {
    if (traits_.penalty == nullptr) return 0;
    Mat coef = spread_out(point).array().colwise() / scale_.array();
    return rate() * traits_.penalty->norm(as_coefficients(coef));
  }

  Iterate start(Index i, Index smaller) {
    const Fit& own = path_.fits[i];
    const Model model = is_started(own) && (smaller < 0 || value_of(own) <= value_of(path_.fits[smaller]))
                            ? own.model
                        : smaller >= 0 ? extrapolated(i)
                                       : nearest_to_constant();
    Indices wanted = model_.columns();
    if (traits_.groups != nullptr) {
      const auto is_free = [&](Index j) { return !set().objective().is_kept(j); };
      wanted = with_column_groups(
          std::move(wanted), pick(*traits_.groups, set().positions_of(filtered(model.columns, is_free))));
    }
    return loss_.from(model, path_.ridge(i), std::move(wanted));
  }

  // On along the secant of the two fits before, which leaves an error of second order in the step.
  Model extrapolated(Index i) const {
    Model model = path_.fits[i - 1].model;
    if (traits_.penalty == nullptr || !path_.follows(i - 1) || !path_.fits[i - 1].has_minimum) return model;
    const double fall = std::log(path_.traits(i - 1).size / path_.traits(i).size);
    const double ratio = fall / std::log(path_.traits(i - 2).size / path_.traits(i - 1).size);
    if (!(fall < kLongestSecant && ratio < 1.5)) return model;
    const Model& before = path_.fits[i - 2].model;
    const Objective& objective = set().objective();
    const auto mean = [&](Index j) { return objective.shifted_mean(j); };
    // The intercept is followed at the columns' means, where it does not answer to each coefficient.
    Vec rise = model.offset - before.offset;
    for (Index m = 0; m < count(before.columns); ++m)
      rise -= mean(before.columns[m]) * before.coef.row(m).transpose();
    Vec answer = Vec::Zero(rise.size());
    for (Index m = 0; m < count(model.columns); ++m) {
      const Index j = model.columns[m];
      const Index at = position_in(before.columns, j);
      const bool was_there = at < count(before.columns) && before.columns[at] == j;
      for (Index t = 0; t < rise.size(); ++t) {
        double& coef = model.coef(m, t);
        double step = ratio * (coef - (was_there ? before.coef(at, t) : 0.0));
        if (coef * (coef + step) <= 0) step = -coef;
        rise[t] += mean(j) * coef;
        answer[t] += mean(j) * step;
        coef += step;
      }
    }
    if (objective.centred() && !settings_.loss->is_survival) model.offset += ratio * rise - answer;
    return model;
  }

  Model nearest_to_constant() const {
    const Objective& objective = set().objective();
    Mat coef = Mat::Zero(set().size(), path_.targets.size());
    // Equal shares of a total would let a column in large units move the rows far.
    if (traits_.size_kind == Size::total) {
      const Vec shares = (scale_.minCoeff() / scale_.array()).square();
      coef.colwise() += traits_.size / shares.sum() * shares;
    }
    project_all(*traits_.set, coef);
    const Indices used = nonzero_rows(coef);
    Model model{pick(set().columns(), used), pick_rows(coef, used), path_.baseline.constants};
    for (Index m = 0; m < count(used); ++m) {
      const Index j = model.columns[m];
      model.coef.row(m) *= objective.scale(j) / objective.norm(j);
      model.offset -= objective.shifted_mean(j) * model.coef.row(m).transpose();
    }
    return model;
  }

  Indices with_column_groups(Indices columns, Indices column_groups) const {
    sort_unique(column_groups);
    std::vector<bool> is_listed(loss_.fixed() + set().size());
    for (const Index column : columns) is_listed[column] = true;
    for (const Index position :
         traits_.groups != nullptr ? Groups(*traits_.groups).of(column_groups) : column_groups) {
      if (!is_listed[loss_.fixed() + position]) columns.push_back(loss_.fixed() + position);
    }
    return columns;
  }

  // Adds the columns that violate the optimality conditions to the active set. Returns whether there were
  // any.
  bool admit(Iterate& point, const Tolerance& tolerance, bool is_first) {
    const Mat coef = spread_out(point);
    const double noise =
        std::sqrt(tolerance.least_gain(point.value(), point.left()) * path_.baseline.curvature) / 100;
    // Only a ball's multiplier depends on the active columns.
    const Mat slopes = traits_.penalty != nullptr ? loss_.outside_neg_gradient(point)
                                                  : loss_.set_neg_gradient(point) - point.ridge * coef;
    const KktCheck kkt(traits_, slopes, scale_, positions(point), {}, noise, rate());
    const bool is_empty = count(point.columns) == loss_.fixed();
    if (traits_.size_kind == Size::radius && traits_.size == 0)
      multiplier_ = std::max(kkt.multiplier, kkt.scores.maxCoeff());
    // A ball that has just grown has a lower multiplier than its start shows.
    if (!kkt.is_violated() && !(is_first && (is_empty || traits_.size_kind == Size::radius))) return false;
    const Indices column_groups = highest(kkt.scores, std::max(kLeastAdmitted, count(nonzero_rows(coef)) / 2),
                                          is_empty ? -kInfinity : kkt.near(0.1));
    point.columns = with_column_groups(std::move(point.columns), column_groups);
    point.coef.conservativeResizeLike(Vec::Zero(count(point.columns) * loss_.width()));
    return !column_groups.empty();
  }

  // On fewer columns, if many are idle: they come back if they are needed.
  void renew(Iterate& point, bool may_prune) {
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

  // The active set's quadratic model, which is kept along the path for as long as it serves.
  class ProximalModel final : public LossModel {
   public:
    ProximalModel(ProximalNewton& solver, Iterate start, const Traits& constraint, const Tolerance& tolerance,
                  bool may_prune)
        : LossModel(solver.loss_, std::move(start)),
          solver_(solver),
          constraint_(constraint),
          tolerance_(tolerance),
          may_prune_(may_prune),
          penalty_(2 * solver.penalty(point_)) {}

    double value() const override { return point_.value() + penalty_; }
    double left() const override { return point_.left() + penalty_; }

    // An inexact step: the model is solved only as closely as the progress so far can use.
    std::optional<Step> propose(double last_gain) override {
      const double finest = std::max(solver_.settings_.tol, tolerance_.relative) / 4;
      const double share = last_gain / (left() + tolerance_.least_gain(value(), left()));
      const double tol = std::max(std::min(1e-3 * share, 1e-4), finest);
      ActiveQuadratic::Step found = solver_.model_.step(point_, neg_gradient(), constraint_, tol);
      if (constraint_.size > 0) solver_.multiplier_ = found.multiplier;
      goal_ = std::move(found.goal);
      // Steps on faces end exactly, whatever they are asked for.
      return Step{found.fall, is_fresh_, found.is_solved, tol > finest && !solver_.traits_.faces};
    }

    double try_step(double length) override {
      const double smooth = LossModel::try_step(length);
      trial_penalty_ = 2 * solver_.penalty(trial());
      return smooth + trial_penalty_;
    }

    void accept() override {
      LossModel::accept();
      penalty_ = trial_penalty_;
      is_fresh_ = false;
    }

    bool revise() override {
      solver_.renew(point_, std::exchange(may_prune_, false));
      forget_neg_gradient();
      is_fresh_ = true;
      return true;
    }

   private:
    void learn(const Vec& step, const Vec& change) override { solver_.model_.learn(step, change); }

    ProximalNewton& solver_;
    const Traits& constraint_;  // On all the columns.
    Tolerance tolerance_;
    bool may_prune_;
    bool is_fresh_ = false;
    double penalty_;
    double trial_penalty_ = 0;
  };

  // To the minimum on the active set, and again each time that it grows, until `steps` reaches `most`.
  void solve(Iterate& point, Index i, const Tolerance& tolerance, Index& steps, Index most) {
    admit(point, tolerance, true);
    do {
      model_.extend(point);
      NewtonOptions options{tolerance, most - steps};
      options.slowest_progress = kSlowestProgress;
      if (has_last_resort(settings_, point.coef.size())) options.most_unsolved_steps = kMostUnsolvedSteps;
      point =
          ProximalModel(*this, std::move(point), path_.traits(i), tolerance, steps == 0).minimise(options);
      steps += point.steps;
    } while (point.ending == Ending::converged && admit(point, tolerance, false));
  }

  NewtonPath& path_;
  Settings settings_;
  WorkingSetLoss loss_;
  ActiveQuadratic model_;
  // Of the fit in hand, on the set's columns.
  Traits traits_;
  Vec scale_;
  double multiplier_ = 0;
};

}  // namespace

std::unique_ptr<InnerSolver> make_proximal_newton(NewtonPath& path, GatheredSet& set,
                                                  const Settings& settings) {
  return std::make_unique<ProximalNewton>(path, set, settings);
}

}  // namespace bestlin
