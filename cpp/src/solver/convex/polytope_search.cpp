// The working-set method for a Polytope. Each round solves the program from the last answer, with the
// gradient that the rows gave there, so the rounds both bring in columns and take out the Gram matrix's
// errors.
#include <utility>

#include "constraints/polytope.hpp"
#include "solver/convex/convex_search.hpp"
#include "solver/convex/searches.hpp"

namespace bestlin {
namespace {

constexpr double kPolytopeProximal = 1e-11;  // Above the errors of a Gram matrix of thousands of columns.
// With more columns than rows, the method wanders among the flat directions unless they are this firm.
constexpr double kFirmProximal = 1e-2;
constexpr double kLeastProgress = 10;  // The fall in the KKT residual, in a round, that keeps them so.
constexpr Index kFirstResting = 64;
constexpr Index kSmallProgram = 256;
constexpr Index kRefinements = 12;

// The tasks differ in ridge, and take turns.
class PolytopeSearch final : public ConvexSearch<GramSearcher> {
 public:
  PolytopeSearch(const Objective& objective, Range targets, std::vector<Task*> tasks,
                 const Settings& settings)
      : ConvexSearch(count(tasks), targets.size(), 1, objective, targets, std::move(tasks), settings),
        constraints_(*tasks_[0]->traits->linear),
        bounds_(*tasks_[0]->traits->bounds),
        scale_(objective.scales()) {
    const Indices free = objective.free_columns();
    const Vec feasible = polytope_point(constraints_, objective.features(), free).value();
    set_.add(filtered(free, [&](Index j) { return !rests_at_zero(bounds_, j) || feasible[j] != 0; }));
    set_.add(tasks_[0]->solution.columns);
    set_.add_best(bounds_.slopes(correlation()), kFirstResting, -kInfinity);
    check_program_size(set_.size());
    beta_ = feasible.cwiseProduct(scale_);
  }

 private:
  Outcome solve_on_set(Index i) override {
    Solution& solution = tasks_[i]->solution;
    const Smooth loss(set_, set_.targets(), tasks_[i]->ridge);
    const Vec origin = pick_rows(beta_, set_.columns());
    if (!program_)
      program_.emplace(*loss.gram, loss.extra, is_firm() ? kFirmProximal : kPolytopeProximal,
                       polytope_rows(constraints_, set_.columns(), loss.scale));
    const Mat neg_gradient =
        neg_gradient_.size() > 0 ? pick_rows(neg_gradient_, set_.columns()) : loss.neg_gradient(origin);
    is_stuck_ = program_->minimise(origin, neg_gradient) != QuadraticProgram::Outcome::solved;
    loss.store(is_stuck_ ? origin : program_->x(), solution);
    beta_ = spread_rows(solution.beta, solution.columns, scale_.size());
    ++solution.iterations;
    return Outcome::crowded;
  }

  void add_probes(Index i, std::vector<Probe>& probes) override {
    add_gradient_probes(tasks_[i]->solution, probes);
  }

  bool check(Index i, Mat& neg_gradient, const Answer& answer) override {
    Solution& solution = tasks_[i]->solution;
    const Vec shrunk =
        tasks_[i]->ridge * objective().shrinkages(sequence(0, beta_.size())).cwiseProduct(beta_);
    neg_gradient_ = neg_gradient.col(0) - shrunk;
    solution.value = std::pow(answer.length(), 2) + shrunk.dot(beta_);
    const Vec& multipliers = program_->multipliers();
    const Vec slopes = bounds_.slopes(
        neg_gradient_ - polytope_normal(constraints_, multipliers, beta_.size()).cwiseQuotient(scale_));
    // With nothing known of the curvature, the minimum is taken to lie within some multiple of the present
    // sizes.
    const Rounding& rounding = set_.quadratic().rounding;
    const double reach = beta_.lpNorm<1>() + 1000 * std::sqrt(solution.value);
    const double noise = kEpsilon * (rounding.length + beta_.lpNorm<1>()) + rounding.target / 4;
    const double enough = settings_.tol * solution.value / (4 * reach + 1e-300) + noise;
    const bool is_perfect = rounding.is_perfect(solution.value);
    const double residual = is_stuck_ ? kInfinity : kkt_residual(reach);
    const bool is_met = is_perfect || residual <= enough;
    const bool softens = is_firm() && !(kLeastProgress * residual < std::exchange(last_residual_, residual));
    const Index quota = std::max(kFirstResting, count(solution.columns) / 2);
    const bool grows = !is_perfect && !is_stuck_ && set_.add_best(slopes, quota, enough) > 0;
    solution.status = is_met && !grows ? Status::optimal : Status::stopped;
    if (grows || softens) {
      check_program_size(set_.size());
      was_softened_ |= !grows;
      is_stuck_ = false;
      start_afresh();
    }
    const bool gives_up =
        is_stuck_ || ++refinements_ > kRefinements || solution.iterations >= settings_.limit(1000);
    // Without curvature the verifier needs a residual near rounding. These rounds cost far less than its
    // rescue.
    const bool polishes = is_firm() && !is_perfect && residual > noise;
    if ((solution.status == Status::stopped || polishes) && !gives_up) return true;
    neg_gradient_.resize(0);
    start_afresh();
    return false;
  }

  bool is_firm() const {
    return !was_softened_ && set_.size() > std::max(objective().row_count(), kSmallProgram);
  }

  void start_afresh() {
    program_.reset();
    refinements_ = 0;
    last_residual_ = kInfinity;
  }

  // On the set: the largest part of the negative gradient that the rows do not block, and the slack in those
  // that do.
  double kkt_residual(double reach) const {
    const LinearRows& rows = program_->rows();
    const Vec& multipliers = program_->multipliers();
    double slack = 0;
    for (const Index i : nonzero_rows(multipliers)) {
      const double limit = multipliers[i] > 0 ? rows[i].high : rows[i].low;
      const double room = std::abs(limit - rows[i].times(program_->x()));
      slack +=
          std::abs(multipliers[i]) * std::max(room - 8 * kEpsilon * rows[i].magnitude(program_->x()), 0.0);
    }
    const Vec unblocked = pick_rows(neg_gradient_, set_.columns()) - rows.combined(multipliers, set_.size());
    return (set_.size() > 0 ? unblocked.lpNorm<Eigen::Infinity>() : 0.0) + slack / (reach + 1e-300);
  }

  const LinearConstraints& constraints_;
  Faces bounds_;
  Vec scale_;
  Vec beta_;          // Always feasible.
  Vec neg_gradient_;  // There, from the rows. It is empty before they have been asked.
  std::optional<QuadraticProgram> program_;
  Index refinements_ = 0;
  double last_residual_ = kInfinity;
  bool is_stuck_ = false;
  bool was_softened_ = false;
};

}  // namespace

std::unique_ptr<Searcher> make_polytope_search(const Objective& objective, Range targets,
                                               std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<PolytopeSearch>(objective, targets, std::move(tasks), settings);
}

}  // namespace bestlin
