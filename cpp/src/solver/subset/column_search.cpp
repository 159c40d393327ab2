#include "solver/subset/column_search.hpp"

#include "solver/subset/restarts.hpp"

namespace bestlin {
namespace {

constexpr Index kTinySet = 64;  // Here restarts cost too little to ask whether they will pay.
constexpr Index kDeepRestarts = 600;

constexpr Index kWalks = 16;
constexpr double kWalkBudget = 2e8;  // Multiply-adds.
constexpr double kMostDraws = 3000;
// In each cycle the power rises from this share of the natural one to all of it.
constexpr double kHottest = 0.25;
constexpr Index kSweepsPerCycle = 12;

// The power of the RSS at which the best of all the outside columns is about as likely as the rest together.
double natural_power(const Tableau& tableau) {
  const Index column = tableau.best_addition(false);
  if (column < 0) return 0;
  Tableau larger = tableau;
  larger.add(column);
  const double gain = std::log(tableau.value() / std::max(larger.value(), 1e-12 * tableau.value()));
  return gain > 1e-12 ? std::log(size_product(tableau.columns())) / gain : 0.0;
}

// Restarts whose perturbation is one cooling of a Gibbs sampler on the supports of one size (Kirkpatrick and
// others 1983; Geman and Geman 1984). Worse supports on the way lead to columns that help only together.
void anneal(ColumnModel& model, Index k, Random& random) {
  if (model.size() < k || k < 2 || model.is_exact()) return;
  const double power = natural_power(model.tableau());
  const double draws = std::min(kMostDraws, kWalkBudget / size_product(model.column_groups(), k + 4));
  const Index cycles = static_cast<Index>(draws) / k / kSweepsPerCycle;
  if (power == 0 || cycles == 0) return;
  const auto cool = [&](ColumnModel& walker, const MoveRule&, const SearchBudget&, Random& own) {
    for (Index sweep = 0; sweep < kSweepsPerCycle; ++sweep) {
      const double share =
          kHottest + (1 - kHottest) * size_product(sweep) / size_product(kSweepsPerCycle - 1);
      for (Index draw = 0; draw < k && walker.size() > 0; ++draw)
        walker.redraw(own.below(walker.size()), power * share, own);
    }
    return true;
  };
  const RestartPlan plan{kWalks * cycles, kWalkBudget / size_product(cycles), kNoLimit, kNoLimit, kWalks,
                         kInfinity};
  iterated_local_search(model, {k}, {}, plan, cool, random);
}

}  // namespace

SearchBudget brief_budget(Index k) {
  SearchBudget budget;
  budget.scans = k <= 32 ? 8 : 0;  // In a large model one column more or less hardly moves the score.
  budget.members = 8;              // Nearly every exchange that helps removes one of the cheapest.
  budget.is_thorough = false;
  budget.least_share = 0.1;  // One that gains less mostly fits noise, and makes the scores less steady.
  return budget;
}

Index restart(ColumnModel& model, Index k, Index tries, Random& random) {
  if (model.size() < k || k < 2) return 0;
  return iterated_local_search(model, {k}, {}, {tries, size_product(100, model.column_groups(), k)},
                               Perturbation{10}, random);
}

void search_deeply(ColumnModel& model, Index k, Random& random) {
  restart(model, k, kDeepRestarts, random);
  anneal(model, k, random);
}

void search_whole_set(ColumnModel& model, Index k, Effort effort, Random& random) {
  const bool is_close =
      local_search(model, {k}, effort == Effort::fold ? brief_budget(k) : SearchBudget()).is_close;
  if (effort < Effort::automatic) return;
  if (is_close || model.column_groups() <= kTinySet) restart(model, k, kRestarts, random);
  if (effort == Effort::deep) search_deeply(model, k, random);
}

}  // namespace bestlin
