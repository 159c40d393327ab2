#include "constraints/side_conditions.hpp"

#include <tuple>

#include "constraints/checks.hpp"
#include "constraints/views.hpp"
#include "linalg/wide.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// Counts the columns taken from each group.
class Allowance {
 public:
  explicit Allowance(const SideConditions& side) : side_(side), taken_(side.groups.size()) {}

  bool has_room(Index column) const {
    return taken_.empty() || taken_[side_.groups[column]] < side_.per_group;
  }
  void take(Index column, Index times = 1) {
    if (!taken_.empty()) taken_[side_.groups[column]] += times;
  }

 private:
  const SideConditions& side_;
  Indices taken_;
};

template <class Score>
Indices by_falling(Indices columns, const Score& score) {
  const auto is_before = [&](Index a, Index b) { return score(a) > score(b); };
  if (!std::is_sorted(columns.begin(), columns.end(), is_before))
    std::stable_sort(columns.begin(), columns.end(), is_before);
  return columns;
}

// The groups form a matroid, so no allowed subset of any size does better than the first that many of these.
Indices first_allowed(const SideConditions& side, const Indices& order, Index k) {
  Allowance allowance(side);
  Indices taken;
  for (auto column = order.begin(); column != order.end() && count(taken) < k; ++column) {
    if (!allowance.has_room(*column)) continue;
    allowance.take(*column);
    taken.push_back(*column);
  }
  return taken;
}

Indices first_of(const Indices& columns, Index size) { return {columns.begin(), columns.begin() + size}; }

Vec running_sums(const PerColumn& values, const Indices& columns) {
  Vec sums = Vec::Zero(count(columns) + 1);
  Wide sum = 0;
  for (Index i = 0; i < count(columns); ++i) sums[i + 1] = static_cast<double>(sum += values[columns[i]]);
  return sums;
}

// Ten bounds of 0.1 must allow a total of 1.
bool brackets(double least, double total, double most) {
  return least <= total + 1e-14 * std::abs(total) && total - 1e-14 * std::abs(total) <= most;
}

// Bounds that differ, and that exclude zero, make this a knapsack problem. It is searched depth first.
class TotalSearch {
 public:
  TotalSearch(const SideConditions& side, Indices by_upper, Vec least)
      : side_(side),
        bounds_(bounds_of(side.lower, side.upper)),
        order_(std::move(by_upper)),
        least_(std::move(least)),
        allowance_(side) {}

  bool extend(Index from, Index wanted, double low, double high) {
    if (wanted == 0) return brackets(low, *side_.total, high);
    for (Index i = from; i + wanted <= count(order_) && --patience_ > 0; ++i) {
      const Index j = order_[i];
      if (!brackets(low + least_[wanted], *side_.total, high + size_product(wanted) * bounds_.upper[j]))
        break;
      if (!allowance_.has_room(j) || (i > from && are_alike(order_[i - 1], j))) continue;
      allowance_.take(j);
      chosen_.push_back(j);
      if (extend(i + 1, wanted - 1, low + bounds_.lower[j], high + bounds_.upper[j])) return true;
      chosen_.pop_back();
      allowance_.take(j, -1);
    }
    return false;
  }

  const Indices& chosen() const { return chosen_; }
  bool gave_up() const { return patience_ <= 0; }

 private:
  bool are_alike(Index a, Index b) const {
    return bounds_.lower[a] == bounds_.lower[b] && bounds_.upper[a] == bounds_.upper[b] &&
           (side_.groups.empty() || side_.groups[a] == side_.groups[b]);
  }

  const SideConditions& side_;
  Faces bounds_;
  Indices order_;
  Vec least_;  // The lowest sum of so many lower bounds.
  Allowance allowance_;
  Indices chosen_;
  Index patience_ = 20'000'000;  // A tenth of a second.
};

// Under a total, sorting finds the support only while the columns are interchangeable.
bool has_projection(const SideConditions& side) {
  if (side.hierarchy || !side.total) return !side.hierarchy;
  const Faces bounds = bounds_of(side.lower, side.upper);
  for (Index j = 1; j < std::max(count(side.lower), count(side.upper)); ++j) {
    if (bounds.lower[j] != bounds.lower[0] || bounds.upper[j] != bounds.upper[0]) return false;
  }
  return side.groups.empty() || bounds.lower[0] >= 0 || bounds.upper[0] <= 0;
}

// The nearest values between the bounds that have this sum: all shift by one amount, and are then clipped.
Vec shifted_to_total(Vec values, double low, double high, double total) {
  const auto clipped = [&](double shift) { return Vec((values.array() - shift).max(low).min(high)); };
  if (std::abs(clipped(0).sum() - total) <= 4 * kEpsilon * clipped(0).lpNorm<1>()) return clipped(0);
  // The second round starts from the first's shift, so that a total far below the values keeps its digits.
  for (int round = 0; round < 2; ++round) {
    double below = values.minCoeff() - total / size_product(values.size());
    double above = values.maxCoeff() - total / size_product(values.size());
    for (int halving = 0; halving < 100; ++halving) {
      const double middle = (below + above) / 2;
      (clipped(middle).sum() > total ? below : above) = middle;
    }
    values.array() -= above;
  }
  return clipped(0);
}

// The projection keeps the order of the values, so its support is some of the highest and some of the lowest.
void project_with_total(const SideConditions& side, Index k, VecRef values) {
  const Faces bounds = bounds_of(side.lower, side.upper);
  const double low = bounds.lower[0];
  const double high = bounds.upper[0];
  const Indices all = sequence(0, values.size());
  Indices order = by_falling(all, [&](Index j) { return values[j]; });
  const Indices highest = first_allowed(side, order, k);
  std::reverse(order.begin(), order.end());
  const Indices lowest = first_allowed(side, order, k);
  Vec best = Vec::Zero(values.size());
  double best_gain = *side.total == 0 ? 0.0 : -kInfinity;
  for (Index size = low <= 0 && high >= 0 ? count(highest) : 1; size > 0 && size <= count(highest); ++size) {
    if (!brackets(size_product(size) * low, *side.total, size_product(size) * high)) continue;
    for (Index top = low >= 0 ? size : 0; top <= (high <= 0 && low < 0 ? 0 : size); ++top) {
      checkpoint();
      const Indices support = joined(first_of(highest, top), first_of(lowest, size - top));
      const Vec given = pick_rows(values, support);
      const Vec found = shifted_to_total(given, low, high, *side.total);
      if (const double gain = found.dot(2 * given - found); gain > best_gain) {
        best_gain = gain;
        best = spread_rows(found, support, values.size());
      }
    }
  }
  values = best;
}

}  // namespace

void check_conditions(const SideConditions& side) {
  check_bounds(side.lower, side.upper, "Sparse");
  require(std::isfinite(side.total.value_or(0)), "Sparse has total=", side.total.value_or(0),
          "; it must be finite.");
  require(side.per_group >= 1, "Sparse has per_group=", side.per_group, "; it must be 1 or more.");
  if (!side.hierarchy) return;
  require(!side.total, "Sparse cannot take both hierarchy and total; leave one out.");
  for (const std::vector<double>* bounds : {&side.lower, &side.upper}) {
    require(
        std::count(bounds->begin(), bounds->end(), 0.0) == 0,
        "Sparse cannot take hierarchy with positive=True, or with a lower or upper bound of 0, at which a "
        "divisor could vanish; leave one out, or move the bound off 0.");
  }
}

void check_conditions(const SideConditions& side, Index features) {
  check_bound_count(side.lower, side.upper, features, "Sparse");
  if (!side.groups.empty()) check_groups(side.groups, features);
}

bool are_equal(const SideConditions& a, const SideConditions& b) {
  return std::tie(a.lower, a.upper, a.total, a.groups, a.per_group, a.hierarchy) ==
         std::tie(b.lower, b.upper, b.total, b.groups, b.per_group, b.hierarchy);
}

SideConditions conditions_on(const SideConditions& side, const Indices& columns) {
  return {values_of(side.lower, columns),
          values_of(side.upper, columns),
          side.total,
          side.groups.empty() ? Indices() : pick(side.groups, columns),
          side.per_group,
          side.hierarchy};
}

void state_conditions(const SideConditions& side, Index k, Traits& traits) {
  traits.method = Method::conditioned;
  traits.side = &side;
  traits.bounds = bounds_of(side.lower, side.upper);
  traits.projects = has_projection(side);
  traits.largest_count = [&side, unlimited = traits.largest_count](Index features, Index targets) {
    const Index most = unlimited(features, targets);
    return side.groups.empty() ? most : count(first_allowed(side, sequence(0, count(side.groups)), most));
  };
  if (!side.total) return;
  traits.why_empty = [&side, k](Index features, const Indices& kept) {
    return first_support(side, k, complement(kept, features)).why_none;
  };
}

FirstSupport first_support(const SideConditions& side, Index k, const Indices& free) {
  const double total = side.total.value_or(0);
  if (total == 0) return {};
  const Faces bounds = bounds_of(side.lower, side.upper);
  const Indices by_upper = by_falling(free, [&](Index j) { return bounds.upper[j]; });
  const Indices highest = first_allowed(side, by_upper, k);
  const Indices lowest = first_allowed(side, by_falling(free, [&](Index j) { return -bounds.lower[j]; }), k);
  const Vec most = running_sums(bounds.upper, highest);
  const Vec least = running_sums(bounds.lower, lowest);
  const Vec least_of_highest = running_sums(bounds.lower, highest);
  const Vec most_of_lowest = running_sums(bounds.upper, lowest);
  TotalSearch search(side, by_upper, least);
  for (Index size = 1; size <= count(highest); ++size) {
    if (brackets(least_of_highest[size], total, most[size])) return {first_of(highest, size), ""};
    if (brackets(least[size], total, most_of_lowest[size])) return {first_of(lowest, size), ""};
    if (brackets(least[size], total, most[size]) && search.extend(0, size, 0, 0))
      return {search.chosen(), ""};
  }
  const std::string which = sentence("Sparse with k=", k, " and total=", total);
  if (search.gave_up())
    return {
        {},
        which +
            " may be empty: a long search found no columns whose bounds allow that sum. Widen the bounds."};
  const std::string allowed =
      sentence(count(highest), " coefficient(s) that k, the groups and the columns allow");
  const char* cure = " Raise k, widen the bounds or change total.";
  if (total > most.maxCoeff())
    return {{}, sentence(which, " is empty: the ", allowed, " sum to at most ", most.maxCoeff(), ".", cure)};
  if (total < least.minCoeff())
    return {{},
            sentence(which, " is empty: the ", allowed, " sum to at least ", least.minCoeff(), ".", cure)};
  return {{}, sentence(which, " is empty: no choice of columns has bounds that allow that sum.", cure)};
}

void project_with_conditions(const SideConditions& side, Index k, VecRef values) {
  require(has_projection(side),
          "Sparse has no exact projection with hierarchy, or with a total beside bounds that "
          "differ, or beside groups and both signs; fit the model instead.");
  if (side.total) {
    const std::string reason = first_support(side, k, sequence(0, values.size())).why_none;
    require(reason.empty(), reason);
    return project_with_total(side, k, values);
  }
  const Faces bounds = bounds_of(side.lower, side.upper);
  const Vec clipped = Vec::NullaryExpr(
      values.size(), [&](Index j) { return std::clamp(values[j], bounds.lower[j], bounds.upper[j]); });
  const double largest = std::max(values.lpNorm<Eigen::Infinity>(), 1e-300);  // Keeps the squares in range.
  const Vec gains = (clipped / largest).cwiseProduct((2 * values - clipped) / largest);
  const Indices useful =
      where(values.size(), [&](Index j) { return gains[j] > 0 || clipped[j] == values[j]; });
  const Indices support = first_allowed(side, by_falling(useful, [&](Index j) { return gains[j]; }), k);
  values = spread_rows(pick_rows(clipped, support), support, values.size());
}

}  // namespace bestlin
