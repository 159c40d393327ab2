#include "stats/subsampler.hpp"

#include <cmath>
#include <map>

#include "runtime/require.hpp"

namespace bestlin {

Subsampler::Subsampler(const Vec& weights, const Indices& strata, const Indices& groups, double fraction,
                       std::uint64_t seed, Draw draw)
    : group_of_row_(sequence(0, weights.size())), random_(seed), given_draw_(std::move(draw)) {
  const Index rows = weights.size();
  require(fraction > 0 && fraction < 1, "fraction is ", fraction, "; it must lie between 0 and 1.");
  require(groups.empty() || count(groups) == rows, "There are ", groups.size(),
          " groups; give one label for each of ", rows, " rows.");
  Indices labels = groups;
  sort_unique(labels);
  for (Index i = 0; i < count(groups); ++i) group_of_row_[i] = position_in(labels, groups[i]);
  std::map<Index, Indices> by_stratum;
  for (const Index i : nonzero_rows(weights))
    by_stratum[groups.empty() ? strata[i] : 0].push_back(group_of_row_[i]);
  for (auto& [stratum, members] : by_stratum) {
    sort_unique(members);
    const auto share = static_cast<Index>(std::nearbyint(fraction * size_product(members.size())));
    sizes_.push_back(std::max<Index>(std::min(share, count(members) - 1), 1));
    available_ += count(members);
    strata_.push_back(std::move(members));
  }
  require(available_ >= 2, "Resampling needs 2 or more ", groups.empty() ? "rows" : "groups",
          " of positive weight; give more.");
}

Indices Subsampler::next() {
  std::vector<bool> is_drawn(group_of_row_.size());
  for (Index s = 0; s < count(strata_); ++s) {
    for (const Index place : draw(count(strata_[s]), sizes_[s])) is_drawn[strata_[s][place]] = true;
  }
  return where(count(group_of_row_), [&](Index i) { return is_drawn[group_of_row_[i]]; });
}

Indices Subsampler::draw(Index size, Index wanted) {
  if (given_draw_) {
    Indices places = given_draw_(size, wanted);
    sort_unique(places);
    require(count(places) == wanted && places.front() >= 0 && places.back() < size, "draw must return ",
            wanted, " distinct numbers from 0 to ", size - 1, ".");
    return places;
  }
  Indices places = sequence(0, size);
  random_.shuffle(places);
  places.resize(wanted);
  return places;
}

}  // namespace bestlin
