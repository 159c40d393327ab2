#include <cmath>
#include <limits>

#include "bestlin/fit.hpp"
#include "bestlin/inference.hpp"
#include "linalg/types.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// Rows × runs: the product of each run with each row's features and a last 1.
Mat along_runs(const MatrixView& X, const std::vector<double>& runs, const Result& fit,
               CommonOptions options) {
  const Eigen::Map<const Mat> all(runs.data(), fit.features + 1, count(runs) / (fit.features + 1));
  if (all.cols() == 0) return Mat(X.rows, 0);
  Result probe = fit;
  probe.has_offset = false;
  probe.coef.resize(fit.features * all.cols());
  Eigen::Map<Mat>(probe.coef.data(), fit.features, all.cols()) = all.topRows(fit.features);
  probe.intercept.assign(all.row(fit.features).begin(), all.row(fit.features).end());
  return Eigen::Map<const Mat>(predict(X, probe, options).data(), X.rows, all.cols());
}

}  // namespace

std::vector<double> predict_interval(const MatrixView& X, const Inference& found, Span weights, Span offset,
                                     const CommonOptions& options) {
  constexpr double kLeastUndetermined = 1e-5;  // The directions have length 1, and less is their rounding.
  require(found.noise && found.covariance,
          "predict_interval needs ordinary least squares, with noise to measure, and neither Errors::robust "
          "nor absorb.");
  require(weights.size() == 0 || weights.size() == X.rows, "X has ", X.rows, " rows but there are ",
          weights.size(), " weights; give one for each row.");
  const std::vector<double> means = predict(X, found.fit, options, offset);
  const Mat spread = along_runs(X, found.covariance->root, found.fit, options);
  const Mat less = along_runs(X, found.covariance->subtracted, found.fit, options);
  const Mat undetermined = along_runs(X, found.covariance->undetermined, found.fit, options);
  std::vector<double> limits(2 * X.rows, std::numeric_limits<double>::quiet_NaN());
  for (Index i = 0; i < X.rows; ++i) {
    require(weights.size() == 0 || weights.data()[i] > 0,
            "The weights must be positive: a row of weight 0 has no bounds.");
    if (!undetermined.row(i).isZero(kLeastUndetermined)) continue;
    const double noise =
        weights.size() > 0 ? found.covariance->dispersion / weights.data()[i] : found.noise->variance;
    const double doubt = std::max(spread.row(i).squaredNorm() - less.row(i).squaredNorm(), 0.0);
    const double margin = found.noise->critical_value * std::sqrt(doubt + noise);
    limits[i] = means[i] - margin;
    limits[X.rows + i] = means[i] + margin;
  }
  return limits;
}

}  // namespace bestlin
