#include "linalg/elementary.hpp"
#include "linalg/products.hpp"
#include "stats/likeliest_subset.hpp"
#include "stats/z_scores/score_model.hpp"

namespace bestlin {
namespace {

constexpr double kClearMismatch = 5;  // In the log likelihood.

// Each pivot's score, given the earlier ones, is taken to have the variance φ + λ / pivot + t × reach. The
// last is for a background, and a pivot's reach is how much of all the columns it explains.
struct Innovations {
  Eigen::ArrayXd squares;  // Of what a sparse model leaves of them.
  double penalty;          // For that model's choice of columns, and their coefficients at unit variance.
  double size;

  double likelihood(const Eigen::ArrayXd& reach, const Eigen::ArrayXd& mismatch, double phi) const {
    double best = -kInfinity;
    for (const double t : {0.0, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0}) {
      const Eigen::ArrayXd variances = phi * (1 + mismatch) + t * reach;
      best = std::max(best, -(logarithms(variances.matrix()).sum() + (squares / variances).sum()) / 2);
    }
    return best - penalty + size / 2 * std::log(phi);
  }
};

}  // namespace

Model likeliest_model(const CrossProducts& products) {
  FactorSums sums(products, 1, true, Vec());
  const std::vector<Objective> objectives = Objective::of(sums, {0}, {});
  Solution found =
      likeliest_subset(objectives[0], {products.weight, products.weight - 1}, sums.features(), {});
  return objectives[0].model(found.columns, found.beta, 0);
}

OwnCorrelations::OwnCorrelations(const PivotedCholesky& factor, double samples)
    : factor_(factor), pivots_(slice(factor.order, {0, factor.rank()})), samples_(samples) {}

Mat OwnCorrelations::whiten(const Mat& values) const {
  return factor_.root.topRows(factor_.rank())
      .triangularView<Eigen::Lower>()
      .solve(pick_rows(values, pivots_));
}

CrossProducts OwnCorrelations::products_with(const Vec& whitened) const {
  const Index p = count(factor_.order);
  const Index rank = factor_.rank();
  Mat lines = large_zeros(rank + 1, p + 1);
  parallel_ranges({0, p}, 64, size_product(8, p, rank), [&](Range part) {
    const Mat some = factor_.root.middleRows(part.begin, part.size());
    for (Index i = 0; i < part.size(); ++i)
      lines.col(factor_.order[part.begin + i]).head(rank) = std::sqrt(samples_) * some.row(i).transpose();
  });
  lines.col(p) << whitened, std::sqrt(std::max(samples_ - whitened.squaredNorm(), 0.0));
  return {static_cast<Index>(samples_), samples_, Vec::Zero(p + 1), std::move(lines)};
}

bool OwnCorrelations::could_give(const Vec& scores) const {
  const Index rank = factor_.rank();
  const Index p = scores.size();
  const Vec whitened = whiten(scores);
  // The study's scores obey every dependency among its columns, and explain no more than all of y.
  const Vec unexplained = pick_rows(scores, factor_.order) - times(factor_.root, whitened);
  if (size_product(rank) >= samples_ || whitened.squaredNorm() > 1.001 * samples_ || factor_.error > 1e-4 ||
      unexplained.squaredNorm() > (1e-5 + 10 * factor_.error) * size_product(p - rank) + 1e-9 * samples_)
    return false;

  // Errors in R could pass for many effects, so they are also weighed against the model that is likeliest
  // where the noise has no known scale.
  CrossProducts sums = products_with(whitened);
  const auto left_by_likeliest = [&] {
    const Model model = likeliest_model(sums);
    const Vec fitted = pick_columns(sums.centred_factor, model.columns).topRows(rank) * model.coef;
    const double k = size_product(model.columns.size());
    const double spread = k > 0 ? k / 2 * (1 + std::log1p(fitted.squaredNorm() / k)) : 0.0;
    return Innovations{(whitened - fitted).array().square(),
                       spread - log_subset_prior(p, count(model.columns)), k};
  };
  const Innovations own = left_by_likeliest();
  sums.centred_factor(rank, p) = 0;
  sums.weight = size_product(sums.rows = rank + 1);
  const Innovations scale_free = left_by_likeliest();

  const Eigen::ArrayXd reach = factor_.root.colwise().squaredNorm();
  const Eigen::ArrayXd inverse_pivots = factor_.root.diagonal().array().square().inverse();
  const Eigen::ArrayXd none = Eigen::ArrayXd::Zero(rank);
  const double bar =
      std::max(own.likelihood(reach, none, 1), scale_free.likelihood(reach, none, 1)) + kClearMismatch;
  for (const Innovations* left : {&own, &scale_free}) {
    for (double ratio = 1e-9; ratio < 1; ratio *= 3) {
      const Eigen::ArrayXd mismatch = ratio * inverse_pivots;
      const double phi = std::clamp((left->squares / (1 + mismatch)).mean(), 1.0,
                                    1 + whitened.squaredNorm() / kSmallestPanel);
      if (left->likelihood(reach, mismatch, phi) > bar) return false;
    }
  }
  return true;
}

void OwnCorrelations::fit_without_effects(const Vec& scores) {
  scale_ = std::max(whiten(scores).squaredNorm() / size_product(factor_.rank()), 1.0);
}

// The other columns only repeat what the pivots say.
Mat OwnCorrelations::solve(const Mat& right) const {
  const auto lower = factor_.root.topRows(factor_.rank()).triangularView<Eigen::Lower>();
  return spread_rows(lower.transpose().solve(whiten(right)) / scale_, pivots_, right.rows());
}

Vec OwnCorrelations::least_precision() const {
  return spread_rows((scale_ * factor_.root.diagonal().cwiseAbs2()).cwiseInverse(), pivots_,
                     count(factor_.order));
}

}  // namespace bestlin
