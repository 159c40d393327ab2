#include "solver/subset/growth.hpp"

#include "runtime/parallel.hpp"
#include "solver/subset/column_search.hpp"

namespace bestlin {
namespace {

constexpr Index kUnstaged = 64;  // Models up to this size do as well when filled at once.
constexpr Index kFirstStage = 32;
constexpr Index kShortStages = 12;  // About where more of them stop paying for their passes.

}  // namespace

Growth::Growth(Index final_size, Index warm_size)
    : size_(final_size > kUnstaged ? std::clamp(warm_size, kFirstStage, final_size) : final_size),
      final_size_(final_size) {}

// The less the columns overlap, the longer the stages: independent ones have a mean squared correlation of
// one over the number of rows.
void Growth::advance(const Quadratic& quadratic) {
  Index stride = ceil_div(final_size_, kShortStages);
  if (!is_second_try_) {
    const auto& gram = quadratic.gram;
    const double overlap = std::max(gram.squaredNorm() - gram.diagonal().squaredNorm(), 0.0);
    const double room = size_product(gram.size()) / (overlap + kLeastVariance) - size_product(size_);
    stride =
        std::max({Index{16}, static_cast<Index>(std::min(room / 32, size_product(final_size_))), size_ / 16});
  }
  size_ = std::min(final_size_, size_ + stride);
}

bool Growth::wants_second_try(const Quadratic& quadratic, const Refit& refit) const {
  if (is_second_try_ || final_size_ == 0 || final_size_ > kLargeModel || refit.h.size() == 0) return false;
  return refit.removal_costs().minCoeff() * size_product(final_size_) >= 3 * refit.value &&
         refit.value > quadratic.rounding.value(refit.beta);
}

void Growth::begin_second_try() {
  is_second_try_ = true;
  size_ = ceil_div(final_size_, kShortStages);
}

}  // namespace bestlin
