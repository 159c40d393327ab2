#include "solver/gathered_set.hpp"

namespace bestlin {

void GatheredSet::append(Gathered fresh, const Indices& columns) {
  // What differs in a constant column is rounding.
  for (Index i = 0; i < count(columns); ++i) {
    if (objective().is_constant(columns[i])) fresh.x.col(i).setConstant(double{fresh.x(0, i)});
  }
  if (rows_.x.cols() == 0) {
    rows_ = std::move(fresh);
    return;
  }
  // Growing a large block moves its pages and copies nothing.
  rows_.x.conservativeResize(Eigen::NoChange, rows_.x.cols() + count(columns));
  prefer_huge_pages(rows_.x.data(), rows_.x.size() * Index{sizeof(double)});
  auto tail = rows_.x.rightCols(count(columns));
  parallel_for(tail.cols(), size_product(8, tail.size()), [&](Index i) { tail.col(i) = fresh.x.col(i); });
}

void gather_all(const std::vector<GatheredSet*>& sets) {
  std::vector<GatheredSet*> grown;
  std::vector<GatherRequest> requests;
  for (GatheredSet* set : sets) {
    const Indices layout = set->layout();
    if (set->rows_.x.cols() == count(layout)) continue;
    grown.push_back(set);
    requests.push_back({set->objective().row_set(), {layout.begin() + set->rows_.x.cols(), layout.end()}});
  }
  if (grown.empty()) return;
  std::vector<Gathered> copies = grown[0]->objective().rows().gather(requests);
  for (Index s = 0; s < count(grown); ++s) grown[s]->append(std::move(copies[s]), requests[s].columns);
}

}  // namespace bestlin
