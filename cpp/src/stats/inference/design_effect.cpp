#include "stats/inference/design_effect.hpp"

namespace bestlin {
namespace {

using Array = Eigen::ArrayXd;

constexpr double kClearExcess = 3;     // In standard errors.
constexpr double kMostLeverage = 0.8;  // The guess at a leverage may pass 1.
constexpr Index kColumnsInACopy = 16;

// The matrices are rows × targets, for a weight of 1.
struct RowResiduals {
  Array weights;
  Mat residuals;  // Minus the loss's slope.
  Mat variances;  // Its curvature. For counts that is their mean.
};

RowResiduals row_residuals(const Objective& objective, const Model& model, const Loss* loss) {
  Gathered rows = std::move(objective.rows().gather({{objective.row_set(), model.columns, model.coef}})[0]);
  Mat& u = rows.x;
  if (model.columns.empty()) u.setZero(rows.outcomes.rows(), objective.targets());
  u.rowwise() += model.offset.transpose();
  const Array weights = rows.outcomes.weights;
  if (loss == nullptr) {
    if (rows.outcomes.offset.size() > 0) u += rows.outcomes.offset;
    return {weights, rows.outcomes.y - u, {}};
  }
  const Expansion at = loss->bind(std::move(rows.outcomes))->at(u);
  return {weights, at.neg_gradient.array().colwise() / weights, at.curvature.array().colwise() / weights};
}

// Σ w² v² / Σ w v²: the mean weight of the rows in which v varies. 0 if it is 0.
double size_biased_weight(const Array& weights, const Array& values) {
  const Array shares = weights / weights.maxCoeff() * (values / values.abs().maxCoeff()).square();
  return shares.allFinite() && shares.sum() > 0 ? (weights * shares).sum() / shares.sum() : 0.0;
}

// The largest of those among the columns. A marker of a few heavy rows has far more than most.
double largest_size_biased_weight(const Objective& objective, const Indices& columns) {
  double largest = 0;
  for (Index first = 0; first < count(columns); first += kColumnsInACopy) {
    const Indices some = pick(columns, sequence(first, std::min(first + kColumnsInACopy, count(columns))));
    const Gathered rows = std::move(objective.rows().gather({{objective.row_set(), some}})[0]);
    for (Index i = 0; i < count(some); ++i) {
      const double centre = objective.shifted_mean(some[i]);
      largest = std::max(largest, size_biased_weight(rows.outcomes.weights, rows.x.col(i).array() - centre));
    }
  }
  return largest;
}

// Of counts, with what the fit took out of them put back. A row's leverage is taken to follow its share of
// the information, so the largest counts, which weigh most in the dispersion, get most back.
Array squared_residuals(const RowResiduals& fitted, Index target, const Model& model, Sampling sampling) {
  const double parameters = size_product(count(nonzero_rows(model.coef.col(target))) + 1 + sampling.absorbed);
  const Array means = fitted.variances.col(target);
  const Array information = sampling.counts_weights ? means : Array(fitted.weights * means);
  const Array leverages = parameters * information / (fitted.weights * means).sum();
  return fitted.residuals.col(target).array().square() / (1 - leverages.min(kMostLeverage));
}

// Under Poisson's law (y − μ)² − y has mean 0 and variance 2μ². Its sum tests for a variance that grows
// faster than the mean, and its sum over μ for one that is a multiple of it (Dean, 1992).
double overdispersion_of(const RowResiduals& fitted, Index target, const Model& model, Sampling sampling) {
  const Array copies = sampling.counts_weights ? fitted.weights : Array::Ones(fitted.weights.size());
  const Array means = fitted.variances.col(target).array().max(1e-100);
  const Array squares = squared_residuals(fitted, target, model, sampling);
  const Array excess = copies * (squares - fitted.residuals.col(target).array() - means);
  const bool is_clear = excess.sum() > kClearExcess * std::sqrt(2 * (copies * means.square()).sum()) ||
                        (excess / means).sum() > kClearExcess * std::sqrt(2 * copies.sum());
  return is_clear ? std::max((copies * squares).sum() / (copies * means).sum(), 1 + 1e-9) : 1.0;
}

}  // namespace

double overdispersion(const Objective& objective, const Model& model, const Loss* loss, Sampling sampling) {
  return sampling.is_poisson ? overdispersion_of(row_residuals(objective, model, loss), 0, model, sampling)
                             : 1.0;
}

double kish_row_weight(const Objective& objective) {
  const Vec weights = objective.rows().gather({{objective.row_set(), {}}})[0].outcomes.weights;
  return size_biased_weight(weights, Array::Ones(weights.size()));
}

double row_weight_at(const Objective& objective, const Model& model, const Loss* loss, Sampling sampling) {
  const RowResiduals fitted = row_residuals(objective, model, loss);
  const Array& weights = fitted.weights;
  const bool is_even = sampling.counts_weights || weights.minCoeff() == weights.maxCoeff();
  const double kish = size_biased_weight(weights, Array::Ones(weights.size()));
  double largest = 0;
  for (Index t = 0; t < objective.targets(); ++t) {
    double own = 0;
    if (is_even) {
      own = sampling.counts_weights ? 1.0 : weights[0];
      if (sampling.is_poisson) own *= overdispersion_of(fitted, t, model, sampling);
    } else {
      // It is near Kish's for a survey's weights, and near the mean weight for precisions.
      own = size_biased_weight(weights, fitted.residuals.col(t));
      // y may be a rate in any unit, with its exposure as the weight.
      if (sampling.is_poisson)
        own *= (weights * squared_residuals(fitted, t, model, sampling)).sum() /
               (weights * fitted.variances.col(t).array()).sum();
    }
    largest = std::max(largest, own);
  }
  if (is_even) return largest;
  if (!(largest > 0)) return kish;
  // A loss that estimates its scale reads the total as its degrees of freedom, which the rows bound.
  if (loss == nullptr || loss->log_power > 0 || !loss->is_convex())
    largest = std::max(largest, weights.mean());
  const Indices chosen =
      filtered(pick(model.columns, nonzero_rows(model.coef)), [&](Index j) { return !objective.is_kept(j); });
  return largest * std::max(largest_size_biased_weight(objective, chosen) / kish, 1.0);
}

}  // namespace bestlin
