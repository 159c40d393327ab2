#include "solver/proof/branching.hpp"

#include "solver/proof/dual_bound.hpp"
#include "solver/proof/last_places.hpp"

namespace bestlin {
namespace {

constexpr Index kLargestInverse = 256;
constexpr Index kLeadersAtOnce = 16;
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
  const double length = std::sqrt(node.target_blur) + beta.cwiseAbs().dot(node.blur.head(n).cwiseSqrt());
  const double error = 4 * kGramError * length;
  return {node.value - beta.dot(node.correlation.head(n) - g) - error * length,
          (g.array().abs() + error * node.blur.head(n).array().sqrt()).square() / delta, node.places};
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
class Diver {
 public:
  Diver(Node node, Contest& contest, double delta) : contest_(&contest), delta_(delta) {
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

  Diver split() {
    Diver other(std::move(stack_[0]), *contest_, delta_);
    stack_.erase(stack_.begin());
    return other;
  }

  void step() {
    Node& node = stack_.back();
    if (node.bound > contest_->bar() || finishes(node) || is_pruned(node)) return stack_.pop_back();
    if (node.size() <= node.places) return;
    const bool is_bounded = node.whole || has_relaxed_;
    if (node.places == 3 && node.size() > 3 && !node.needs_rows(node.size() - 1, contest_->bar())) {
      Index leaders = 1;
      while (!is_bounded && leaders < std::min(kLeadersAtOnce, node.size() - 3) &&
             !node.needs_rows(node.size() - 1 - leaders, contest_->bar()))
        ++leaders;
      try_triples(node, leaders, *contest_);
      for (; leaders > 0; --leaders) node.drop_last();
      node.bound = std::max(node.bound, bound_without_);
      return;
    }
    Node child = node.with_last(*contest_);
    node.drop_last();
    node.bound = std::max(node.bound, bound_without_);
    // Another column in place of an idle one can only do better.
    if (!(child.has_idle_member && contest_->wants_one())) stack_.push_back(std::move(child));
  }

 private:
  bool finishes(const Node& node) const {
    if (node.size() <= node.places || node.places == 0) {
      if (node.size() == node.places || node.places == 0 || contest_->wants_one())
        contest_->offer(node.places == 0 ? node.members : joined(node.members, node.open));
    } else if (node.places == 1) {
      for (const Index column : node.open) contest_->offer(joined(node.members, {column}));
    } else if (node.places == 2) {
      try_pairs(node, *contest_);
    } else {
      return false;
    }
    return true;
  }

  // Unless it is, this leaves the column to branch on last.
  bool is_pruned(Node& node) {
    const double bar = contest_->bar();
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
      const double before = volume(node.size());
      wins_ += volume(screen(node, dual, bar)) / before;
      strongest = place_of(node.open, column);
      has_relaxed_ = strongest < node.size();
      if (!has_relaxed_) bound_without_ = 0;
    }
    if (!has_relaxed_) {
      const Index n = node.size();
      const Vec scores =
          node.whole
              ? drop_costs(node)
              : Vec(node.correlation.head(n).array().square() / (node.gram.diagonal().head(n).array().abs() +
                                                                 1e-12 * node.blur.head(n).array() + 1e-300));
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
    if (delta_ < kLeastDelta || !(contest_->bar() < kInfinity)) return false;
    tries_ *= 0.999;
    wins_ *= 0.999;
    return wins_ + 4 >= (node.whole ? 0.35 : 0.05) * tries_;
  }

  Contest* contest_;
  double delta_;
  std::vector<Node> stack_;
  double tries_ = 0;
  double wins_ = 0;
  bool has_relaxed_ = false;  // These two are of the last is_pruned().
  double bound_without_ = 0;
};

// Fewer columns have a larger δ, which rules more out. Returns the last.
double screen_root(Node& root, const Contest& contest, double& bound) {
  double delta = contest.ridge();
  for (bool has_shrunk = true; has_shrunk && root.size() > root.places && root.places > 2;) {
    const Index n = root.size();
    const auto screens = [&] {
      if (delta < kLeastDelta || !(contest.bar() < kInfinity)) return false;
      const DualBound dual = dual_bound(root, delta, contest.bar(), kRootRounds);
      bound = root.bound = std::max(root.bound, dual.value);
      return root.bound <= contest.bar() && 8 * screen(root, dual, contest.bar()) > n;
    };
    has_shrunk = screens();
    if (has_shrunk) continue;
    if (n > contest.x().rows() || root.size() <= root.places || root.bound > contest.bar()) break;
    const Index left = root.size();
    const double larger =
        least_eigenvalue(root.gram.topLeftCorner(left, left), 4 * kGramError * root.blur.head(left).sum());
    if (larger <= 1.05 * delta) break;
    delta = larger;
    has_shrunk = screens();
  }
  return delta;
}

}  // namespace

void branch_and_bound(Node root, Contest& contest, double& bound, const std::function<void()>& report) {
  constexpr double kLongestSlice = 0.004;  // Seconds, after which idle threads get work.
  root.bound = bound;
  const double delta = screen_root(root, contest, bound);
  if (volume(root.size(), root.size(), root.places - 3) > kMostEntries && root.bound <= contest.bar()) return;
  std::vector<Diver> divers;
  divers.emplace_back(std::move(root), contest, delta);
  for (double slice = 1e-4; !divers.empty(); slice = std::min(2 * slice, kLongestSlice)) {
    const double end = seconds_now() + slice;
    std::atomic<bool> is_one_idle{false};
    parallel_for(count(divers), 1e9, [&](Index d) {
      Diver& diver = divers[d];
      const bool lacks_partners = count(divers) < session_threads();
      do {
        checkpoint();
        diver.step();
      } while (!diver.is_done() && seconds_now() < end &&
               !(diver.can_split() && (is_one_idle || (lacks_partners && slice > 1e-3))));
      is_one_idle = true;
    });
    divers.erase(
        std::remove_if(divers.begin(), divers.end(), [](const Diver& diver) { return diver.is_done(); }),
        divers.end());
    double least = kInfinity;
    for (const Diver& diver : divers) least = std::min(least, diver.bound());
    bound = std::max(bound, least);
    while (count(divers) < session_threads()) {
      Diver* largest = nullptr;
      for (Diver& diver : divers) {
        if (diver.can_split() && (largest == nullptr || diver.oldest_size() > largest->oldest_size()))
          largest = &diver;
      }
      if (largest == nullptr) break;
      Diver other = largest->split();
      divers.push_back(std::move(other));
    }
    report();
  }
}

}  // namespace bestlin
