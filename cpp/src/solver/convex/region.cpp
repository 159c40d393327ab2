#include "solver/convex/region.hpp"

#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "linalg/groups.hpp"

namespace bestlin {

Vec pulls_of(const Traits& traits, const Mat& descent, const Vec& scale) {
  // A column that costs nothing pulls without limit, unless it does not pull at all.
  constexpr double kCheapest = 1e-150;
  if (traits.groups != nullptr) {
    Vec norms = group_norms(scale.asDiagonal() * descent, *traits.groups);
    if (traits.weights == nullptr || traits.weights->empty()) return norms;
    return norms.cwiseQuotient(group_weights(*traits.groups, *traits.weights).cwiseMax(kCheapest));
  }
  const Faces& faces = *traits.faces;
  return Vec::NullaryExpr(descent.rows(), [&](Index j) {
    const double pull = faces.pull(j, descent(j));
    return faces.budget == Faces::Budget::none ? std::max(pull, 0.0)
                                               : pull * scale[j] / std::max(faces.weights[j], kCheapest);
  });
}

double level_among(const Traits& traits, const Vec& pulls, const Indices& inside) {
  Vec priced = pulls;
  for (const Index unit : traits.units_of(traits.unpriced())) priced[unit] = 0;
  const double level = inside.empty() ? 0.0 : pick_rows(priced, inside).maxCoeff();
  return traits.size_kind == Size::radius ? std::max(level, 0.0) : level;
}

Mat denoised(const Traits& traits, const Mat& descent, double noise) {
  // Under a fixed sum it is the largest entry that counts, whatever its sign.
  if (traits.faces && traits.faces->budget == Faces::Budget::exactly) return descent.array() - noise;
  return descent - descent.cwiseMax(-noise).cwiseMin(noise);
}

Region::Region(const Constraint& constraint, const Smooth& loss)
    : loss_(loss), constraint_(restrict_to(constraint, loss.columns)), traits_(traits_of(*constraint_)) {}

Mat Region::project(const Mat& beta, double step) const {
  Mat point = beta.array().colwise() / loss_.scale.array();
  project_all(*constraint_, point, step * loss_.penalty_unit);
  return loss_.scale.asDiagonal() * point;
}

double Region::penalty(const Mat& beta) const {
  if (traits_.penalty == nullptr) return 0;
  Mat point = beta.array().colwise() / loss_.scale.array();
  return rate() * traits_.penalty->norm(as_coefficients(point));
}

double Region::multiplier(const Mat& beta, const Mat& descent) const {
  if (traits_.size_kind != Size::radius || traits_.size == 0) return 0;
  const double gain = beta.cwiseProduct(descent).sum();
  return gain > loss_.noise(beta) * beta.lpNorm<1>() ? gain / traits_.size : 0.0;
}

// The minimum has no larger a norm than this, since its penalty alone is below the loss at β.
double Region::penalty_reach(const Mat& beta, const Mat& descent) const {
  return rate() > 0 ? (std::abs(loss_.value(beta, descent)) / 2 + penalty(beta)) / rate() : kInfinity;
}

std::optional<double> Region::reach(const Mat& direction) const {
  if (!is_convex()) return std::nullopt;
  Mat in_units = loss_.scale.asDiagonal() * direction;
  const std::optional<double> found = constraint_->support(as_coefficients(in_units));
  return found && std::isfinite(*found) ? found : std::nullopt;
}

// The fall that ridge allows, whatever the set.
double Region::ridge_bound(const Mat& descent) const {
  const Eigen::ArrayXd squares = descent.rowwise().squaredNorm();
  return (squares > 0).select(squares / (2 * loss_.extra.array()), 0.0).sum();
}

std::optional<double> Region::gap(const Mat& beta, const Mat& descent) const {
  if (traits_.penalty != nullptr) {
    const Mat trusted = loss_.is_anchored() ? descent : denoised(traits_, descent, loss_.noise(beta));
    const double excess = pulls_of(traits_, trusted, loss_.scale).maxCoeff() - rate();
    const double beyond = excess > 0 ? excess * penalty_reach(beta, descent) : 0.0;
    // Where some column is free, there is no such bound.
    if (!(beyond < 1e50 * loss_.value(beta, descent) + 1e-300)) return std::nullopt;
    return std::max(penalty(beta) - beta.cwiseProduct(descent).sum() + beyond, 0.0);
  }
  const std::optional<double> furthest =
      reach(loss_.is_anchored() ? descent : denoised(traits_, descent, loss_.noise(beta)));
  if (!furthest) return std::nullopt;
  return std::max(std::min(*furthest - beta.cwiseProduct(descent).sum(), ridge_bound(descent)), 0.0);
}

double Region::hidden(const Mat& beta, const Mat& descent) const {
  const Mat noise = Mat::Constant(beta.rows(), beta.cols(), loss_.noise(beta));
  if (traits_.penalty != nullptr) {
    const double pull = pulls_of(traits_, noise, loss_.scale).maxCoeff();
    return pull > 0 ? 2 * pull * penalty_reach(beta, descent) : 0.0;
  }
  const double width = reach(noise).value_or(kInfinity) + reach(-noise).value_or(kInfinity);
  return std::min(std::abs(width) + 2 * loss_.noise(beta) * beta.lpNorm<1>(),
                  ridge_bound(descent.cwiseAbs() + noise));
}

// Half of the tolerance is left for rounding, and for the columns outside a working set.
bool Region::is_solved(const Mat& beta, const Mat& descent, double tol) const {
  return gap(beta, descent).value_or(kInfinity) <= tol * (loss_.left(beta, descent) / 4 + penalty(beta) / 2);
}

}  // namespace bestlin
