#pragma once

#include <optional>

#include "solver/conditioned/qp_problem.hpp"
#include "solver/subset/move_gains.hpp"

namespace bestlin {

// A quadratic loss under side conditions. Each move ends in a quadratic program, and bounds on the gains
// (by Lagrangian relaxation) leave few to be tried.
class QpModel final : public ForcibleModel {
 public:
  // The problem must outlive this.
  QpModel(const QpProblem& problem, QpFit fit) : problem_(&problem), fit_(std::move(fit)) {}

  const QpFit& fit() const { return fit_; }
  // No move gains more. Where no coefficient is at a bound, the figures are exact.
  MoveGains gain_bounds(bool with_removals) const;
  // The admissible moves whose bounds are above `bar`.
  Scan moves_above(double bar, const MoveRule& rule, const SearchBudget& budget) const;
  // Whether or not it helps. A group that cannot just be added comes with its divisors, in place of the
  // cheapest members. Empty if that leaves no fit.
  std::optional<QpModel> after(const Move& move, const MoveRule& rule) const;
  // Whether the members are so nearly dependent that the Gram matrix cannot rank the moves.
  bool is_ill_conditioned() const;

  const Indices& members() const override { return fit_.column_groups; }
  Index column_groups() const override { return problem_->column_groups.count(); }
  double value() const override { return fit_.value; }
  double least_gain() const override { return problem_->least_gain(fit_); }
  Vec removal_costs() const override;

  Scan scan(const MoveRule& rule, const SearchBudget& budget) override {
    return moves_above(least_gain(), rule, budget);
  }
  bool try_move(const Move& move, const MoveRule& rule) override;
  bool grow(const MoveRule& rule, const SearchBudget& budget) override;
  void force(const Indices& leaving, const Indices& entering) override;
  void add_at_random(const MoveRule& rule, Random& random) override;

 private:
  struct Relaxation;
  Relaxation relax() const;

  const QpProblem* problem_;
  QpFit fit_;
};

SearchBudget qp_budget(Effort effort);
// One that tries every move that may help, unless that would take seconds.
SearchBudget exhaustive_budget(const QpFit& fit);
// Multiply-adds. Small ones cost little but their overhead.
inline double qp_work(Index size) { return size_product(size + 16, size + 16, size + 16); }

}  // namespace bestlin
