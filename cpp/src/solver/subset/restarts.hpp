// The one restart loop: iterated local search (Lourenço, Martin and Stützle 2003). Each try perturbs a local
// optimum and searches from there, and the best of all is the incumbent.
#pragma once

#include <atomic>
#include <cmath>
#include <optional>

#include "runtime/parallel.hpp"
#include "solver/subset/local_search.hpp"

namespace bestlin {

constexpr double kDeepFactor = 12;  // How many times the usual restarts search="deep" makes.

struct RestartPlan {
  Index tries;
  double work;                      // Multiply-adds in one.
  Index patience = kNoLimit;        // It gives up after so many in a row have left the incumbent as it was,
  Index first_patience = kNoLimit;  // or after so many if none has beaten the start.
  // The tries take turns among the walkers. A walker moves to a local optimum that is within a random share
  // of `slack` of the incumbent, and so can cross to other valleys (threshold accepting; Dueck and Scheuer
  // 1990).
  Index walkers = 1;
  double slack = 0;
};

// Drops several members, adds a random group, and fills up without those that it dropped.
struct Perturbation {
  Index spread;                   // The number that it drops is one of so many, from 2 up.
  bool may_grow = false;          // One time in three it adds random groups instead, and shrinks back.
  bool searches_without = false;  // Whether it makes exchanges too, before those that it dropped may return.

  // Returns whether the model has come to a fit that the rule allows.
  bool operator()(ForcibleModel& model, MoveRule rule, const SearchBudget& budget, Random& random) const;
};

// Returns how many tries did not come back to the value at which they started.
//
// Each try has its own seed. Many run at once on the guess that no walker will move, and those that started
// from a stale place run again. So threads do not change the result.
template <class Model, class Perturb>
Index iterated_local_search(Model& incumbent, const MoveRule& rule, const SearchBudget& budget,
                            const RestartPlan& plan, const Perturb& perturb, Random& random) {
  const auto is_record = [&](const Model& model) {
    return model.value() < incumbent.value() - incumbent.least_gain();
  };
  std::vector<std::optional<Model>> walkers(plan.walkers);  // One that is empty stands at the incumbent.
  Indices seeds;
  Index strays = 0;
  Index end = std::min({plan.tries, plan.patience, plan.first_patience});
  for (Index first = 0; first < end && !incumbent.is_exact();) {
    while (count(seeds) < end) seeds.push_back(random.below(Index{1} << 62));
    std::vector<std::optional<Model>> accepted(end - first);
    Indices has_strayed(end - first);
    std::atomic<Index> valid{end - first};
    parallel_for(end - first, plan.work * size_product(end - first), [&](Index i) {
      if (i >= valid) return;
      const std::optional<Model>& walker = walkers[(first + i) % plan.walkers];
      const Model& start = walker ? *walker : incumbent;
      Model trial = start;
      Random own(seeds[first + i]);
      if (!perturb(trial, rule, budget, own)) return;
      local_search(trial, rule, budget);
      has_strayed[i] = std::abs(trial.value() - start.value()) > start.least_gain() ? 1 : 0;
      if (is_record(trial) && trial.refresh()) local_search(trial, rule, budget);
      const double threshold = std::max(start.value(), incumbent.value() + plan.slack * own.uniform());
      if (!is_record(trial) && !(plan.slack > 0 && trial.value() < threshold)) return;
      accepted[i] = std::move(trial);
      for (Index seen = valid;
           i + plan.walkers < seen && !valid.compare_exchange_weak(seen, i + plan.walkers);) {
      }
    });
    for (Index i = 0; i < valid; ++i, ++first) {
      strays += has_strayed[i];
      std::optional<Model>& walker = walkers[first % plan.walkers];
      if (accepted[i]) walker = std::move(accepted[i]);
      if (!walker || !is_record(*walker)) continue;
      incumbent = std::move(*walker);
      walker.reset();
      end = std::min(plan.tries, first + 1 + plan.patience);
    }
  }
  return strays;
}

}  // namespace bestlin
