#include "solver/lockstep.hpp"

#include <iterator>

namespace bestlin {
namespace {

using Searchers = std::vector<std::unique_ptr<Searcher>>;

// An objective that needed shifts of its own cannot share passes. This takes out those unlike the first.
Searchers take_apart(Searchers& searchers) {
  const RowSums* rows = &searchers[0]->objective().rows();
  const auto apart = std::stable_partition(searchers.begin(), searchers.end(), [&](const auto& searcher) {
    return &searcher->objective().rows() == rows;
  });
  Searchers others{std::make_move_iterator(apart), std::make_move_iterator(searchers.end())};
  searchers.erase(apart, searchers.end());
  return others;
}

// Returns the work of the round to come.
double update_sets(const Searchers& searchers) {
  Roster roster;
  double work = 0;
  for (const auto& searcher : searchers) work += searcher->enlist(roster);
  sort_unique(roster.held);
  if (!roster.held.empty()) searchers[0]->objective().rows().hold(roster.held);
  extend_all(roster.grams);
  gather_all(roster.copies);
  return work;
}

std::vector<std::vector<Probe>> solve_on_sets(const Searchers& searchers, double work) {
  std::vector<std::vector<Probe>> wanted(searchers.size());
  parallel_for(count(searchers), work, [&](Index s) { wanted[s] = searchers[s]->solve(); });
  return wanted;
}

// Asks the probes of the searchers that want estimates, or of those that do not, as many in one pass as
// memory allows, and hands each searcher its answers.
void answer_probes(const Searchers& searchers, std::vector<std::vector<Probe>>& wanted, bool is_rough) {
  RowSums& rows = searchers[0]->objective().rows();
  std::vector<Probe> probes;
  Indices starts{0};
  for (auto& some : wanted) {
    if (!some.empty() && some[0].is_rough == is_rough)
      std::move(some.begin(), some.end(), std::back_inserter(probes));
    starts.push_back(count(probes));
  }
  const bool ties_rows = !probes.empty() && probes[0].loss != nullptr && probes[0].loss->ties_rows;
  const Index batch_size =
      std::clamp<Index>(rows.room() / (rows.features() + (ties_rows ? rows.rows() : 0)), 2, 1024);
  for (Index first = 0, last = 0; first < count(probes); first = last) {
    last = std::min(first + batch_size, count(probes));
    // Tied targets must be evaluated together.
    while (last < count(probes) && probes[last].loss != nullptr && probes[last].loss->ties_targets &&
           probes[last].target > 0)
      ++last;
    const std::vector<Probe> some = slice(probes, {first, last});
    const auto batch = std::make_shared<Answers>(is_rough ? rows.estimates(some)
                                                          : Answers{rows.gradients(some, false), {}, {}});
    const double work = size_product(8, batch->sums.size());
    parallel_for(last - first, work, [&](Index c) {
      const Index owner = std::upper_bound(starts.begin(), starts.end(), first + c) - starts.begin() - 1;
      searchers[owner]->objective().standardise(batch->sums.col(c));
    });
    parallel_for(count(searchers), 8 * work, [&](Index s) {
      for (Index i = std::max(first, starts[s]); i < std::min(last, starts[s + 1]); ++i) {
        searchers[s]->review(i - starts[s], {batch, i - first, rows.features()});
      }
    });
  }
}

void drop_finished(Searchers& searchers, double work) {
  parallel_for(count(searchers), work, [&](Index s) {
    if (!searchers[s]->conclude()) searchers[s].reset();
  });
  searchers.erase(std::remove(searchers.begin(), searchers.end(), nullptr), searchers.end());
}

}  // namespace

std::optional<Index> GradientRequests::receive(Index probe, const Answer& answer) {
  neg_gradient_.resize(answer.features, targets_);
  neg_gradient_.col(probe % targets_) = answer.values();
  if (probe % targets_ < targets_ - 1) return std::nullopt;
  return fits_[probe / targets_];
}

void GramSearcher::add_gradient_probes(const Solution& solution, std::vector<Probe>& probes,
                                       bool is_rough) const {
  for (Index t = 0; t < set_.targets().size(); ++t) {
    probes.push_back(
        set_.objective().gradient_probe(solution.columns, solution.beta.col(t), set_.targets().begin + t));
    probes.back().is_rough = is_rough;
  }
}

bool GramSearcher::estimates_pay(Index gradients) const {
  if (!objective().has_sketch() || was_sketch_wasted_) return false;
  const RowSums& rows = objective().rows();
  if (rows.rows() * gradients > rows.room() / 4) return false;  // Each keeps its residuals.
  // In a row-major X, the columns that one gradient reads again cost as much as a product with this many.
  constexpr Index kScattered = 30'000;
  return !rows.sketch()->is_by_rows() || gradients <= 2 ||
         gradients * kScattered < (gradients + 16) * rows.features();
}

void run_in_lockstep(Searchers searchers) {
  if (searchers.empty()) return;
  run_in_lockstep(take_apart(searchers));
  while (!searchers.empty()) {
    const double work = update_sets(searchers);
    std::vector<std::vector<Probe>> wanted = solve_on_sets(searchers, work);
    for (const bool is_rough : {false, true}) answer_probes(searchers, wanted, is_rough);
    drop_finished(searchers, work);
  }
}

}  // namespace bestlin
