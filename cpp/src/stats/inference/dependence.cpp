#include "stats/inference/dependence.hpp"

#include "linalg/products.hpp"
#include "runtime/parallel.hpp"
#include "stats/inference/roots.hpp"

namespace bestlin {
namespace {

bool is_nested(const Indices& levels, const Indices& clusters) {
  Indices cluster_of(level_count(levels));
  for (Index i = 0; i < count(levels); ++i) cluster_of[levels[i]] = clusters[i];
  return pick(cluster_of, levels) == clusters;
}

Indices intersections(const Indices& first, const Indices& second) {
  Indices pairs = first;
  const Index width = level_count(second);
  for (Index i = 0; i < count(pairs); ++i) pairs[i] = first[i] * width + second[i];
  return number_groups(pairs);
}

Mat cluster_sums(const Indices& clusters, const Mat& values) {
  Mat sums = Mat::Zero(level_count(clusters), values.cols());
  parallel_for(values.cols(), size_product(16, values.size()), [&](Index j) {
    for (Index i = 0; i < values.rows(); ++i) sums(clusters[i], j) += values(i, j);
  });
  return sums;
}

// Each whitened score s becomes (I − QᵀQ)⁻¹ s, for its cluster's whitened rows Q. For a cluster of few rows,
// Woodbury's identity gives that as s + Qᵀ (I − Q Qᵀ)⁻¹ Q s. Returns the directions that have no inverse.
Mat leave_out(const Indices& clusters, const Mat& whitened, Mat& sums) {
  const Groups rows_of(clusters);
  Mat unknown(sums.cols(), 0);
  for (Index g = 0; g < rows_of.count(); ++g) {
    if (g % 64 == 0) checkpoint();
    const Mat own = pick_rows(whitened, rows_of.of(g));
    const bool is_small = own.rows() < own.cols();
    Mat left = -gram_of(is_small ? Mat(own.transpose()) : own);
    left.diagonal().array() += 1;
    const Cholesky factor(left, Vec(), 1 - kFullLeverage);
    const Mat score = sums.row(g).transpose();
    sums.row(g) = (is_small ? Mat(score + transposed_times(own, factor.solve_spread(times(own, score))))
                            : factor.solve_spread(score))
                      .transpose();
    if (factor.size() == left.rows()) continue;
    const Mat flat = flat_directions(left, factor);
    unknown = side_by_side(std::move(unknown), is_small ? transposed_times(own, flat) : flat);
  }
  return unknown;
}

// Bartlett's weights, 1 − l / (lags + 1), are the shares of the windows of lags + 1 rows that two rows l
// apart have in common. So the Gram matrix of the windows' sums is Newey and West's, times lags + 1.
Mat window_sums(const Mat& scores, Index lags) {
  Mat sums(scores.rows() + lags, scores.cols());
  for (Index j = 0; j < scores.cols(); ++j) {
    double sum = 0;
    for (Index i = 0; i < sums.rows(); ++i) {
      sum += (i < scores.rows() ? scores(i, j) : 0.0) - (i > lags ? scores(i - lags - 1, j) : 0.0);
      sums(i, j) = sum;
    }
  }
  return sums;
}

}  // namespace

Dependence::Dependence(const InferenceOptions& options, const Indices& rows)
    : clusters(labels_of(options.clusters, rows)), lags(options.lags) {}

double Dependence::freedom(double residual_freedom) const {
  double least = clusters.empty() ? residual_freedom : kInfinity;
  for (const Indices& way : clusters) least = std::min(least, size_product(level_count(way) - 1));
  return least;
}

Index Dependence::cost_of(const FixedEffects& effects) const {
  Labels crossing;
  for (const Indices& levels : effects.labels()) {
    if (std::none_of(clusters.begin(), clusters.end(),
                     [&](const Indices& way) { return is_nested(levels, way); }))
      crossing.push_back(levels);
  }
  if (crossing.size() == effects.labels().size()) return effects.rank() - 1;
  return crossing.empty() ? 0 : FixedEffects(std::move(crossing)).rank() - 1;
}

DependentRoots dependent_roots(const Dependence& dependence, const RowScores& rows, const Mat& whitening,
                               SmallSample sample) {
  const Mat whitened = sample.leaves_out ? times(rows.curved, whitening) : Mat();
  Mat unknown(whitening.cols(), 0);
  const auto whitened_sums = [&](const Indices& clusters) {
    Mat sums = times(cluster_sums(clusters, rows.scores), whitening);
    if (sample.leaves_out) unknown = side_by_side(std::move(unknown), leave_out(clusters, whitened, sums));
    return sums;
  };
  const double freedom = std::max(sample.rows - sample.coefficients, 1.0);
  const auto meat_of = [&](const Indices& clusters) {
    const Mat sums = whitened_sums(clusters);
    const double ratio = size_product(sums.rows()) / size_product(std::max<Index>(sums.rows() - 1, 1));
    return Mat((sample.leaves_out ? 1 / ratio : ratio) * (sample.rows - 1) / freedom * gram_of(sums));
  };
  Mat added = Mat::Zero(whitening.cols(), whitening.cols());
  Mat subtracted = added;
  for (const Indices& way : dependence.clusters) added += meat_of(way);
  if (dependence.clusters.size() == 2)
    subtracted = meat_of(intersections(dependence.clusters[0], dependence.clusters[1]));
  if (const std::optional<Index> lags = dependence.lags) {
    added = sample.rows / freedom / size_product(*lags + 1) *
            gram_of(window_sums(whitened_sums(sequence(0, rows.scores.rows())), *lags));
  }
  return {times(whitening, root_of(added)), times(whitening, root_of(subtracted)), times(whitening, unknown)};
}

Vec effective_clusters(const Dependence& dependence, const Mat& curved, const Mat& influences) {
  constexpr Index kRows = 4096;
  const Mat directions = influences.colwise().normalized();
  Vec fewest = Vec::Constant(influences.cols(), kInfinity);
  for (const Indices& way : dependence.clusters) {
    Mat shares = Mat::Zero(influences.cols(), level_count(way));
    parallel_ranges({0, curved.rows()}, kRows, 0, [&](Range part) {
      const Mat parts = times(curved.middleRows(part.begin, part.size()), directions);
      for (Index i = 0; i < part.size(); ++i) shares.col(way[part.begin + i]) += parts.row(i).cwiseAbs2();
    });
    const Eigen::ArrayXd spread =
        shares.rowwise().sum().array().square() / shares.rowwise().squaredNorm().array();
    fewest = fewest.cwiseMin(spread.isFinite().select(spread, size_product(shares.cols())).matrix());
  }
  return fewest;
}

}  // namespace bestlin
