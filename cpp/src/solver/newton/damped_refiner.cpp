// Levenberg and Marquardt's method. Damping takes the place of a line search, which a set that is not convex
// would not allow.
#include "objective/local_rows.hpp"
#include "solver/linear.hpp"
#include "solver/newton/refiner.hpp"

namespace bestlin {
namespace {

constexpr double kFirstDamping = 0.03;  // Rows where the loss is flat would else let the first step run wild.
constexpr double kLeastDamping = 1e-9;  // It keeps every row's weight positive.
constexpr double kMostDamping = 1e5;    // If even so short a step fails, the point is stationary.
constexpr Index kDampedSteps = 500;

Model renumbered(Model model, Indices columns) {
  Indices order = sequence(0, count(columns));
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return columns[a] < columns[b]; });
  return {pick(columns, order), pick_rows(model.coef, order), std::move(model.offset)};
}

class DampedRefiner final : public Refiner {
 public:
  DampedRefiner(Track& track, GatheredSet* set, Options options, const Settings& settings)
      : track_(track), options_(std::move(options)), settings_(settings), objective_(track.objective) {
    // The search of a fold takes no warm start.
    if (settings.effort == Effort::fold) inner_.effort = Effort::fast;
    inner_.max_iter = 0;
    if (set == nullptr) return;
    layout_ = set->layout();
    for (Index i = 0; i < count(layout_); ++i) places_[layout_[i]] = i;
    const Gathered& copy = set->rows();
    Data data{MatrixView::dense(copy.x.data(), copy.x.rows(), copy.x.cols(), Order::column_major),
              {copy.y.data(), copy.y.size()}};
    data.targets = copy.y.cols();
    data.weights = {copy.weights.data(), copy.weights.size()};
    rows_.emplace(data, 1);
    rows_->set_shifts({Vec::Zero(copy.x.cols()), objective_->rows().shifts().y});
    options_.keep = sequence(0, count(objective_->kept()));
    own_ = Objective::of(*rows_, {0}, options_);
    objective_ = own_.data();
  }

  void refine(Index i, Index smaller) override {
    Fit& fit = track_.fits[i];
    const Candidate& given = track_.candidate(i);
    const auto restricted = rows_ ? restrict_to(given.constraint, layout_) : nullptr;
    const Candidate candidate{restricted ? *restricted : given.constraint.get(), given.ridge};
    Fit best = local(fit, candidate);
    std::optional<Fit> rival;
    if (smaller >= 0) rival = local(track_.fits[smaller], candidate);
    // Stationary points differ with their starts, so outside a fold the rival has only the second turn.
    if (rival && settings_.effort == Effort::fold && value_of(*rival) < value_of(best)) best = *rival;
    best = descend_from(std::move(best), candidate);
    if (rival && value_of(*rival) < value_of(best)) best = descend_from(std::move(*rival), candidate);
    if (rows_) {
      best.model.offset -= lift(best.model);
      best.model = renumbered(best.model, pick(layout_, best.model.columns));
    }
    fit = std::move(best);
  }

 private:
  // The fit as the rows in use number its columns, and with its loss there.
  Fit local(const Fit& fit, const Candidate& candidate) const {
    Fit start;
    start.model = fit.model;
    start.atoms = fit.atoms;
    if (rows_) {
      Indices places;
      for (const Index column : fit.model.columns) places.push_back(places_.at(column));
      start.model = renumbered(fit.model, std::move(places));
      start.model.offset += lift(start.model);
    }
    measure(start, candidate);
    return start;
  }

  // What an offset gains where the copy has taken shifts of its own.
  Vec lift(const Model& model) const {
    return model.coef.transpose() * pick_rows(objective_->rows().shifts().x, model.columns);
  }

  std::vector<Probe> probes_at(const Fit& fit) const {
    return fit.model.probes(objective_->subset(), track_.targets.begin, settings_.loss);
  }

  void measure(Fit& fit, const Candidate& candidate) const {
    fit.rss = objective_->rows().rss(probes_at(fit)).sum();
    fit.penalty = ridge_penalty(*objective_, fit.model, candidate.ridge);
  }

  Fit step_from(const Fit& fit, const Candidate& candidate, double damping) const {
    const auto linear = objective_->rows().linearized({probes_at(fit), damping});
    Fit found = std::move(
        solve_linear(Objective::of(*linear, {0}, options_, objective_)[0], {candidate}, inner_, &fit)[0]);
    Fit trial;
    trial.model = std::move(found.model);
    trial.atoms = std::move(found.atoms);
    measure(trial, candidate);
    return trial;
  }

  Fit descend_from(Fit fit, const Candidate& candidate) const {
    const double tol = newton_tolerance(candidate.constraint, settings_);
    const double null = objective_->null_rss().segment(track_.targets.begin, track_.targets.size()).sum();
    const double negligible = tol * std::max(null, value_of(fit));
    double damping = kFirstDamping;
    bool converged = false;
    Index steps = 0;
    for (; !converged && steps < settings_.limit(kDampedSteps); ++steps) {
      Fit trial = step_from(fit, candidate, damping);
      // Heavy damping shortens the step, and with it the change that a step can show.
      converged = std::abs(value_of(fit) - value_of(trial)) * (1 + damping) <=
                  tol * std::max(value_of(fit), negligible);
      if (value_of(trial) < value_of(fit)) {
        fit = std::move(trial);
        damping = std::max(damping / 5, kLeastDamping);
      } else {
        damping = std::max(damping * 8, kFirstDamping / 100);
        converged |= damping > kMostDamping;
      }
    }
    fit.status = converged ? Status::stationary : Status::stopped;
    fit.iterations = steps;
    return fit;
  }

  Track& track_;
  Options options_;
  Settings settings_;
  Settings inner_ = settings_;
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
