// Moves between supports under a Loss. The local quadratic proposes them, and each ends in a true refit.
#pragma once

#include "linalg/groups.hpp"
#include "solver/newton/exchange_scan.hpp"

namespace bestlin {

class SubsetMoves {
 public:
  SubsetMoves(const WorkingSetLoss& loss, const Traits& traits, const RefitGoal& goal);

  Index units() const { return units_.count(); }
  Indices members(const Iterate& point) const;
  double least_gain(const Iterate& point) const {
    return 10 * goal_.tolerance.least_gain(point.value(), point.left());
  }
  // Whether so little is left to explain that no support can be told from this one.
  bool is_exact(const Iterate& point) const { return point.value() <= 3 * least_gain(point); }

  Iterate from(const Model& model, double ridge) const;
  Iterate with_all_units(const Iterate& point) const;
  Iterate refit(Iterate point) const { return bestlin::refit(loss_, std::move(point), goal_); }

  struct Addition {
    Index wanted = 1;
    Index tries = 1;   // For a single unit: how many of the best to refit.
    Index passed = 0;  // How many of the best to pass over.
    Indices barred{};
  };
  // Nothing if no unit gains.
  std::optional<Iterate> add(const Iterate& point, const Addition& addition) const;
  Iterate exchange(const Iterate& point, const Indices& leaving, const Indices& entering,
                   double bar = kInfinity) const;
  Vec removal_costs(const Iterate& point) const;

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
  Prospects scan(const Iterate& point) const;

 private:
  // The quadratic model on the point's columns and some more.
  struct Local {
    Indices columns;
    Mat hessian;
    Vec descent;
  };

  Indices columns_of(const Indices& units) const;
  std::vector<Range> runs_of(const Indices& columns, Index first) const;
  Local expand(const Iterate& point, const Indices& units) const;
  Indices most_pulled(const Iterate& point, Index wanted, const Indices& barred) const;
  Iterate jump(const Iterate& point, const Local& local, const Indices& leaving, const Indices& entering,
               double bar) const;

  const WorkingSetLoss& loss_;
  Indices labels_;  // For each of the set's columns, its unit.
  Groups units_;
  RefitGoal goal_;
  double damping_;
};

}  // namespace bestlin
