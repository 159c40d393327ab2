#include "solver/conditioned/descent.hpp"

#include <tuple>

#include "linalg/ranking.hpp"

namespace bestlin {
namespace {

constexpr double kMostRefitWork = 2e10;  // In one check of every move: some seconds.

// Small refits cost little but their overhead.
double refit_work(Index size) { return volume(size + 16, size + 16, size + 16); }

// An Outlook factors each unit of several coordinates once for each member that it could replace.
double block_work(const Groups& units, const Choice& choice) {
  double work = 0;
  for (Index unit = 0; unit < units.count() && units.packed_size() > units.count(); ++unit) {
    if (units.size(unit) > 1) work += refit_work(units.size(unit));
  }
  return work * volume(count(choice.units) + 1);
}

bool is_less_promising(const Move& a, const Move& b) {
  return std::tie(a.change, a.entering, a.leaving) > std::tie(b.change, b.entering, b.leaving);
}

}  // namespace

Indices after_move(const Choice& choice, const Move& move) {
  Indices units = choice.units;
  if (move.leaving >= 0) units.erase(units.begin() + move.leaving);
  if (move.entering >= 0) units.push_back(move.entering);
  return units;
}

Descent::Descent(const Pool& pool, Index k, Effort effort)
    : pool_(pool), k_(k), tries_(effort == Effort::fold ? 4 : 12) {}

Choice Descent::refit(Indices units) const {
  checkpoint();
  work_ += refit_work(count(pool_.units.of(units)));
  return pool_.refit(std::move(units));
}

std::vector<Move> Descent::moves(const Outlook& outlook, const Choice& choice, double bar) const {
  std::vector<Move> all = outlook.exchanges(bar);
  if (count(choice.units) >= k_) return all;
  const std::vector<Move> additions = outlook.additions(bar);
  all.insert(all.end(), additions.begin(), additions.end());
  return all;
}

std::optional<Choice> Descent::first_better(std::vector<Move> moves, const Choice& choice, Index tries,
                                            const Indices& banned) const {
  const double bar = choice.value - pool_.least_gain(choice);
  std::make_heap(moves.begin(), moves.end(), is_less_promising);
  for (; !moves.empty() && tries > 0; moves.pop_back()) {
    std::pop_heap(moves.begin(), moves.end(), is_less_promising);
    if (holds(banned, moves.back().entering)) continue;
    --tries;
    if (Choice found = refit(after_move(choice, moves.back())); found.value < bar) return found;
  }
  return std::nullopt;
}

// The units that would gain the most, among those that cannot enter alone.
Indices Descent::leaps(const Outlook& outlook, Index wanted) const {
  if (!pool_.side.hierarchy) return {};
  const Vec gains = Vec::NullaryExpr(pool_.units.count(), [&](Index unit) {
    return outlook.lacks_divisors(unit) && count(pool_.needs[unit]) < k_ ? outlook.gain(unit) : 0.0;
  });
  return ranked(gains, wanted, 0);
}

// Forces a unit in with its divisors, and then removes the cheapest others until the support is allowed.
Choice Descent::leap(const Choice& choice, Index unit) const {
  const Indices entering = joined(pool_.needs[unit], {unit});
  if (holds(entering, -1)) return {};
  Indices units = joined(choice.units, entering);
  sort_unique(units);
  Choice found = refit(std::move(units));
  while (found.value < kInfinity) {
    Index crowded = -1;
    for (Index i = 0; i < count(found.units) && !pool_.labels.empty(); ++i) {
      if (!pool_.has_room(after_move(found, {i, -1, 0}), found.units[i]))
        crowded = pool_.labels[found.units[i]];
    }
    if (crowded < 0 && count(found.units) <= k_) break;
    const Outlook outlook(pool_, found);
    const Vec savings = Vec::NullaryExpr(count(found.units), [&](Index i) {
      const Index member = found.units[i];
      const bool may_leave = !outlook.is_needed(i) && !holds(entering, member) &&
                             (crowded < 0 || pool_.labels[member] == crowded);
      return may_leave ? -outlook.cost(i) : -kInfinity;
    });
    Index cheapest = 0;
    found = savings.maxCoeff(&cheapest) > -kInfinity ? refit(after_move(found, {cheapest, -1, 0})) : Choice();
  }
  return found;
}

// Under a total of zero no unit can enter alone. Those pulled hardest up and down enter together.
std::optional<Choice> Descent::best_pair(const Choice& empty) const {
  if (!pool_.side.total || !empty.units.empty() || k_ < 2) return std::nullopt;
  const Eigen::ArrayXd offers = pool_.quadratic.correlation.col(0).cwiseQuotient(pool_.normal);
  const Indices rising = ranked((pool_.upper.array() > 0).select(offers, -kInfinity), tries_, -kInfinity);
  const Indices falling = ranked((pool_.lower.array() < 0).select(-offers, -kInfinity), tries_, -kInfinity);
  std::optional<Choice> best;
  for (const Index up : rising) {
    for (const Index down : falling) {
      Choice found = up != down && pool_.has_room({up}, down) ? refit({up, down}) : Choice();
      if (found.value < (best ? best->value : empty.value - pool_.least_gain(empty))) best = std::move(found);
    }
  }
  return best;
}

Choice Descent::descend(Choice choice, const Indices& banned) const {
  for (;;) {
    const Outlook outlook(pool_, choice);
    work_ += volume(pool_.extra.size(), choice.beta.size() + 8, choice.beta.size() + 32) +
             block_work(pool_.units, choice);
    const double least = pool_.least_gain(choice);
    std::optional<Choice> better = banned.empty() ? best_pair(choice) : std::nullopt;
    if (!better && count(choice.units) < k_)
      better = first_better(outlook.additions(-least), choice, tries_, banned);
    if (!better) better = first_better(outlook.exchanges(-least), choice, tries_, banned);
    for (const Index unit : better || !banned.empty() ? Indices() : leaps(outlook, tries_ / 2)) {
      Choice found = leap(choice, unit);
      if (found.value < (better ? better->value : choice.value - least)) better = std::move(found);
    }
    if (!better) return choice;
    choice = std::move(*better);
  }
}

Descent::Verdict Descent::try_every_move(const Outlook& outlook, const Choice& choice) const {
  std::vector<Move> all = moves(outlook, choice, -pool_.least_gain(choice));
  const auto tries = static_cast<Index>(kMostRefitWork / refit_work(choice.beta.size())) + tries_;
  const bool is_sure = count(all) <= tries;
  return {first_better(std::move(all), choice, tries, {}), is_sure};
}

std::vector<Choice> Descent::neighbours(const Choice& choice, Index wanted) const {
  const Outlook outlook(pool_, choice);
  std::vector<Move> all = moves(outlook, choice, kInfinity);
  std::sort(all.rbegin(), all.rend(), is_less_promising);
  std::vector<Choice> found;
  for (Index i = 0; i < std::min(count(all), 4 * wanted) && count(found) < wanted; ++i) {
    Choice next = refit(after_move(choice, all[i]));
    if (next.value < kInfinity && next.units != choice.units) found.push_back(std::move(next));
  }
  for (const Index unit : leaps(outlook, wanted / 2)) {
    if (Choice next = leap(choice, unit); next.value < kInfinity) found.push_back(std::move(next));
  }
  return found;
}

Choice Descent::evict(const Choice& choice, Random& random) const {
  Indices gone = choice.units;
  random.shuffle(gone);
  gone.resize(1 + random.below(std::min(count(gone), 3 + count(gone) / 8)));
  return without(choice, gone, random);
}

Choice Descent::without(const Choice& choice, const Indices& gone, Random& random) const {
  Indices units = filtered(choice.units, [&](Index unit) {
    const Indices own = joined(pool_.needs[unit], {unit});
    return std::find_first_of(own.begin(), own.end(), gone.begin(), gone.end()) == own.end();
  });
  Choice found = refit(units);
  // A total may need their places filled at once.
  for (Index draws = pool_.side.total ? 8 * k_ : 0;
       draws > 0 && !(found.value < kInfinity) && count(units) < k_; --draws) {
    const Index unit = random.below(pool_.units.count());
    if (holds(choice.units, unit) || holds(units, unit) || !pool_.has_room(units, unit)) continue;
    units.push_back(unit);
    found = refit(units);
  }
  return found.value < kInfinity ? descend(std::move(found), gone) : found;
}

// Forces in one or two outsiders, most often promising ones.
Choice Descent::intrude(const Choice& choice, Random& random) const {
  Choice found = choice;
  for (Index times = 1 + random.below(2); times > 0 && found.value < kInfinity; --times) {
    const Outlook outlook(pool_, found);
    const Vec gains = Vec::NullaryExpr(pool_.units.count(), [&](Index unit) {
      return outlook.is_member(unit) ? -kInfinity : outlook.gain(unit);
    });
    const Indices order = ranked(gains, gains.size(), -kInfinity);
    if (order.empty()) break;
    found = leap(found, order[static_cast<Index>(std::pow(volume(count(order) + 1), random.uniform())) - 1]);
  }
  return found;
}

Choice Descent::restart(Choice best, Index patience, double most_work, std::uint64_t seed) const {
  Random random(seed);
  work_ = 0;
  for (Index failures = 0; failures < patience && work_ < most_work && !best.units.empty(); ++failures) {
    Choice found = failures % 3 == 2 ? intrude(best, random) : evict(best, random);
    if (!(found.value < kInfinity)) continue;
    found = descend(std::move(found));
    if (found.value >= best.value - pool_.least_gain(best)) continue;
    best = std::move(found);
    failures = -1;
  }
  return best;
}

}  // namespace bestlin
