#include "objective/nuisance.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"
#include "objective/level_nuisance.hpp"
#include "objective/objective.hpp"
#include "runtime/thresholds.hpp"

namespace bestlin {
namespace {

constexpr Index kLeastRun = 64;  // Fewer indicators cost little as dense columns.

class DenseNuisance final : public Nuisance {
 public:
  DenseNuisance(Indices columns, Mat inverse) : Nuisance(std::move(columns)), inverse_(std::move(inverse)) {}

  Index rank() const override { return inverse_.cols(); }
  double amplification() const override { return inverse_.colwise().norm().maxCoeff(); }
  Mat whiten(const Mat& products) const override { return transposed_times(inverse_, products); }
  Mat coefficients(const Mat& whitened) const override { return times(inverse_, whitened); }

 private:
  Mat inverse_;
};

class GramNuisance final : public Nuisance {
 public:
  GramNuisance(Indices columns, Cholesky factor) : Nuisance(std::move(columns)), factor_(std::move(factor)) {}

  Index rank() const override { return factor_.size(); }
  // Indicators are nearest to dependent where they all but add up to the intercept.
  double amplification() const override {
    return factor_.forward(Vec::Ones(rank())).norm() / std::sqrt(size_product(rank()));
  }
  Mat whiten(const Mat& products) const override {
    return factor_.forward(pick_rows(products, factor_.members()));
  }
  Mat coefficients(const Mat& whitened) const override {
    return spread_rows(factor_.backward(whitened), factor_.members(), count(columns()));
  }

 private:
  Cholesky factor_;
};

// No row has two levels, so the Gram matrix is a diagonal D less U Uᵀ, for the few things that are regressed
// out already. By Woodbury's identity W = [√D⁻¹, D⁻¹ U R⁻¹], where RᵀR = I − Uᵀ D⁻¹ U.
class OneHotNuisance final : public Nuisance {
 public:
  OneHotNuisance(Indices levels, const Eigen::ArrayXd& diagonal, const Mat& low_rank)
      : Nuisance(std::move(levels)), roots_((diagonal > 0).select(diagonal.rsqrt(), 0.0)) {
    const Mat scaled = roots_.cwiseAbs2().asDiagonal() * low_rank;
    const Index width = low_rank.cols();
    // It is singular where the levels add up to the intercept, as in a fold that lacks the first level.
    const Cholesky capacitance(Mat::Identity(width, width) - transposed_times(low_rank, scaled), Vec(),
                               kIndicatorError);
    correction_ = capacitance.forward(pick_columns(scaled, capacitance.members()).transpose());
    rank_ = (diagonal > 0).count() - (width - capacitance.size());
  }

  Index rank() const override { return rank_; }
  double amplification() const override { return std::hypot(roots_.maxCoeff(), correction_.norm()); }
  Mat whiten(const Mat& products) const override {
    Mat whitened = Mat::Zero(roots_.size() + correction_.rows(), products.cols());
    whitened.topRows(roots_.size()) = roots_.asDiagonal() * products;
    add_times(correction_, products, whitened.bottomRows(correction_.rows()));
    return whitened;
  }
  Mat coefficients(const Mat& whitened) const override {
    Mat coef = roots_.asDiagonal() * whitened.topRows(roots_.size());
    add_transposed_times(correction_, whitened.bottomRows(correction_.rows()), coef);
    return coef;
  }

 private:
  Vec roots_;
  Mat correction_;  // The second part of W, transposed.
  Index rank_;
};

// The share of the weight that has a 1, if the column holds only 0 and 1. A constant one counts as all 0.
std::optional<double> share_of_ones(const Objective& objective, Index j) {
  if (objective.is_constant(j)) return 0.0;
  const double mean = objective.average(j);
  const double square = std::pow(objective.norm(j), 2) / objective.weight() + std::pow(objective.mean(j), 2);
  return std::abs(square - mean) <= 1e-9 * mean ? std::optional(mean) : std::nullopt;
}

// Indicators are disjoint if their sum is an indicator too.
bool are_disjoint(const Objective& objective, Indices columns, double share) {
  Probe sum{objective.row_set(), Probe::kNoTarget,
            filtered(std::move(columns), [&](Index j) { return !objective.is_constant(j); }), Vec()};
  sum.values.setOnes(count(sum.columns));
  sum.offset = pick_rows(objective.rows().shifts().x, sum.columns).sum();
  return objective.rows().rss({sum})[0] <= (share + 1e-12) * objective.weight();
}

}  // namespace

std::shared_ptr<const Nuisance> dense_nuisance(Indices columns, Mat inverse_factor) {
  return std::make_shared<DenseNuisance>(std::move(columns), std::move(inverse_factor));
}

std::shared_ptr<const Nuisance> gram_nuisance(const Mat& gram) {
  return std::make_shared<GramNuisance>(sequence(0, gram.cols()), Cholesky(gram, Vec(), kIndicatorError));
}

std::shared_ptr<const Nuisance> one_hot_nuisance(const Vec& diagonal) {
  return std::make_shared<OneHotNuisance>(sequence(0, diagonal.size()), diagonal, Mat(diagonal.size(), 0));
}

std::shared_ptr<const Nuisance> gram_nuisance(const Objective& objective, Indices columns, double ridge) {
  Cholesky factor(objective.gram(columns, count(columns)), ridge * objective.shrinkages(columns),
                  kIndicatorError);
  return std::make_shared<GramNuisance>(std::move(columns), std::move(factor));
}

std::shared_ptr<const Nuisance> one_hot_nuisance(const Objective& objective, Indices levels, double ridge) {
  const Mat low_rank = objective.regressed_out(levels);
  const Vec own = pick_rows(objective.variance(), levels).col(0) + low_rank.rowwise().squaredNorm();
  const Eigen::ArrayXd diagonal = own + ridge * objective.shrinkages(levels);
  return std::make_shared<OneHotNuisance>(std::move(levels), diagonal, low_rank);
}

std::vector<Indices> find_one_hot_runs(const Objective& objective, const Indices& columns) {
  const Index least = threshold(kLeastRun, 3);
  std::vector<Indices> runs;
  for (Index first = 0; first + least <= count(columns);) {
    std::vector<double> shares{0};  // Of the run's first 0, 1, … columns. They cannot pass the whole.
    for (Index i = first; i < count(columns); ++i) {
      const std::optional<double> share = share_of_ones(objective, columns[i]);
      if (!share || shares.back() + *share > 1 + 1e-9) break;
      shares.push_back(shares.back() + *share);
    }
    if (count(shares) <= least) {
      ++first;
      continue;
    }
    // A run that begins in the first half of the shortest one holds all of its second half. Among 0/1 columns
    // that overlap, one pass thus rules out many beginnings.
    const Index half = least / 2;
    if (!are_disjoint(objective, slice(columns, {first + half, first + least}),
                      shares[least] - shares[half])) {
      first += half + 1;
      continue;
    }
    // The next categorical column's first levels may have slipped in. Bisection finds where they begin.
    Index good = 1;
    Index bad = count(shares);
    for (Index size = bad - 1; size > good && bad > least; size = (good + bad) / 2)
      (are_disjoint(objective, slice(columns, {first, first + size}), shares[size]) ? good : bad) = size;
    if (good >= least && shares[good] > 0) runs.push_back(slice(columns, {first, first + good}));
    first += good;
  }
  std::stable_sort(runs.begin(), runs.end(),
                   [](const Indices& a, const Indices& b) { return a.size() > b.size(); });
  return runs;
}

}  // namespace bestlin
