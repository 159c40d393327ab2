#include "solver/proof/enumeration.hpp"

#include "kernels/kernels.hpp"

namespace bestlin {
namespace {

// A tile of the Gram matrix stays in L2 for all the pivots, and a pivot's vectors in L1 for the whole tile.
constexpr Index kTileHeight = 512;
constexpr Index kTileWidth = 64;

// The pairs among a node's first columns, with the next one, if any, regressed out.
class Pairs {
 public:
  Pairs(const Node& node, Index size, Incumbents& incumbents)
      : node_(node),
        incumbents_(incumbents),
        size_(size),
        values_(size, kVectors),
        value_(node.value),
        target_error_bound_(node.target_error_bound) {
    of(kShared).setZero();
    of(kVariance) = node.gram.diagonal().head(size);
    of(kCorrelation) = node.correlation.head(size);
    of(kErrorBound) = node.error_bound.head(size);
    if (size < node.size()) regress_out(size);
    set_bars();
  }

  void scan(Range js, Range ls) const {
    kernels::Count found[kTileWidth];
    const kernels::Count hits = kernels::active().pairs(
        {node_.gram.data(), node_.gram.outerStride(), &at(0, kShared), &at(0, kVariance),
         &at(0, kCorrelation), &at(0, kInverse), &at(0, kNeed), &at(0, kMargin), js.begin,
         std::min(js.end, size_), ls.begin, ls.end, found});
    for (Index i = 0; i < hits; ++i) {
      const Index j = found[i];
      for (Index l = ls.begin; l < std::min(ls.end, j); ++l) {
        if (at(l, kInverse) == 0 || !may_win(j, l)) continue;
        Indices columns = joined(node_.members, {node_.open[j], node_.open[l]});
        if (size_ < node_.size()) columns.push_back(node_.open[size_]);
        incumbents_.offer(std::move(columns));
      }
    }
  }

 private:
  enum Vector { kShared, kVariance, kCorrelation, kErrorBound, kInverse, kNeed, kMargin, kVectors };
  static constexpr double kHuge = 1e100;

  Eigen::ArrayXXd::ColXpr of(Vector which) { return values_.col(which); }
  const double& at(Index j, Vector which) const { return values_(j, which); }

  void regress_out(Index pivot) {
    const double inverse = 1 / node_.gram(pivot, pivot);
    const double coef = node_.correlation[pivot] * inverse;
    const auto entries = node_.gram.col(pivot).head(size_).array();
    of(kShared) = entries * std::sqrt(inverse);
    of(kVariance) -= of(kShared).square();
    of(kCorrelation) -= coef * entries;
    of(kErrorBound) += entries.square() * (inverse * inverse * node_.error_bound[pivot]);
    value_ -= coef * node_.correlation[pivot];
    target_error_bound_ += coef * coef * node_.error_bound[pivot];
  }

  // Of a column that is exactly dependent, the correlation is rounding too.
  static bool is_idle(double variance, double correlation, double error_bound, double target_error_bound,
                      double value) {
    return variance <= 4 * kGramError * error_bound &&
           std::abs(correlation) + kGramError * std::sqrt(error_bound * target_error_bound) <=
               1e-11 * std::sqrt(error_bound * std::max(value, 0.0));
  }
  bool is_idle(Index j) const {
    return is_idle(at(j, kVariance), at(j, kCorrelation), at(j, kErrorBound), target_error_bound_, value_);
  }
  bool is_in_doubt(Index j) const { return !(at(j, kVariance) > 100 * kGramError * at(j, kErrorBound)); }

  // What j leaves above the bar, less its error.
  double need_of(Index j, double inverse, double bar) const {
    const double coef = at(j, kCorrelation) * inverse;
    return value_ - coef * at(j, kCorrelation) -
           2 * kGramError * (target_error_bound_ + coef * coef * at(j, kErrorBound)) - bar;
  }

  void set_bars() {
    const double bar = incumbents_.bar();
    const double largest_error_bound = of(kErrorBound).maxCoeff();
    const double largest_variance = of(kVariance).maxCoeff();
    Indices idle;
    for (Index j = 0; j < size_; ++j) {
      const bool is_doubted = is_in_doubt(j);
      if (is_doubted && incumbents_.wants_one() && is_idle(j)) idle.push_back(j);
      const double inverse = values_(j, kInverse) = is_doubted ? 1.0 : 1 / at(j, kVariance);
      const double need = is_doubted ? 0.0 : need_of(j, inverse, bar);
      values_(j, kNeed) = need > 0 ? need : 1.0;
      values_(j, kMargin) =
          need > 0 ? 2 * kGramError * (largest_error_bound + largest_variance * inverse * at(j, kErrorBound))
                   : kInfinity;
    }
    // The best subset has no use for these, as long as two others are left.
    for (Index i = 0; i < std::min(count(idle), size_ - 2); ++i) {
      values_(idle[i], kInverse) = 0;
      values_(idle[i], kVariance) = kHuge;
    }
  }

  bool may_win(Index j, Index l) const {
    const double bar = incumbents_.bar();
    if (bar < 0) return false;
    if (is_in_doubt(j)) return true;
    const double inverse = at(j, kInverse);
    const double need = need_of(j, inverse, bar);
    const double entry = node_.gram(l, j) - at(j, kShared) * at(l, kShared);
    const double weight = entry * inverse;
    const double variance = at(l, kVariance) - weight * entry;
    const double left = at(l, kCorrelation) - weight * at(j, kCorrelation);
    const double error_bound = at(l, kErrorBound) + weight * weight * at(j, kErrorBound);
    if (!(need > 0)) return true;
    const double coef = at(j, kCorrelation) * inverse;
    return left * left > need * (variance - 2 * kGramError * error_bound) &&
           !is_idle(variance, left, error_bound, target_error_bound_ + coef * coef * at(j, kErrorBound),
                    need + bar);
  }

  const Node& node_;
  Incumbents& incumbents_;
  Index size_;
  Eigen::ArrayXXd values_;
  double value_;
  double target_error_bound_;
};

void scan_all(const std::vector<Pairs>& all, Index size) {
  const Index strips = ceil_div(size, kTileWidth);
  parallel_for(strips, size_product(size, size, all.size()), [&](Index strip) {
    const Index first = (strips - 1 - strip) * kTileWidth;  // The longest first.
    for (Index top = 0; top < std::min(first + kTileWidth, size); top += kTileHeight) {
      for (const Pairs& pairs : all) pairs.scan({first, first + kTileWidth}, {top, top + kTileHeight});
    }
  });
}

}  // namespace

void try_pairs(const Node& node, Incumbents& incumbents) {
  scan_all({Pairs(node, node.size(), incumbents)}, node.size());
}

void try_triples(const Node& node, Index pivots, Incumbents& incumbents) {
  std::vector<Pairs> all;
  all.reserve(pivots);
  for (Index i = 1; i <= pivots; ++i) all.emplace_back(node, node.size() - i, incumbents);
  scan_all(all, node.size() - 1);
}

}  // namespace bestlin
