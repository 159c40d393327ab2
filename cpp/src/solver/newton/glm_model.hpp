#pragma once

#include "solver/newton/newton_steps.hpp"
#include "solver/subset/local_search.hpp"
#include "solver/subset/move_gains.hpp"

namespace bestlin {

// Any Loss, on columns or groups of a copy. The local quadratic proposes moves, as score and Wald tests do in
// stepwise regression, and each ends in a true refit.
class GlmModel final : public ForcibleModel {
 public:
  // The loss must outlive this. It stands nowhere until start_at() is called.
  GlmModel(const WorkingSetLoss& loss, const NewtonPath& path, const Settings& settings);

  void start_at(const Model& model, double ridge, Index k);
  void refit() { adopt(refitted(goal_.tolerance)); }
  Iterate refitted(const Tolerance& tolerance) const;
  const Iterate& point() const { return point_; }
  SearchBudget budget() const;
  // Restarts from a local optimum, with a share of the usual `effort`.
  void restart(Index k, const LocalOptimum& found, double effort, Random& random);

  const Indices& members() const override { return members_; }
  Index column_groups() const override { return column_groups_.count(); }
  double value() const override { return point_.value(); }
  double least_gain() const override { return least_gain_at(point_); }
  bool is_exact() const override { return value() <= 3 * least_gain(); }
  Vec removal_costs() const override;

  Scan scan(const MoveRule& rule, const SearchBudget& budget) override;
  bool try_move(const Move& move, const MoveRule& rule) override;
  bool grow(const MoveRule& rule, const SearchBudget& budget) override;
  void force(const Indices& leaving, const Indices& entering) override;
  void add_at_random(const MoveRule& rule, Random& random) override;
  void finish() override { growths_ = 0; }

 private:
  // The quadratic model on the point's columns and some more.
  struct Local {
    Indices columns;
    Mat hessian;
    Vec neg_gradient;
  };
  struct Addition {
    Index wanted = 1;
    Index tries = 1;   // For a single group: how many of the best to refit.
    Index passed = 0;  // How many of the best to pass over.
  };

  double least_gain_at(const Iterate& point) const {
    return 10 * goal_.tolerance.least_gain(point.value(), point.left());
  }
  void adopt(Iterate point);
  Indices columns_of(const Indices& column_groups) const;
  Groups coordinates_of(const Indices& column_groups, Index first) const;
  Local expand(const Indices& column_groups) const;
  Indices steepest(Index wanted, const Indices& tabu) const;
  Iterate jump(const Local& local, const Indices& leaving, const Indices& entering, double bar) const;
  bool add(const Addition& addition, const Indices& tabu);
  bool grow_briefly(Index k);
  double step_work(Index k) const;

  const WorkingSetLoss* loss_;
  Effort effort_;
  Indices labels_;  // For each of the set's columns, its group.
  Groups column_groups_;
  RefitGoal goal_;
  double damping_;
  Iterate point_;
  Indices members_;
  Index growths_ = 0;  // In this search.
};

}  // namespace bestlin
