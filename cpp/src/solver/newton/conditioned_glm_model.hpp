#pragma once

#include <memory>

#include "solver/conditioned/qp_model.hpp"
#include "solver/newton/newton_steps.hpp"
#include "solver/subset/local_search.hpp"

namespace bestlin {

// Any Loss under side conditions. A QpModel of the local quadratic proposes supports, and true refits decide.
// It is used as a GlmModel is. Its groups are those of the SupportRules.
class ConditionedGlmModel final : public SubsetModel {
 public:
  ConditionedGlmModel(const WorkingSetLoss& loss, const NewtonPath& path, const Settings& settings);

  void start_at(const Model& model, double ridge, Index k);
  void refit() { adopt(refitted(point_, ranking_)); }
  Iterate refitted(const Tolerance& tolerance) const { return refitted(point_, tolerance); }
  const Iterate& point() const { return point_; }
  SearchBudget budget() const;
  void restart(Index k, const LocalOptimum& found, double effort, Random& random);

  const Indices& members() const override { return members_; }
  Index column_groups() const { return rules_->column_groups(); }
  double value() const override { return point_.value(); }
  double least_gain() const override { return ranking_.least_gain(value(), point_.left()); }
  Scan scan(const MoveRule& rule, const SearchBudget& budget) override;
  bool try_move(const Move& move, const MoveRule& rule) override;
  void finish() override { has_searched_local_ = false; }

 private:
  struct Local;

  void adopt(Iterate point);
  Indices in_copy(const Indices& features) const;
  Indices support() const;
  const Local& local(Index k);
  Iterate refitted(Iterate point, const Tolerance& tolerance) const;
  Iterate confirm(const Local& local, const QpFit& fit) const;

  const WorkingSetLoss* loss_;
  const Settings* settings_;
  std::shared_ptr<const SupportRules> rules_;
  Tolerance ranking_;
  Iterate point_;
  Indices members_;
  std::shared_ptr<const Local> local_;  // At this point, once it is needed.
  bool has_searched_local_ = false;
};

}  // namespace bestlin
