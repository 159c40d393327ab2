#include "solver/newton/subset_search.hpp"

#include "linalg/ranking.hpp"

namespace bestlin {
namespace {

constexpr double kLightStep = 2e7;  // Multiply-adds. Above this, units enter many at a time.
constexpr Index kWalkers = 4;
constexpr Index kWalkerTries = 3;  // Refits of exchanges for each scan, on a walk.

}  // namespace

// Of a scan, or of the second derivative for an addition.
double SubsetSearch::step_work() const {
  const double columns = volume(k_, loss_.set().size()) / volume(std::max<Index>(moves_.units(), 1));
  return volume(loss_.rows() + 32, loss_.width(), loss_.width() + 1) / 2 * (columns + 8) *
         (volume(loss_.set().size()) + 8 * columns + 64);
}

Iterate SubsetSearch::fill(Iterate point, const Indices& barred) const {
  const bool is_light = volume(loss_.rows(), loss_.width(), loss_.width(), k_ + 16, k_ + 16) < kLightStep / 4;
  // Under positivity an addition can push another column out.
  for (Index tries = 4 * k_; size(point) < k_ && !moves_.is_exact(point) && tries > 0; --tries) {
    const Index batch = is_light ? std::max<Index>(size(point) / 8, 1) : std::max<Index>(size(point), 8);
    std::optional<Iterate> larger =
        moves_.add(point, {std::min(batch, k_ - size(point)), is_light ? 2 : 1, 0, barred});
    if (!larger) break;
    point = std::move(*larger);
  }
  return point;
}

Iterate SubsetSearch::fill_briefly(Iterate point) const {
  constexpr Index kLargestExchanged = 32;
  constexpr double kIdleShare = 0.25;
  for (Index tries = 0; size(point) < k_ && !moves_.is_exact(point) && tries < k_ + 4; ++tries) {
    const Index before = size(point);
    std::optional<Iterate> larger = moves_.add(point, {std::min(k_ - before, std::max<Index>(before, 4))});
    if (!larger) break;
    const double gain = (point.left() - larger->left()) / volume(std::max<Index>(size(*larger) - before, 1));
    point = std::move(*larger);
    // A gain that is a small share of the loss is mostly noise.
    if (k_ > kLargestExchanged || before == 0 || tries >= 4 || gain < 0.05 * point.left()) continue;
    const Vec costs = moves_.removal_costs(point);
    Index cheapest = 0;
    if (costs.minCoeff(&cheapest) < kIdleShare * gain)
      point = moves_.exchange(point, {moves_.members(point)[cheapest]}, {});
  }
  return point;
}

SubsetSearch::Descent SubsetSearch::descend(Iterate point, Index tries) const {
  Descent found{fill(std::move(point))};
  Iterate& best = found.point;
  // Only a guard: each round lowers the loss.
  for (Index round = 0; round < 100 + 4 * k_ && k_ > 0 && !moves_.is_exact(best); ++round) {
    const SubsetMoves::Prospects prospects = moves_.scan(best);
    found.next_gain = prospects.addition.gain;
    found.is_close = false;
    bool has_moved = false;
    const auto attempt = [&](const Indices& leaving, Index entering) {
      const double bar = best.value() - moves_.least_gain(best);
      Iterate trial = moves_.exchange(best, leaving, {entering}, bar);
      if (!(trial.value() < bar)) return false;
      best = std::move(trial);
      return has_moved = true;
    };
    if (size(best) < k_ && prospects.addition.unit >= 0 && attempt({}, prospects.addition.unit)) continue;
    for (Index i = 0, failures = 0; i < count(prospects.exchanges) && failures < tries; ++i) {
      const SubsetMoves::Exchange& exchange = prospects.exchanges[i];
      const double loss = exchange.cost - exchange.gain;
      // The quadratic misjudges a large move, so those that it expects to lose a little are refitted too.
      if (loss >
          (has_moved ? 0.0 : found.next_gain + (step_work() < kLightStep ? 0.3 : 0.05) * exchange.cost))
        continue;
      found.is_close |= loss < found.next_gain;
      if (holds(moves_.members(best), exchange.in)) continue;
      if (!attempt({exchange.out}, exchange.in)) ++failures;
    }
    if (!has_moved) break;
    best = fill(std::move(best));
  }
  return found;
}

Iterate SubsetSearch::shrink(Iterate point) const {
  while (size(point) > k_) {
    const Indices members = moves_.members(point);
    std::optional<Iterate> best;
    for (const Index m : ranked(-moves_.removal_costs(point), 2, -kInfinity)) {
      Iterate trial = moves_.exchange(point, {members[m]}, {}, best ? best->value() : kInfinity);
      if (!best || trial.value() < best->value()) best = std::move(trial);
    }
    point = best ? std::move(*best) : moves_.exchange(point, {members.back()}, {});
  }
  return point;
}

// Drops some members and fills up with others, or grows past k and shrinks back.
Iterate SubsetSearch::shake(Iterate point, Random& random) const {
  const Index many = 2 + random.below(std::min<Index>(k_ / 2 + 1, 6));
  if (random.below(3) == 0) {
    for (Index added = 0; added < many && !moves_.is_exact(point); added += 2) {
      if (auto larger = moves_.add(point, {2, 1, random.below(8)})) point = std::move(*larger);
    }
    return shrink(std::move(point));
  }
  Indices leaving = moves_.members(point);
  random.shuffle(leaving);
  leaving.resize(std::min(many, count(leaving)));
  point = moves_.exchange(point, leaving, {});
  if (auto larger = moves_.add(point, {1, 1, random.below(8), leaving})) point = std::move(*larger);
  return fill(std::move(point), leaving);
}

Iterate SubsetSearch::restart(Descent start, Index patience, double budget, std::uint64_t seed) const {
  constexpr double kStepsInATry = 6;
  constexpr double kRoundsForStake = 100;  // One for each percent of the loss that a further unit would gain.
  constexpr double kTrialShare = 0.04;
  Iterate best = std::move(start.point);
  std::vector<Iterate> walkers(kWalkers, best);
  Random seeds(seed);
  const double work = kWalkers * kStepsInATry * step_work();
  // Most walks that ever set a record set one early. So dear rounds with little at stake get a short trial.
  const double stake = start.next_gain / best.left();
  double allowed =
      std::max({volume(ceil_div(patience, 6)), kRoundsForStake * stake, kTrialShare * budget / work});
  for (Index idle = 0;
       idle < patience && volume(idle + 1) <= allowed && (budget -= work) >= 0 && !moves_.is_exact(best);
       ++idle) {
    Indices own_seeds(kWalkers);
    for (Index& own : own_seeds) own = seeds.below(Index{1} << 62);
    parallel_for(kWalkers, work, [&](Index w) {
      Random random(own_seeds[w]);
      Descent found = descend(shake(walkers[w], random), kWalkerTries);
      // A walker may go uphill by about what one unit is worth, and so cross to other valleys.
      const double slack = start.next_gain * volume(random.below(1000)) / 1000;
      if (found.point.value() < std::max(walkers[w].value(), best.value() + slack))
        walkers[w] = std::move(found.point);
    });
    for (const Iterate& walker : walkers) {
      if (!(walker.value() < best.value() - moves_.least_gain(best))) continue;
      best = walker;
      allowed = kInfinity;
      idle = -1;
    }
  }
  return best;
}

}  // namespace bestlin
