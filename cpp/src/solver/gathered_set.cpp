#include "solver/gathered_set.hpp"

namespace bestlin {

void gather_all(const std::vector<GatheredSet*>& sets) {
  std::vector<GatheredSet*> grown;
  std::vector<GatherRequest> requests;
  for (GatheredSet* set : sets) {
    Indices layout = set->layout();
    if (set->rows_.x.rows() > 0 && set->rows_.x.cols() == count(layout)) continue;
    set->rows_ = {};
    grown.push_back(set);
    requests.push_back({set->objective().subset(), std::move(layout)});
  }
  if (grown.empty()) return;
  std::vector<Gathered> copies = grown[0]->objective().rows().gather(requests);
  for (Index s = 0; s < count(grown); ++s) {
    // What differs in a constant column is rounding.
    for (Index i = 0; i < count(requests[s].columns); ++i) {
      auto column = copies[s].x.col(i);
      if (grown[s]->objective().is_constant(requests[s].columns[i])) column.setConstant(double{column[0]});
    }
    grown[s]->rows_ = std::move(copies[s]);
  }
}

}  // namespace bestlin
