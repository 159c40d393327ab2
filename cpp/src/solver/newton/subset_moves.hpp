// Moves between supports under a Loss. The local quadratic proposes them, and each ends in a true refit.
#pragma once

#include "linalg/groups.hpp"
#include "solver/newton/exchange_scan.hpp"

namespace bestlin {

class SubsetMoves {
 public:
  SubsetMoves(const CopyLoss& loss, const Traits& traits, const RefitGoal& goal);

  Index units() const { return units_.count(); }
  Indices members(const Trial& point) const;
  double least_gain(const Trial& point) const {
    return 10 * goal_.tolerance.least_gain(point.value(), point.left());
  }
  // Whether so little is left to explain that no support can be told from this one.
  bool is_exact(const Trial& point) const { return point.value() <= 3 * least_gain(point); }

  Trial from(const Model& model, double ridge) const;
  Trial with_all_units(const Trial& point) const;
  Trial refit(Trial point) const { return bestlin::refit(loss_, std::move(point), goal_); }

  struct Addition {
    Index wanted = 1;
    Index tries = 1;   // For a single unit: how many of the best to refit.
    Index passed = 0;  // How many of the best to pass over.
    Indices barred{};
  };
  // Nothing if no unit gains.
  std::optional<Trial> add(const Trial& point, const Addition& addition) const;
  Trial exchange(const Trial& point, const Indices& leaving, const Indices& entering,
                 double bar = kInfinity) const;
  Vec removal_costs(const Trial& point) const;

  struct Exchange {
    Index out;
    Index in;
    double cost;  // Of the removal.
    double gain;  // Of the entry after it.
  };
  struct Prospects {
    std::vector<Exchange> exchanges;  // The best for each member, the most promising first.
    ExchangeScan::Entry addition;
  };
  Prospects scan(const Trial& point) const;

 private:
  // The quadratic model on the point's columns and some more.
  struct Local {
    Indices columns;
    Mat hessian;
    Vec descent;
  };

  Indices columns_of(const Indices& units) const;
  std::vector<Range> runs_of(const Indices& columns, Index first) const;
  Local expand(const Trial& point, const Indices& units) const;
  Indices most_pulled(const Trial& point, Index wanted, const Indices& barred) const;
  Trial jump(const Trial& point, const Local& local, const Indices& leaving, const Indices& entering,
             double bar) const;

  const CopyLoss& loss_;
  Indices labels_;  // For each of the set's columns, its unit.
  Groups units_;
  RefitGoal goal_;
  double damping_;
};

}  // namespace bestlin
