// Iteratively reweighted least squares (Nelder and Wedderburn 1972): each Newton step is a weighted linear
// fit under the constraint, and so suits every set. A convex problem takes the steps with a line search.
// Elsewhere damping takes its place (Levenberg 1944; Marquardt 1963).
#include <utility>

#include "constraints/projections.hpp"
#include "linalg/anderson.hpp"
#include "objective/local_rows.hpp"
#include "objective/predictors.hpp"
#include "solver/linear.hpp"
#include "solver/newton/inner_solver.hpp"
#include "solver/newton/newton_steps.hpp"

namespace bestlin {
namespace {

constexpr double kFirstDamping = 0.03;  // Rows where the loss is flat would else let the first step run wild.
constexpr double kMostDamping = 1e5;    // If even so short a step fails, the point is stationary.
// The steps of the loop, and of each linear fit, after which rescue() is the quicker, where it can be had.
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
  WeightedSteps(const NewtonPath& path, Index i, const Objective& objective, const Traits& constraint,
                const Options& options, const Settings& settings)
      : path_(path),
        objective_(objective),
        candidates_(constraint, path.ridge(i)),
        traits_(candidates_.traits(0)),
        on_free_(constraint.on(objective.free_columns())),
        options_(options),
        settings_(settings),
        tolerance_(tolerance_for(path, i, settings)) {
    if (is_bound() && settings.effort != Effort::fold && constraint.set->convex()) tolerance_.relative /= 100;
  }

  Fit measured(Model model, Mat atoms = {}) const {
    Fit fit;
    fit.model = std::move(model);
    fit.atoms = std::move(atoms);
    fit.rss = objective_.rows().rss(probes_at(fit.model)).sum();
    fit.penalty = ridge_penalty(objective_, fit.model, candidates_[0].ridge) +
                  2 * norm_penalty(objective_, fit.model, on_free_);
    return fit;
  }

  // Not every set holds zero. A step that is all damping goes to the nearest fit that it does hold.
  Fit first_fit() const {
    Fit constant = measured(path_.constant_model());
    const bool holds_zero =
        traits_.size_kind != Size::none
            ? traits_.size_kind != Size::total && !(traits_.side && traits_.side->total)
            : traits_.method == Method::least_squares || traits_.method == Method::subspace;
    if (holds_zero && traits_.method != Method::dictionary) return constant;
    Fit nearest = step_from(constant, kMostDamping, false);
    if (value_of(nearest) <= 4 * value_of(constant)) return nearest;
    refit_constants(*settings_.loss, objective_, path_.targets, nearest.model);
    return measured(std::move(nearest.model), std::move(nearest.atoms));
  }

  Fit descend(Fit fit) const {
    const Index most = settings_.limit(kNewtonSteps);
    if (!settings_.loss->has_scale || !traits_.set->convex()) return descend(std::move(fit), most);
    fit = descend(std::move(fit), std::min(most, kStepsAmongCorners));
    if (fit.status != Status::stopped) return fit;
    Index steps = fit.iterations;
    const auto go_on = [&](const WeightedSteps& with) {
      fit = with.descend(with.measured(fit.model), most - steps);
      fit.iterations = steps += fit.iterations;
    };
    if (steps == most) return fit;
    sharpen(path_, *settings_.loss, [&](double scale, const Tolerance& rough) {
      WeightedSteps rounded = *this;
      rounded.scale_ = scale;
      rounded.tolerance_ = rough;
      go_on(rounded);
      return total_scale(objective_.rows(), probes_at(fit.model)) / size_product(path_.targets.size());
    });
    go_on(*this);
    return fit;
  }

  Fit descend(Fit fit, Index most_steps) const {
    const bool is_convex = settings_.loss->is_convex() && traits_.set->convex();
    NewtonOptions options{tolerance_, most_steps, is_convex};
    // One short step may only be one that extrapolation failed to lengthen.
    if (is_convex && is_bound()) options.small_steps = 2;
    if (can_give_way()) {
      options.most_steps = std::min(options.most_steps, kMostBoundedSteps);
      options.most_unsolved_steps = kMostUnsolvedSteps;
    }
    Drift drift;
    LineSearchModel searched(*this, fit, drift);
    LevenbergMarquardtModel damped(*this, fit, drift);
    auto [ending, steps] =
        minimise_by_newton(is_convex ? static_cast<NewtonModel&>(searched) : damped, options);
    if (is_bound() && tolerance_.flat > 0 && traits_.projects && ending != Ending::no_minimum &&
        runs_off(fit, drift))
      ending = Ending::no_minimum;
    record(ending, is_convex, fit);
    fit.iterations = is_convex ? steps : damped.linear_fits();
    return fit;
  }

  // The same predictions, from the coefficients of least norm.
  Fit with_least_norm(const Fit& fit) const { return step_from(fit, 1e12, false); }

 private:
  std::vector<Probe> probes_at(const Model& model) const {
    std::vector<Probe> probes = model.probes(objective_.row_set(), path_.targets.begin, settings_.loss);
    for (Probe& probe : probes) probe.parameter = scale_;
    return probes;
  }

  Fit step_from(const Fit& fit, double damping, bool is_warm = true) const {
    Settings inner = settings_;
    // Where the set is not convex a step need only improve the fit.
    inner.max_iter = can_give_way() || !traits_.set->convex() ? kMostLinearSteps : 0;
    // The search of a fold takes no warm start.
    if (inner.effort == Effort::fold) inner.effort = Effort::fast;
    if (settings_.loss->is_convex()) inner.tol = std::max(std::min(inner.tol, tolerance_.relative), 1e-12);
    is_warm &= path_.targets.size() == 1 || traits_.set->couples_targets();
    const auto linear =
        objective_.rows().linearized({probes_at(fit.model), damping * path_.baseline.curvature});
    Fit found = std::move(solve_linear(Objective::of(*linear, {0}, options_, &objective_)[0], candidates_,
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
    const Mat all = values.reshaped(objective_.features() + 1, path_.targets.size());
    Indices columns = nonzero_rows(all.topRows(objective_.features()));
    Mat coef = pick_rows(all, columns).array().colwise() / objective_.norms(columns).array();
    return {std::move(columns), std::move(coef),
            all.bottomRows(1).transpose() / std::sqrt(objective_.weight())};
  }

  Vec projected(Vec values) const {
    auto all = values.reshaped(objective_.features() + 1, path_.targets.size());
    const Indices free = objective_.free_columns();
    const Vec scales = objective_.scales(free);
    Mat point = pick_rows(Mat(all), free).array().colwise() / scales.array();
    project_all(*on_free_.set, point);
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
    return std::sqrt(objective_.rows().rss(probes).sum() * size_product(objective_.row_count()) /
                     objective_.weight());
  }

  // Where a loss ties rows or targets, its weights only bound its curvature.
  bool is_bound() const {
    return (settings_.loss->has_ties() && scale_ == 0) || settings_.loss->ties_targets;
  }

  bool can_give_way() const {
    return traits_.set->convex() && has_last_resort(settings_, objective_.features() * path_.targets.size());
  }

  // The same change, less what the loss cannot see.
  Vec visible(Vec change) const {
    auto all = change.reshaped(objective_.features() + 1, path_.targets.size());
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
        path_.baseline.curvature * objective_.weight() / size_product(objective_.row_count());
    return move_of(visible(there - here)) > kStride / 2 &&
           value_of(measured(model_of(there))) < value_of(fit) + 1e-5 * row_curvature;
  }

  // What the two kinds of step share. They improve `fit` in place, and measure a step's gain on the rows.
  class ReweightedModel : public NewtonModel {
   public:
    ReweightedModel(const WeightedSteps& steps, Fit& fit, Drift& drift)
        : steps_(steps), fit_(fit), drift_(drift) {}

    double value() const final { return value_of(fit_); }
    double left() const final { return std::min(value(), steps_.path_.baseline.left); }
    double largest_move() const final {
      return steps_.move_of(steps_.flat(trial_.model) - steps_.flat(fit_.model));
    }

   protected:
    const WeightedSteps& steps_;
    Fit& fit_;
    Drift& drift_;
    Fit trial_;
  };

  // Bounded steps fall short, in a steady way that Anderson's (1965) extrapolation makes up for.
  class LineSearchModel final : public ReweightedModel {
   public:
    using ReweightedModel::ReweightedModel;

    std::optional<Step> propose(double /*last_gain*/) override {
      from_ = steps_.flat(fit_.model);
      drift_.pass(from_);
      trial_ = steps_.step_from(fit_, kLeastDamping);
      to_ = steps_.flat(trial_.model);
      alpha_ = trial_.alpha;
      Step step{std::abs(value() - value_of(trial_)), true, trial_.status != Status::stopped};
      if (!steps_.is_bound()) return step;
      if (!anderson_) anderson_.emplace(from_.size());
      Fit leap = steps_.measured(steps_.model_of(steps_.projected(anderson_->extrapolate(to_, to_ - from_))));
      if (value_of(leap) < value_of(trial_)) trial_ = std::move(leap);
      step.gain = std::max(step.gain, value() - value_of(trial_));
      return step;
    }

    double try_step(double length) override {
      if (length == 1) return value_of(trial_);
      if (anderson_) anderson_->forget();
      trial_ = steps_.measured(steps_.model_of(from_ + length * (to_ - from_)));
      return value_of(trial_);
    }

    void accept() override {
      fit_ = std::move(trial_);
      fit_.alpha = alpha_;
    }

   private:
    std::optional<Anderson> anderson_;
    Vec from_;
    Vec to_;
    std::optional<double> alpha_;
  };

  // A part of a step may leave a set that is not convex, so one that fails is taken again with more damping.
  class LevenbergMarquardtModel final : public ReweightedModel {
   public:
    using ReweightedModel::ReweightedModel;

    Index linear_fits() const { return linear_fits_; }

    std::optional<Step> propose(double /*last_gain*/) override {
      // A step that fails costs as much as any other, and so counts towards the limit.
      if (linear_fits_ == steps_.settings_.limit(kNewtonSteps)) return std::nullopt;
      ++linear_fits_;
      if (steps_.is_bound()) drift_.pass(steps_.flat(fit_.model));
      trial_ = steps_.step_from(fit_, damping_);
      // Heavy damping shortens the step, and with it the change that a step can show.
      return Step{std::abs(value() - value_of(trial_)) * (1 + damping_), false};
    }

    double try_step(double /*length*/) override { return value_of(trial_); }

    void accept() override {
      if (value_of(trial_) < value()) fit_ = std::move(trial_);
      damping_ = std::max(damping_ / 5, steps_.settings_.loss->is_convex() ? kLeastDamping : 1e-9);
    }

    bool revise() override {
      damping_ = std::max(damping_ * 8, kFirstDamping / 100);
      return damping_ <= kMostDamping;
    }

   private:
    double damping_ = kFirstDamping;
    Index linear_fits_ = 0;
  };

  const NewtonPath& path_;
  const Objective& objective_;
  Candidates candidates_;  // The one.
  const Traits& traits_;
  Traits on_free_;  // The set on the columns that are not kept.
  const Options& options_;
  Settings settings_;
  Tolerance tolerance_;
  double scale_ = 0;  // If the loss's is fixed.
};

class IrlsSolver final : public InnerSolver {
 public:
  IrlsSolver(NewtonPath& path, GatheredSet* set, Options options, const Settings& settings)
      : path_(path), options_(std::move(options)), settings_(settings), objective_(path.objective) {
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
    Fit& fit = path_.fits[i];
    const WeightedSteps steps(path_, i, *objective_, rows_ ? path_.traits(i).on(layout_) : path_.traits(i),
                              options_, settings_);
    if (!fit.has_minimum && path_.family->method() == Method::least_squares) {
      fit.model = steps.with_least_norm(fit).model;
      return;
    }
    std::optional<Fit> other;
    if (smaller >= 0) other = local(path_.fits[smaller], steps);
    Fit best = is_started(fit) ? local(fit, steps) : other ? *other : steps.first_fit();
    // Stationary points differ with their starts, so outside a fold the smaller fit has only the second turn.
    if (other && settings_.effort == Effort::fold && value_of(*other) < value_of(best)) best = *other;
    best = steps.descend(std::move(best));
    if (other && value_of(*other) < value_of(best)) best = steps.descend(std::move(*other));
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

  NewtonPath& path_;
  Options options_;
  Settings settings_;
  const Objective* objective_;  // Of the rows in use: X's, or the copy's.
  Indices layout_;
  std::unordered_map<Index, Index> places_;
  std::optional<LocalRows> rows_;
  std::vector<Objective> own_;
};

}  // namespace

std::unique_ptr<InnerSolver> make_irls(NewtonPath& path, GatheredSet* set, const Options& options,
                                       const Settings& settings) {
  return std::make_unique<IrlsSolver>(path, set, options, settings);
}

}  // namespace bestlin
