#include "solver/proof/branching.hpp"

#include "solver/proof/dual_bound.hpp"
#include "solver/proof/enumeration.hpp"

namespace bestlin {
namespace {

constexpr Index kLargestInverse = 256;
constexpr Index kPivotsAtOnce = 16;
// A larger node keeps all the threads busy, and is too large to have many of.
constexpr Index kLargestShared = 1024;
constexpr double kMostEntries = 4e8;  // In the nodes of one stack.
constexpr double kLeastDelta = 1e-3;
constexpr Index kRootRounds = 200;
constexpr Index kNodeRounds = 12;

DualBound dual_bound(Node& node, double delta, double bar, Index rounds) {
  const Index n = node.size();
  auto beta = node.relaxed.head(n);
  const Relaxation relaxation{node.gram.topLeftCorner(n, n), node.correlation.head(n), node.value, delta,
                              node.places};
  const Vec g = relaxation.improve(beta, node.threshold, bar, rounds);
  const double length =
      std::sqrt(node.target_error_bound) + beta.cwiseAbs().dot(node.error_bound.head(n).cwiseSqrt());
  const double error = 4 * kGramError * length;
  return {node.value - beta.dot(node.correlation.head(n) - g) - error * length,
          (g.array().abs() + error * node.error_bound.head(n).array().sqrt()).square() / delta, node.places};
}

// Drops the columns that the bound rules out. Returns how many.
Index screen(Node& node, const DualBound& dual, double bar) {
  const Indices out = where(node.size(), [&](Index j) { return dual.with(j) > bar; });
  if (3 * count(out) > node.size() && node.whole) {
    node.whole.reset();  // A new inverse is the cheaper.
    node.invertible_below = node.size();
  }
  for (auto j = out.rbegin(); j != out.rend(); ++j) {
    node.move_to_end(*j);
    node.drop_last();
  }
  return count(out);
}

// A stack of nodes, of which the last is being worked on. A node stays until it is finished, so that its
// bound counts.
class DepthFirst {
 public:
  DepthFirst(Node node, Incumbents& incumbents, double delta) : incumbents_(&incumbents), delta_(delta) {
    stack_.push_back(std::move(node));
  }

  bool is_done() const { return stack_.empty(); }
  bool can_split() const { return stack_.size() > 1 && stack_[0].size() <= kLargestShared; }
  Index oldest_size() const { return stack_[0].size() * stack_[0].places; }
  double bound() const {
    double least = kInfinity;
    for (const Node& node : stack_) least = std::min(least, node.bound);
    return least;
  }

  DepthFirst split() {
    DepthFirst other(std::move(stack_[0]), *incumbents_, delta_);
    stack_.erase(stack_.begin());
    return other;
  }

  void step() {
    Node& node = stack_.back();
    if (node.bound > incumbents_->bar() || finishes(node) || is_pruned(node)) return stack_.pop_back();
    if (node.size() <= node.places) return;
    const bool is_bounded = node.whole || has_relaxed_;
    if (node.places == 3 && node.size() > 3 && !node.needs_rows(node.size() - 1, incumbents_->bar())) {
      Index pivots = 1;
      while (!is_bounded && pivots < std::min(kPivotsAtOnce, node.size() - 3) &&
             !node.needs_rows(node.size() - 1 - pivots, incumbents_->bar()))
        ++pivots;
      try_triples(node, pivots, *incumbents_);
      for (; pivots > 0; --pivots) node.drop_last();
      node.bound = std::max(node.bound, bound_without_);
      return;
    }
    Node child = node.with_last(*incumbents_);
    node.drop_last();
    node.bound = std::max(node.bound, bound_without_);
    // Another column in place of an idle one can only do better.
    if (!(child.has_idle_member && incumbents_->wants_one())) stack_.push_back(std::move(child));
  }

 private:
  bool finishes(const Node& node) const {
    if (node.size() <= node.places || node.places == 0) {
      if (node.size() == node.places || node.places == 0 || incumbents_->wants_one())
        incumbents_->offer(node.places == 0 ? node.members : joined(node.members, node.open));
    } else if (node.places == 1) {
      for (const Index column : node.open) incumbents_->offer(joined(node.members, {column}));
    } else if (node.places == 2) {
      try_pairs(node, *incumbents_);
    } else {
      return false;
    }
    return true;
  }

  // Unless it is, this leaves the column to branch on last.
  bool is_pruned(Node& node) {
    const double bar = incumbents_->bar();
    bound_without_ = 0;
    has_relaxed_ = false;
    if (!node.whole && node.size() < node.invertible_below && node.size() <= kLargestInverse) node.invert();
    if (node.whole) {
      // Of any places + 1 columns, one must go.
      Vec costs = drop_costs(node);
      std::nth_element(costs.begin(), costs.begin() + node.places, costs.end(), std::greater<>());
      node.bound = std::max(node.bound, node.whole->value + costs[node.places] - node.whole->error);
      if (node.bound > bar) return true;
    }
    Index strongest = 0;
    if (relaxing_pays(node)) {
      const DualBound dual = dual_bound(node, delta_, bar, kNodeRounds);
      node.bound = std::max(node.bound, dual.value);
      ++tries_;
      wins_ += node.bound > bar ? 1.0 : 0.0;
      if (node.bound > bar) return true;
      node.relaxed.head(node.size()).cwiseAbs().maxCoeff(&strongest);
      const Index column = node.open[strongest];
      bound_without_ = dual.without(strongest);
      const double before = size_product(node.size());
      wins_ += size_product(screen(node, dual, bar)) / before;
      strongest = place_of(node.open, column);
      has_relaxed_ = strongest < node.size();
      if (!has_relaxed_) bound_without_ = 0;
    }
    if (!has_relaxed_) {
      const Index n = node.size();
      const Vec scores = node.whole ? drop_costs(node)
                                    : Vec(node.correlation.head(n).array().square() /
                                          (node.gram.diagonal().head(n).array().abs() +
                                           1e-12 * node.error_bound.head(n).array() + 1e-300));
      scores.maxCoeff(&strongest);
    }
    node.move_to_end(strongest);
    return false;
  }

  static Vec drop_costs(const Node& node) {
    return node.whole->coef.head(node.size())
        .cwiseAbs2()
        .cwiseQuotient(node.whole->inverse.diagonal().head(node.size()));
  }

  // The dual bound costs several times the drop bound, so it goes on only where it keeps winning.
  bool relaxing_pays(const Node& node) {
    if (delta_ < kLeastDelta || !(incumbents_->bar() < kInfinity)) return false;
    tries_ *= 0.999;
    wins_ *= 0.999;
    return wins_ + 4 >= (node.whole ? 0.35 : 0.05) * tries_;
  }

  Incumbents* incumbents_;
  double delta_;
  std::vector<Node> stack_;
  double tries_ = 0;
  double wins_ = 0;
  bool has_relaxed_ = false;  // These two are of the last is_pruned().
  double bound_without_ = 0;
};

// Fewer columns have a larger δ, which rules more out. Returns the last.
double screen_root(Node& root, const Incumbents& incumbents, double& bound) {
  double delta = incumbents.ridge();
  for (bool has_shrunk = true; has_shrunk && root.size() > root.places && root.places > 2;) {
    const Index n = root.size();
    const auto screens = [&] {
      if (delta < kLeastDelta || !(incumbents.bar() < kInfinity)) return false;
      const DualBound dual = dual_bound(root, delta, incumbents.bar(), kRootRounds);
      bound = root.bound = std::max(root.bound, dual.value);
      return root.bound <= incumbents.bar() && 8 * screen(root, dual, incumbents.bar()) > n;
    };
    has_shrunk = screens();
    if (has_shrunk) continue;
    if (n > incumbents.x().rows() || root.size() <= root.places || root.bound > incumbents.bar()) break;
    const Index left = root.size();
    const double larger = least_eigenvalue(root.gram.topLeftCorner(left, left),
                                           4 * kGramError * root.error_bound.head(left).sum());
    if (larger <= 1.05 * delta) break;
    delta = larger;
    has_shrunk = screens();
  }
  return delta;
}

}  // namespace

void branch_and_bound(Node root, Incumbents& incumbents, double& bound, const std::function<void()>& report) {
  constexpr double kLongestSlice = 0.004;  // Seconds, after which idle threads get work.
  root.bound = bound;
  const double delta = screen_root(root, incumbents, bound);
  if (size_product(root.size(), root.size(), root.places - 3) > kMostEntries &&
      root.bound <= incumbents.bar())
    return;
  std::vector<DepthFirst> searches;
  searches.emplace_back(std::move(root), incumbents, delta);
  for (double slice = 1e-4; !searches.empty(); slice = std::min(2 * slice, kLongestSlice)) {
    const double end = seconds_now() + slice;
    std::atomic<bool> is_one_idle{false};
    parallel_for(count(searches), 1e9, [&](Index d) {
      DepthFirst& search = searches[d];
      const bool lacks_partners = count(searches) < session_threads();
      do {
        checkpoint();
        search.step();
      } while (!search.is_done() && seconds_now() < end &&
               !(search.can_split() && (is_one_idle || (lacks_partners && slice > 1e-3))));
      is_one_idle = true;
    });
    searches.erase(std::remove_if(searches.begin(), searches.end(),
                                  [](const DepthFirst& search) { return search.is_done(); }),
                   searches.end());
    double least = kInfinity;
    for (const DepthFirst& search : searches) least = std::min(least, search.bound());
    bound = std::max(bound, least);
    while (count(searches) < session_threads()) {
      DepthFirst* largest = nullptr;
      for (DepthFirst& search : searches) {
        if (search.can_split() && (largest == nullptr || search.oldest_size() > largest->oldest_size()))
          largest = &search;
      }
      if (largest == nullptr) break;
      DepthFirst other = largest->split();
      searches.push_back(std::move(other));
    }
    report();
  }
}

}  // namespace bestlin
