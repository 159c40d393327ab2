// Steps that are weighted linear fits, and so suit every set. A convex problem takes them with a line search.
// Elsewhere damping takes its place, as in Levenberg and Marquardt's method.
#include "constraints/projections.hpp"
#include "linalg/anderson.hpp"
#include "objective/local_rows.hpp"
#include "solver/linear.hpp"
#include "solver/newton/newton_steps.hpp"
#include "solver/newton/refiner.hpp"

namespace bestlin {
namespace {

constexpr double kFirstDamping = 0.03;  // Rows where the loss is flat would else let the first step run wild.
constexpr double kMostDamping = 1e5;    // If even so short a step fails, the point is stationary.
// Where there is a last resort.
constexpr Index kMostBoundedSteps = 60;
constexpr Index kMostLinearSteps = 4000;

Model renumbered(Model model, Indices columns) {
  model.columns = std::move(columns);
  sort_by_column(model.columns, model.coef);
  return model;
}

// Remembers a point from between a quarter and a half of the way through an iteration of any length.
class Drift {
 public:
  void pass(const Vec& point) {
    ++seen_;
    if ((seen_ & (seen_ - 1)) == 0) older_ = std::exchange(newer_, point);
  }
  const Vec& origin() const { return older_.size() > 0 ? older_ : newer_; }

 private:
  Index seen_ = 0;
  Vec older_;
  Vec newer_;
};

// Fits on one Objective, under one constraint.
class WeightedSteps {
 public:
  WeightedSteps(const Track& track, Index i, const Objective& objective, const Constraint& constraint,
                const Options& options, const Settings& settings)
      : track_(track),
        objective_(objective),
        candidate_{constraint, track.ridge(i)},
        options_(options),
        settings_(settings),
        tolerance_(Tolerance::of(track, i, settings)) {
    if (is_bound() && settings.effort != Effort::fold && constraint.convex()) tolerance_.relative /= 100;
  }

  Fit measured(Model model, Mat atoms = {}) const {
    Fit fit;
    fit.model = std::move(model);
    fit.atoms = std::move(atoms);
    fit.rss = objective_.rows().rss(probes_at(fit.model)).sum();
    fit.penalty = ridge_penalty(objective_, fit.model, candidate_.ridge) +
                  2 * norm_penalty(objective_, fit.model, candidate_.constraint);
    return fit;
  }

  // Not every set holds zero. A step that is all damping goes to the nearest fit that it does hold.
  Fit first_fit() const {
    Fit constant = measured(track_.constant_model());
    const Traits traits = traits_of(candidate_.constraint);
    const bool holds_zero = traits.size_kind != Size::none
                                ? traits.size_kind != Size::total && !(traits.side && traits.side->total)
                                : traits.method == Method::least_squares || traits.method == Method::subspace;
    if (holds_zero && traits.method != Method::dictionary) return constant;
    Fit nearest = step_from(constant, kMostDamping, false);
    if (value_of(nearest) <= 4 * value_of(constant)) return nearest;
    refit_constants(*settings_.loss, objective_, track_.targets, nearest.model);
    return measured(std::move(nearest.model), std::move(nearest.atoms));
  }

  Fit descend(Fit fit) const {
    const bool is_convex = settings_.loss->is_convex() && candidate_.constraint.get().convex();
    Index steps = 0;
    Drift drift;
    Ending ending = is_convex ? search_lines(fit, steps, drift) : damp(fit, steps, drift);
    if (is_bound() && tolerance_.flat > 0 && has_projection() && ending != Ending::no_minimum &&
        runs_off(fit, drift))
      ending = Ending::no_minimum;
    record(ending, is_convex, fit);
    fit.iterations = steps;
    return fit;
  }

  // The same predictions, from the coefficients of least norm.
  Fit with_least_norm(const Fit& fit) const { return step_from(fit, 1e12, false); }

 private:
  std::vector<Probe> probes_at(const Model& model) const {
    return model.probes(objective_.subset(), track_.targets.begin, settings_.loss);
  }

  Fit step_from(const Fit& fit, double damping, bool is_warm = true) const {
    Settings inner = settings_;
    inner.max_iter = can_give_way() ? kMostLinearSteps : 0;
    // The search of a fold takes no warm start.
    if (inner.effort == Effort::fold) inner.effort = Effort::fast;
    if (settings_.loss->is_convex()) inner.tol = std::max(std::min(inner.tol, tolerance_.relative), 1e-12);
    is_warm &= track_.targets.size() == 1 || candidate_.constraint.get().couples_targets();
    const auto linear =
        objective_.rows().linearized({probes_at(fit.model), damping * track_.baseline.curvature});
    Fit found = std::move(solve_linear(Objective::of(*linear, {0}, options_, &objective_)[0], {candidate_},
                                       inner, is_warm ? &fit : nullptr)[0]);
    Fit trial = measured(std::move(found.model), std::move(found.atoms));
    trial.alpha = found.alpha;
    trial.status = found.status;
    return trial;
  }

  // A row for each feature, and then the offsets, all in units of their effect on u.
  Vec flat(const Model& model) const {
    Mat all = spread_rows(objective_.norms(model.columns).asDiagonal() * model.coef, model.columns,
                          objective_.features() + 1);
    all.bottomRows(1) = std::sqrt(objective_.weight()) * model.offset.transpose();
    return all.reshaped();
  }

  Model model_of(const Vec& values) const {
    const Mat all = values.reshaped(objective_.features() + 1, track_.targets.size());
    Indices columns = nonzero_rows(all.topRows(objective_.features()));
    Mat coef = pick_rows(all, columns).array().colwise() / objective_.norms(columns).array();
    return {std::move(columns), std::move(coef),
            all.bottomRows(1).transpose() / std::sqrt(objective_.weight())};
  }

  Vec projected(Vec values) const {
    auto all = values.reshaped(objective_.features() + 1, track_.targets.size());
    const Indices free = objective_.free_columns();
    const Vec scales = objective_.scales(free);
    Mat point = pick_rows(Mat(all), free).array().colwise() / scales.array();
    project_all(*restrict_to(candidate_.constraint, free), point);
    for (Index i = 0; i < count(free); ++i) all.row(free[i]) = scales[i] * point.row(i);
    // Nothing else holds these rows' means over the classes, so extrapolation would let them wander.
    for (const Index j :
         settings_.loss->ties_targets ? joined(objective_.kept(), {all.rows() - 1}) : Indices())
      all.row(j).array() -= all.row(j).mean();
    return values;
  }

  // How far u moves, as the length of its change in rows of average weight. No one row moves much further.
  double move_of(const Vec& change) const {
    if (tolerance_.flat == 0) return 0;
    std::vector<Probe> probes = probes_at(model_of(change));
    for (Probe& probe : probes) probe.target = Probe::kNoTarget;
    return std::sqrt(objective_.rows().rss(probes).sum() * volume(objective_.row_count()) /
                     objective_.weight());
  }

  // Where a loss ties rows or targets, its weights only bound its curvature.
  bool is_bound() const { return settings_.loss->ties_rows || settings_.loss->ties_targets; }

  bool can_give_way() const {
    return candidate_.constraint.get().convex() &&
           has_last_resort(settings_, objective_.features() * track_.targets.size());
  }

  bool has_projection() const { return traits_of(candidate_.constraint).projects; }

  // The same change, less what the loss cannot see.
  Vec visible(Vec change) const {
    auto all = change.reshaped(objective_.features() + 1, track_.targets.size());
    if (settings_.loss->is_survival) all.bottomRows(1).setZero();
    if (settings_.loss->ties_targets) all.colwise() -= Vec(all.rowwise().mean());
    return change;
  }

  // Bounded steps only crawl along an exponential tail. So this takes a long stride the way that they went,
  // and sees whether the loss stays level.
  bool runs_off(const Fit& fit, const Drift& drift) const {
    constexpr double kStride = 4;
    const Vec here = flat(fit.model);
    if (drift.origin().size() == 0) return false;
    const double moved = move_of(visible(here - drift.origin()));
    if (!(moved > 0.1)) return false;
    const Vec there = projected(here + kStride / moved * (here - drift.origin()));
    const double row_curvature =
        track_.baseline.curvature * objective_.weight() / volume(objective_.row_count());
    return move_of(visible(there - here)) > kStride / 2 &&
           value_of(measured(model_of(there))) < value_of(fit) + 1e-5 * row_curvature;
  }

  // Bounded steps fall short, in a steady way that extrapolation makes up for.
  Ending search_lines(Fit& fit, Index& steps, Drift& drift) const {
    Anderson anderson(is_bound() ? flat(fit.model).size() : 0);
    Convergence convergence(tolerance_);
    bool was_small = !is_bound();
    int failures = 0;
    for (steps = 1;; ++steps) {
      const double before = value_of(fit);
      const double left = std::min(before, track_.baseline.left);
      const Vec from = flat(fit.model);
      drift.pass(from);
      Fit trial = step_from(fit, kLeastDamping);
      const Vec to = flat(trial.model);
      const bool is_solved = trial.status != Status::stopped;
      failures += is_solved ? 0 : 1;
      if ((failures > kMostUnsolvedSteps || steps > kMostBoundedSteps) && can_give_way())
        return Ending::going;
      const std::optional<double> alpha = trial.alpha;
      double change = std::abs(before - value_of(trial));
      if (is_bound()) {
        Fit leap = measured(model_of(projected(anderson.extrapolate(to, to - from))));
        if (value_of(leap) < value_of(trial)) trial = std::move(leap);
        change = std::max(change, before - value_of(trial));
      }
      const bool is_small = change <= tolerance_.least_gain(before, left);
      for (double length = shorter(1); !is_small && !(value_of(trial) < before) && length > kShortestStep;
           length = shorter(length)) {
        anderson.forget();
        trial = measured(model_of(from + length * (to - from)));
      }
      if (!is_small && !(value_of(trial) < before)) {
        const bool is_rounding = change <= 1e3 * tolerance_.least_gain(before, left);
        return is_rounding && (is_solved || meets_tolerance(fit)) ? Ending::converged : Ending::going;
      }
      const Ending ending = convergence.after(
          before, left, change, change <= tolerance_.flat ? move_of(flat(trial.model) - from) : 0.0);
      fit = std::move(trial);
      fit.alpha = alpha;
      // One short step may only be one that extrapolation failed to lengthen.
      if (!std::exchange(was_small, is_small || !is_bound()) && ending == Ending::converged &&
          steps < settings_.limit(kNewtonSteps))
        continue;
      // The linear fit may have missed the tighter tolerance that it was given, and yet have met the user's.
      if (ending == Ending::converged && !is_solved && !meets_tolerance(fit)) return Ending::going;
      if (ending != Ending::going || steps >= settings_.limit(kNewtonSteps)) return ending;
    }
  }

  bool meets_tolerance(const Fit& fit) const {
    WeightedSteps lenient = *this;
    lenient.tolerance_.relative = settings_.tol;
    return lenient.step_from(fit, kLeastDamping).status != Status::stopped;
  }

  Ending damp(Fit& fit, Index& steps, Drift& drift) const {
    const double least = settings_.loss->is_convex() ? kLeastDamping : 1e-9;
    Convergence convergence(tolerance_);
    Ending ending = Ending::going;
    for (double damping = kFirstDamping; ending == Ending::going && steps < settings_.limit(kNewtonSteps);
         ++steps) {
      if (is_bound()) drift.pass(flat(fit.model));
      Fit trial = step_from(fit, damping);
      // Heavy damping shortens the step, and with it the change that a step can show.
      const double change = std::abs(value_of(fit) - value_of(trial)) * (1 + damping);
      const double move = change <= tolerance_.flat ? move_of(flat(trial.model) - flat(fit.model)) : 0.0;
      ending = convergence.after(value_of(fit), std::min(value_of(fit), track_.baseline.left), change, move);
      if (value_of(trial) < value_of(fit)) {
        fit = std::move(trial);
        damping = std::max(damping / 5, least);
      } else {
        damping = std::max(damping * 8, kFirstDamping / 100);
        if (damping > kMostDamping) ending = Ending::converged;
      }
    }
    return ending;
  }

  const Track& track_;
  const Objective& objective_;
  Candidate candidate_;
  const Options& options_;
  Settings settings_;
  Tolerance tolerance_;
};

class DampedRefiner final : public Refiner {
 public:
  DampedRefiner(Track& track, GatheredSet* set, Options options, const Settings& settings)
      : track_(track), options_(std::move(options)), settings_(settings), objective_(track.objective) {
    if (set == nullptr) return;
    layout_ = set->layout();
    for (Index i = 0; i < count(layout_); ++i) places_[layout_[i]] = i;
    const Gathered& copy = set->rows();
    const Outcomes& outcomes = copy.outcomes;
    Data data{MatrixView::dense(copy.x.data(), copy.x.rows(), copy.x.cols(), Order::column_major),
              {outcomes.y.data(), outcomes.y.size()},
              {outcomes.weights.data(), outcomes.weights.size()},
              outcomes.y.cols()};
    data.offset = {outcomes.offset.data(), outcomes.offset.size()};
    rows_.emplace(data, 1);
    rows_->set_shifts({Vec::Zero(copy.x.cols()), objective_->rows().shifts().y});
    options_.keep = sequence(0, count(objective_->kept()));
    own_ = Objective::of(*rows_, {0}, options_);
    objective_ = own_.data();
  }

  void refine(Index i, Index smaller) override {
    Fit& fit = track_.fits[i];
    const auto restricted = rows_ ? restrict_to(track_.constraint(i), layout_) : nullptr;
    const WeightedSteps steps(track_, i, *objective_, restricted ? *restricted : track_.constraint(i),
                              options_, settings_);
    if (!fit.has_minimum && track_.family->method() == Method::least_squares) {
      fit.model = steps.with_least_norm(fit).model;
      return;
    }
    std::optional<Fit> rival;
    if (smaller >= 0) rival = local(track_.fits[smaller], steps);
    Fit best = is_started(fit) ? local(fit, steps) : rival ? *rival : steps.first_fit();
    // Stationary points differ with their starts, so outside a fold the rival has only the second turn.
    if (rival && settings_.effort == Effort::fold && value_of(*rival) < value_of(best)) best = *rival;
    best = steps.descend(std::move(best));
    if (rival && value_of(*rival) < value_of(best)) best = steps.descend(std::move(*rival));
    if (rows_) {
      best.model.offset -= lift(best.model);
      best.model = renumbered(best.model, pick(layout_, best.model.columns));
    }
    fit = std::move(best);
  }

 private:
  // The fit as the rows in use number its columns, and with its loss there.
  Fit local(const Fit& fit, const WeightedSteps& steps) const {
    if (!rows_) return steps.measured(fit.model, fit.atoms);
    Indices places;
    for (const Index column : fit.model.columns) places.push_back(places_.at(column));
    Model model = renumbered(fit.model, std::move(places));
    model.offset += lift(model);
    return steps.measured(std::move(model), fit.atoms);
  }

  // What an offset gains where the copy has taken shifts of its own.
  Vec lift(const Model& model) const {
    return model.coef.transpose() * pick_rows(objective_->rows().shifts().x, model.columns);
  }

  Track& track_;
  Options options_;
  Settings settings_;
  const Objective* objective_;  // Of the rows in use: X's, or the copy's.
  Indices layout_;
  std::unordered_map<Index, Index> places_;
  std::optional<LocalRows> rows_;
  std::vector<Objective> own_;
};

}  // namespace

std::unique_ptr<Refiner> make_damped_refiner(Track& track, GatheredSet* set, const Options& options,
                                             const Settings& settings) {
  return std::make_unique<DampedRefiner>(track, set, options, settings);
}

}  // namespace bestlin
