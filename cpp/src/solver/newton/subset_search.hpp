// Local search for the best k units of a copy.
#pragma once

#include "runtime/random.hpp"
#include "solver/newton/subset_moves.hpp"

namespace bestlin {

class SubsetSearch {
 public:
  SubsetSearch(const WorkingSetLoss& loss, const SubsetMoves& moves, Index k)
      : loss_(loss), moves_(moves), k_(k) {}

  Iterate fill(Iterate point, const Indices& barred = {}) const;
  // Fills, and replaces a member only if the newcomers have left it nearly idle. That is for folds.
  Iterate fill_briefly(Iterate point) const;

  struct Descent {
    Iterate point;
    double next_gain = 0;   // Of one more unit.
    bool is_close = false;  // Whether some exchange loses less than that.
  };
  // Fills, then exchanges until none of the `tries` most promising exchanges improves.
  Descent descend(Iterate point, Index tries) const;

  // Walks from one local minimum to another, until `patience` rounds set no record or the multiply-adds are
  // spent.
  Iterate restart(Descent start, Index patience, double budget, std::uint64_t seed) const;

 private:
  Index size(const Iterate& point) const { return count(moves_.members(point)); }
  double step_work() const;
  Iterate shrink(Iterate point) const;
  Iterate shake(Iterate point, Random& random) const;

  const WorkingSetLoss& loss_;
  const SubsetMoves& moves_;
  Index k_;
};

}  // namespace bestlin
