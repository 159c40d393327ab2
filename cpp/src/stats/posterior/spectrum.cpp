#include "stats/posterior/spectrum.hpp"

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "runtime/require.hpp"
#include "runtime/thresholds.hpp"

namespace bestlin {
namespace {

// Their error in a likelihood is about a quarter of that which the noise in y gives.
constexpr Index kTraceProbes = 14;
constexpr Index kFirstLookSteps = 3;
// Effects in fewer directions are not many, and a subset can hold them all.
constexpr double kLeastDirections = 40;
// The variance of a column's t statistic that its own effect adds. Larger effects show one by one.
constexpr double kLargestSmallEffect = 16;
constexpr double kLeastValue = 1e-9;  // Of the largest. Below it a direction is mostly rounding.

// Eight steps solve for the residual to a few digits. More find further eigenvectors, where that is cheap.
Index thorough_steps(const Objective& objective) {
  return objective.rows().stored() <= threshold(1e8, 1e5) && objective.features() <= 20'000 ? 16 : 8;
}

// Hutchinson's estimate, by Gauss's quadrature. A pair that has converged counts once, unless its value is
// plainly repeated. The others share what is left of the trace, which takes most of the noise away.
Vec eigenvalue_counts(const RitzPairs& pairs, const Mat& probes, double trace) {
  constexpr double kRepeated = 2.5;
  const Eigen::ArrayXd values = pairs.values.cwiseMax(0.0);
  if (values.sum() >= (1 - 1e-6) * trace) return Vec::Ones(values.size());
  const Eigen::ArrayXd counts = transposed_times(pairs.vectors, probes).cwiseAbs2().rowwise().mean();
  const Eigen::ArrayXd squares = pairs.images.colwise().squaredNorm();
  const Eigen::ArrayXd once = (squares < (1 + 1e-6) * values.square() && counts < kRepeated).cast<double>();
  const double others = ((1 - once) * counts * values).sum();
  if (!(others > 1e-9 * trace)) return Vec::Constant(values.size(), trace / values.sum());
  return once + (1 - once) * counts * ((trace - (once * values).sum()) / others);
}

Mat beside(const Vec& first, const Vec& second, const Mat& probes) {
  return (Mat(probes.rows(), 2 + probes.cols()) << first, second, probes).finished();
}

// It works on G = ZᵀZ, so it needs only sums. A pair (θ, v) of G gives u = Z v / √θ.
class ColumnsCovariance final : public BackgroundCovariance {
 public:
  ColumnsCovariance(const TargetDensity& density, std::uint64_t seed)
      : density_(density),
        probes_((density.objective.variance().array() > kLeastVariance).cast<double>().matrix().asDiagonal() *
                random_signs(density.objective.features(), kTraceProbes, seed)),
        lanczos_([&density](const Mat& beta) { return density.grams.products(beta); },
                 beside(density.residual.neg_gradient,
                        spread_rows(density.reference_beta, density.reference, probes_.rows()), probes_)) {}

  Spectrum spectrum(bool is_thorough) override {
    const RitzPairs pairs =
        lanczos_.after(is_thorough ? thorough_steps(density_.objective) : kFirstLookSteps);
    if (pairs.values.size() == 0) return {};
    const Vec counts = eigenvalue_counts(pairs, probes_, density_.objective.variance().sum());
    const auto is_notable = pairs.values.array() > 1e-6 * pairs.values.maxCoeff();
    if (is_notable.select(counts.array(), 0.0).sum() < kLeastDirections) return {};
    const Index rank = (pairs.values.array() > kLeastValue * pairs.values.maxCoeff()).count();
    const Vec units = pairs.values.tail(rank).cwiseSqrt().cwiseInverse();
    const Mat& gradient = density_.residual.neg_gradient;
    Spectrum found{Vec::Zero(rank + 1), Mat::Zero(probes_.rows(), rank + 1), Vec::Zero(rank + 1),
                   Vec::Zero(rank + 1), kLargestSmallEffect};
    found.values.head(rank) = pairs.values.tail(rank);
    found.counts.head(rank) = counts.tail(rank);
    found.loadings.leftCols(rank) = pairs.images.rightCols(rank) * units.asDiagonal();
    found.residual.head(rank) =
        units.asDiagonal() * transposed_times(pairs.vectors.rightCols(rank), gradient);
    // The last u is what the others leave of the residual, of which the columns explain next to nothing.
    const double left = density_.residual.rss - found.residual.squaredNorm();
    if (left > 1e-6 * density_.residual.rss) {
      found.loadings.col(rank) = (gradient - times(found.loadings, found.residual)) / std::sqrt(left);
      found.residual[rank] = std::sqrt(left);
    }
    return found;
  }

 private:
  const TargetDensity& density_;
  Mat probes_;
  BlockLanczos lanczos_;
};

// It works on the rows of positive weight, times the roots of those, and net of the kept columns.
class KinshipCovariance final : public BackgroundCovariance {
 public:
  KinshipCovariance(const TargetDensity& density, const Kinship& kinship, std::uint64_t seed)
      : objective_(density.objective),
        kinship_(kinship),
        used_(nonzero_rows(kinship.weights)),
        roots_(pick_rows(kinship.weights, used_).cwiseSqrt()) {
    const Index n = count(used_);
    Mat fixed = Mat::Constant(n, 1 + count(objective_.kept()), objective_.centred() ? 1.0 : 0.0);
    fixed.rightCols(fixed.cols() - 1) = objective_.rows().gather({{0, objective_.kept()}})[0].x;
    fixed_ = orthonormal_basis(roots_.asDiagonal() * fixed, 1e-10);
    trace_ = kinship.weights.dot(kinship.matrix.diagonal()) - fixed_.cwiseProduct(product(fixed_)).sum();
    Mat beta = Mat::Zero(count(density.reference), 2);
    beta.col(0) = density.reference_beta;
    const FittedRows rows = fitted_rows(objective_, density.reference, beta);
    residual_ = roots_.cwiseProduct(rows.residuals);
    // A whole decomposition takes about a second at this size.
    const bool is_small = n <= threshold(1000, 50) && size_product(n, objective_.features()) <= 5e7;
    probes_ = net(is_small ? Mat(Mat::Identity(n, n)) : random_signs(n, kTraceProbes, seed));
    const Vec explained = roots_.cwiseProduct(rows.fitted.col(0) - rows.fitted.col(1));
    lanczos_.emplace([this](const Mat& vectors) { return net(product(net(vectors))); },
                     is_small ? probes_ : net(beside(residual_, explained, probes_)));
  }

  // The matrix is given because it is thought to matter, so a first look is thorough too.
  Spectrum spectrum(bool /*is_thorough*/) override {
    if (found_) return *found_;
    const RitzPairs pairs = lanczos_->after(thorough_steps(objective_));
    const double usual = kinship_.weights.dot(kinship_.matrix.diagonal()) / size_product(used_.size());
    // An estimate from markers with missing calls has small negative eigenvalues.
    require(pairs.values[0] >= -usual / 2,
            "kinship is far from positive semidefinite: it has an eigenvalue of ", pairs.values[0] / usual,
            " times its diagonal. Give relatedness, such as Z Zᵀ, and not distances.");
    if (!(trace_ > kLeastValue * usual)) return found_.emplace();
    Mat loadings = kinship_.correlate(on_all_rows(net(pairs.vectors)));
    loadings.conservativeResizeLike(Mat::Zero(loadings.rows() + 2, loadings.cols()));
    for (Index i = 0; i < loadings.cols(); ++i) objective_.standardise(loadings.col(i));
    return found_.emplace(Spectrum{pairs.values.cwiseMax(0.0), loadings.topRows(objective_.features()),
                                   transposed_times(pairs.vectors, residual_),
                                   eigenvalue_counts(pairs, probes_, trace_)});
  }

 private:
  Mat on_all_rows(const Mat& vectors) const {
    return spread_rows(roots_.asDiagonal() * vectors, used_, kinship_.weights.size());
  }
  Mat product(const Mat& vectors) const {
    return roots_.asDiagonal() * pick_rows(transposed_times(kinship_.matrix, on_all_rows(vectors)), used_);
  }
  Mat net(Mat vectors) const {
    if (fixed_.cols() > 0) add_times(fixed_, -transposed_times(fixed_, vectors), vectors);
    return vectors;
  }

  const Objective& objective_;
  const Kinship& kinship_;
  Indices used_;
  Vec roots_;
  Mat fixed_;
  double trace_;
  Vec residual_;
  Mat probes_;
  std::optional<BlockLanczos> lanczos_;
  std::optional<Spectrum> found_;
};

}  // namespace

// The scale is what whitening leaves, on average, of the columns' parts that lie outside the subspace.
Whitening::Whitening(const Spectrum& spectrum, double tau) {
  const Eigen::ArrayXd factors = (1 + tau * spectrum.values.array()).inverse();
  const Eigen::ArrayXd outside =
      (spectrum.counts.array() - 1).max(0.0) * spectrum.loadings.colwise().squaredNorm().transpose().array();
  if (outside.sum() > 0) scale = (outside * factors).sum() / outside.sum();
  extra = factors - scale;
}

std::unique_ptr<BackgroundCovariance> covariance_of_columns(const TargetDensity& density,
                                                            std::uint64_t seed) {
  return std::make_unique<ColumnsCovariance>(density, seed);
}

std::unique_ptr<BackgroundCovariance> covariance_of_kinship(const TargetDensity& density,
                                                            const Kinship& kinship, std::uint64_t seed) {
  return std::make_unique<KinshipCovariance>(density, kinship, seed);
}

FittedRows fitted_rows(const Objective& objective, const Indices& columns, const Mat& beta) {
  std::vector<Model> models;
  std::vector<GatherRequest> requests;
  for (Index c = 0; c < beta.cols(); ++c) {
    const Model& model = models.emplace_back(objective.model(columns, beta.col(c), 0));
    requests.push_back({objective.row_set(), model.columns, model.coef});
  }
  const std::vector<Gathered> copies = objective.rows().gather(requests);
  const Outcomes& outcomes = copies[0].outcomes;
  FittedRows rows{Mat(outcomes.rows(), beta.cols()), outcomes.y.col(0), outcomes.weights};
  for (Index c = 0; c < beta.cols(); ++c) {
    rows.fitted.col(c).setConstant(models[c].offset[0]);
    if (!models[c].columns.empty()) rows.fitted.col(c) += copies[c].x;
  }
  rows.residuals -= rows.fitted.col(0);
  if (outcomes.offset.size() > 0) rows.residuals -= outcomes.offset;
  return rows;
}

}  // namespace bestlin
