#include "solver/proof/screening.hpp"

#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "solver/proof/dual_bound.hpp"
#include "solver/subset/refit.hpp"
#include "solver/working_set.hpp"

namespace bestlin {

namespace {

constexpr Index kFewest = 500;  // Up to here the whole Gram matrix is cheap.
constexpr Index kLargestRelaxed = 4000;
constexpr Index kRelaxingRounds = 200;

// The dual bound on all the columns, with δ the ridge: its β comes from a working set, and its gains from a
// pass.
class WideBound {
 public:
  WideBound(const Objective& objective, Index target, double ridge, double bar, const Indices& first)
      : objective_(objective),
        target_(target),
        ridge_(ridge),
        bar_(bar),
        set_(objective, {target, target + 1}) {
    set_.add(first);
    set_.add_best(objective.correlation().col(target).cwiseAbs(), 128, 0);
  }

  // For the subsets that hold all of `in`, none of `out`, and `places` others. Both lists are of the first
  // columns.
  DualBound of(const Indices& in, const Indices& out, Index places) {
    while (true) {
      extend_all({&set_});
      const Vec beta = relax(set_.positions_of(in), set_.positions_of(out), places);
      const Rounding& rounding = set_.quadratic().rounding;
      const Residual residual = objective_.residual(set_.columns(), beta, target_);
      const double error = 4 * rounding.correlation(beta) + rounding.target;
      Vec gains = (residual.neg_gradient.col(0).array().abs() + error).square() / ridge_;
      const double base =
          residual.rss + 2 * beta.dot(pick_rows(residual.neg_gradient, set_.columns()).col(0)) -
          2 * error * (beta.lpNorm<1>() + std::sqrt(residual.rss)) - pick_rows(gains, in).sum();
      for (const Index j : joined(in, out)) gains[j] = 0;
      DualBound dual(base, gains, places);
      if (dual.value > bar_ || set_.size() >= kLargestRelaxed ||
          set_.add_best(std::move(gains), 128 + set_.size() / 2, dual.last_in * 0.999) == 0)
        return dual;
    }
  }

 private:
  Vec relax(const Indices& in, const Indices& out, Index places) {
    const Quadratic& quadratic = set_.quadratic();
    const Indices open = complement(joined(in, out), set_.size());
    const Refit fixed(quadratic, ridge_, in);
    const Mat on_fixed = fixed.factor.forward(pick_block(quadratic.gram, fixed.support(), open));
    Mat gram = pick_block(quadratic.gram, open, open) - gram_of(on_fixed);
    gram.diagonal().array() += ridge_;
    const Vec correlation =
        pick_rows(quadratic.correlation, open) - transposed_times(on_fixed, fixed.whitened);
    beta_.conservativeResizeLike(Vec::Zero(set_.size()));
    Vec own = pick_rows(beta_, open);
    Relaxation{gram, correlation, fixed.value, ridge_, places}.improve(own, threshold_, bar_,
                                                                       kRelaxingRounds);
    return beta_ = spread_rows(own, open, set_.size()) +
                   spread_rows(fixed.factor.backward(fixed.whitened - times(on_fixed, own)), fixed.support(),
                               set_.size());
  }

  const Objective& objective_;
  Index target_;
  double ridge_;
  double bar_;
  WorkingSet set_;
  Vec beta_;
  double threshold_ = 0;
};

}  // namespace

// A member without which no subset can win is fixed, and that tightens the bound for the rest.
Indices safe_screen(const Objective& objective, Index target, Index k, double ridge, const Solution& start,
                    double& bound) {
  Indices columns = objective.varying_columns();
  if (ridge == 0 || count(columns) <= kFewest || k == 0) return columns;
  const double bar = start.value * (1 - kProofTolerance / 2);
  WideBound wide(objective, target, ridge, bar, start.columns);
  const Indices strongest = pick(start.columns, ranked(start.beta.col(0).cwiseAbs(), k - 1, 0));
  for (Indices fixed;;) {
    const Index places = k - count(fixed);
    const DualBound dual = wide.of(fixed, {}, places);
    bound = std::max(bound, std::min(dual.value, bar));
    columns = filtered(std::move(columns), [&](Index j) { return dual.with(j) <= bar; });
    if (count(columns) <= kFewest / 4 || fixed.size() == strongest.size()) break;
    const Index next = strongest[fixed.size()];
    if (dual.without(next) <= bar && wide.of(fixed, {next}, places).value <= bar) break;
    fixed.push_back(next);
  }
  columns = joined(std::move(columns), start.columns);
  sort_unique(columns);
  return columns;
}

Indices best_alone(const Objective& objective, Index target, double ridge, const Solution& start,
                   Index wanted) {
  constexpr Index kSpare = 256;  // For those whose gains rounding has put out of order.
  Vec gains = objective.correlation().col(target).array().square() /
              (objective.variance().array().max(kLeastVariance) + ridge);
  for (const Index j : objective.kept()) gains[j] = -1;
  Indices columns = joined(highest(gains, wanted + kSpare, -1), start.columns);
  sort_unique(columns);
  return columns;
}

void drop_copies(Node& root, const Incumbents& incumbents) {
  const auto is_copy = [&](Index j, Index i) {
    const double entry = root.gram(i, j);
    if (entry * entry < (1 - 1e-10) * root.gram(i, i) * root.gram(j, j) || root.gram(i, i) == 0) return false;
    // The Gram matrix cannot tell a copy from a column that differs a little, if only by its own rounding.
    return incumbents.regress({root.open[i]}, {root.open[j]}).left.col(0).squaredNorm() <=
           1e-28 * root.gram(j, j);
  };
  const Indices copies = where(root.size(), [&](Index j) {
    for (Index i = 0; i < j; ++i) {
      if (is_copy(j, i)) return true;
    }
    return root.gram(j, j) == 0;
  });
  for (auto j = copies.rbegin(); j != copies.rend(); ++j) {
    root.move_to_end(*j);
    root.drop_last();
  }
}

}  // namespace bestlin
