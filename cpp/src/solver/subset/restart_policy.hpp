#pragma once

#include <utility>

#include "objective/objective.hpp"
#include "solver/subset/column_search.hpp"

namespace bestlin {

// Decides, each time that no exchange improves a support, whether to try restarts and among how many columns.
class RestartPolicy {
 public:
  RestartPolicy(Index k, const Objective& objective, const Settings& settings)
      : random_(settings.seed),
        deep_pool_(deep_pool_for(objective)),
        pools_left_(k > kLargeModel ? 1 : kPools),
        may_deepen_(settings.effort == Effort::deep) {}

  bool may_deepen() const { return may_deepen_; }

  // The size to which the working set should grow for the next restarts, or 0 if the search is over. `is_new`
  // says whether this support has had none yet, and `is_close` whether some exchange comes close to improving
  // it.
  template <class MakeModel>
  Index next_pool(bool is_new, bool is_close, Index k, const MakeModel& make_model) {
    const bool earns_pool = is_new && pools_left_ > 0 &&
                            (is_deep_ || (is_close && (pools_left_ < kPools || is_rugged(make_model(), k))));
    if (!earns_pool) {
      if (!std::exchange(may_deepen_, false)) return 0;
      is_deep_ = true;
      pools_left_ = kPools;
    }
    --pools_left_;
    is_due_ = true;
    return is_deep_ ? deep_pool_ : kPool;
  }

  void run_due(ColumnModel& model, Index k) {
    if (!std::exchange(is_due_, false)) return;
    if (is_deep_) return search_deeply(model, k, random_);
    restart(model, k, kRestarts, random_);
  }
  Random& random() { return random_; }

 private:
  static constexpr Index kPool = 300;
  static constexpr Index kDeepPool = 1000;
  static constexpr Index kPools = 3;  // Restarts that move the support earn a new pool, this many times.
  static constexpr Index kScouts = 6;

  // No gradient points to columns that help only together, so a search that runs alone takes as many as it
  // can afford.
  static Index deep_pool_for(const Objective& objective) {
    if (objective.targets() > 1 || objective.row_set() != 0) return kDeepPool;
    return std::clamp<Index>(static_cast<Index>(std::sqrt(1e10 / size_product(objective.row_count()))),
                             kDeepPool, 5 * kDeepPool);
  }

  // Where columns are nearly orthogonal, weak ones are near misses and yet restarts all lead back to the
  // same support. A few on the working set show that, at no cost in Gram entries.
  bool is_rugged(ColumnModel model, Index k) {
    for (Index scout = 0; scout < kScouts; ++scout) {
      if (restart(model, k, 1, random_) > 0) return true;
    }
    return false;
  }

  Random random_;
  Index deep_pool_;
  Index pools_left_;
  bool may_deepen_;
  bool is_deep_ = false;
  bool is_due_ = false;
};

}  // namespace bestlin
