// Decides on the rows whether a convex fit is the minimum, where the Gram matrix was too coarse to tell.
//
// At the minimum the set blocks all of the descent. What it does not block is worth half its square in the
// inverse of the curvature, and that, unlike the duality gap, is not magnified by a roomy set.
#include "linalg/ranking.hpp"
#include "solver/convex/methods.hpp"
#include "solver/convex/searches.hpp"

namespace bestlin {
namespace {

constexpr int kPolishes = 3;
constexpr Index kPolishSteps = 2000;
constexpr Index kRivalsAtOnce = 64;

class Certificate {
 public:
  Certificate(const Objective& objective, Range targets, Task& task, const WorkingSet* whole)
      : objective_(objective),
        targets_(targets),
        task_(task),
        whole_(whole),
        own_(objective, targets),
        all_(whole != nullptr ? Smooth(*whole, targets, task.ridge) : Smooth(objective, targets, task.ridge)),
        region_(*task.constraint, all_) {}

  // Measures the task's solution, and returns a bound on its loss less the minimum.
  double excess(double enough_share) {
    Solution& solution = task_.solution;
    beta_ = all_.start_of(solution);
    residual_ = objective_.residual(solution.columns, solution.beta, targets_.begin);
    all_.anchor(beta_, residual_);
    const Mat descent = all_.descent(beta_);
    solution.penalty = region_.penalty(beta_);
    solution.value = all_.value(beta_, descent) + 2 * solution.penalty;
    double bound = std::min(solution.value / 2,
                            region_.gap(beta_, descent).value_or(kInfinity) + region_.hidden(beta_, descent));
    const std::vector<Blocked> estimates = region_.blocked(beta_, descent);
    for (const Blocked& blocked : estimates) bound = std::min(bound, first_order(descent, blocked, 0));
    if (bound <= enough_share * solution.value / 2) return bound;
    gather_rivals(descent - estimates.back().direction);
    for (const Blocked& blocked : estimates) bound = std::min(bound, second_order(descent, blocked));
    return bound;
  }

  // The error that rounding β alone puts in the loss.
  double floor() const { return 8 * kEpsilon * beta_.norm() * std::sqrt(task_.solution.value); }

  void polish(const Settings& settings) {
    Smooth loss = set().size() > 0 ? Smooth(set(), targets_, task_.ridge) : all_;
    const Mat start = loss.start_of(task_.solution);
    loss.anchor(start, residual_);
    Budget budget(settings);
    budget.limit = std::min(budget.limit - task_.solution.iterations, kPolishSteps + 20 * loss.size());
    minimise(loss, *task_.constraint, start, budget, task_.solution);
  }

 private:
  const WorkingSet& set() const { return whole_ != nullptr ? *whole_ : own_; }

  void gather_rivals(const Mat& unblocked) {
    if (task_.traits->method != Method::sparse_convex) return;
    const Indices rivals =
        pick(all_.columns, highest(unblocked.rowwise().norm(), kRivalsAtOnce, all_.noise(beta_) / 1000));
    const Indices columns = joined(task_.solution.columns, rivals);
    const Indices* labels = task_.traits->groups;
    own_.add(labels != nullptr ? Groups(*labels).of(pick(*labels, columns)) : columns);
    extend_all({&own_});
  }

  // With nothing known of the curvature, the minimum is taken to lie within some multiple of the present
  // sizes. Only columns that are dependent to ten digits can put it further.
  double first_order(const Mat& descent, const Blocked& blocked, double more_noise) const {
    const double length = std::sqrt(task_.solution.value);
    const double unblocked = (descent - blocked.direction).lpNorm<Eigen::Infinity>() - more_noise -
                             4 * all_.rounding.gram * length;
    return blocked.slack + std::max(unblocked, 0.0) * (beta_.lpNorm<1>() + 1000 * length);
  }

  // A Newton step on the free columns takes out what is unblocked there, and shows what is left elsewhere.
  double second_order(const Mat& descent, const Blocked& blocked) const {
    Indices free = filtered(blocked.free, [&](Index i) { return set().contains(all_.columns[i]); });
    if (free.empty()) return kInfinity;
    // Not all can be independent. Those that nothing blocks matter most, and then those on a large scale.
    const auto urgency = [&](Index i) {
      return std::pair(blocked.direction.row(i).isZero(0), all_.scale[i]);
    };
    std::stable_sort(free.begin(), free.end(), [&](Index a, Index b) { return urgency(a) > urgency(b); });
    const Indices positions = set().positions_of(pick(all_.columns, free));
    const Cholesky factor(pick_block(set().quadratic().gram, positions, positions),
                          pick_rows(all_.extra, free), 256 * all_.rounding.gram);
    const Mat unblocked = descent - blocked.direction;
    Mat step = Mat::Zero(descent.rows(), descent.cols());
    Mat corrected = descent;
    for (int twice = 0; twice < 2; ++twice) {
      step +=
          spread_rows(factor.solve_spread(pick_rows(corrected - blocked.direction, free)), free, step.rows());
      corrected = descent - all_.curvature_times(step);
      if ((corrected - blocked.direction).isZero(all_.rounding.gram * std::sqrt(task_.solution.value))) break;
    }
    const double noise = all_.rounding.gram * step.norm();
    double rest = first_order(corrected, blocked, noise);
    for (const Blocked& anew : region_.blocked(beta_, corrected))
      rest = std::min(rest, first_order(corrected, anew, noise));
    return std::abs(step.cwiseProduct(unblocked).sum()) / 2 + rest;
  }

  const Objective& objective_;
  Range targets_;
  Task& task_;
  const WorkingSet* whole_;
  WorkingSet own_;
  Smooth all_;
  Region region_;
  Mat beta_;
  Residual residual_;
};

}  // namespace

void certify_on_rows(const Objective& objective, Range targets, Task& task, const WorkingSet* whole,
                     const Settings& settings) {
  Solution& solution = task.solution;
  const bool has_gap = solution.gap.has_value() || task.traits->faces;
  const bool had_converged = solution.status != Status::stopped;
  Certificate certificate(objective, targets, task, whole);
  for (int polishes = 0;; ++polishes) {
    const double excess = certificate.excess(settings.tol);
    const bool is_last = polishes == kPolishes || solution.iterations >= Budget(settings).limit ||
                         (!had_converged && polishes > 0);
    const bool is_minimum =
        excess <= settings.tol * solution.value / 2 + (is_last ? certificate.floor() : 0.0) ||
        objective.rounding(targets).is_perfect(solution.value / (is_last ? 100 : 1));
    solution.status = is_minimum ? Status::optimal : Status::stopped;
    // Only a fit that has been accepted is near enough to the minimum for the estimates to be bounds.
    solution.gap = has_gap ? std::optional(is_minimum ? excess : solution.value / 2) : std::nullopt;
    if (is_minimum || is_last) return;
    certificate.polish(settings);
  }
}

}  // namespace bestlin
