#include "solver/convex/region.hpp"

#include "constraints/projections.hpp"
#include "constraints/views.hpp"
#include "solver/convex/kkt.hpp"

namespace bestlin {

Region::Region(const Traits& constraint, const Smooth& loss)
    : loss_(loss), traits_(constraint.on(loss.columns)) {}

Mat Region::project(const Mat& beta, double step) const {
  Mat point = beta.array().colwise() / loss_.scale.array();
  project_all(*traits_.set, point, step * loss_.penalty_unit);
  return loss_.scale.asDiagonal() * point;
}

double Region::penalty(const Mat& beta) const {
  if (traits_.penalty == nullptr) return 0;
  Mat point = beta.array().colwise() / loss_.scale.array();
  return rate() * traits_.penalty->norm(as_coefficients(point));
}

double Region::multiplier(const Mat& beta, const Mat& neg_gradient) const {
  if (traits_.size_kind != Size::radius || traits_.size == 0) return 0;
  const double gain = beta.cwiseProduct(neg_gradient).sum();
  return gain > loss_.noise(beta) * beta.lpNorm<1>() ? gain / traits_.size : 0.0;
}

// The minimum has no larger a norm than this, since its penalty alone is below the loss at β.
double Region::penalty_reach(const Mat& beta, const Mat& neg_gradient) const {
  return rate() > 0 ? (std::abs(loss_.value(beta, neg_gradient)) / 2 + penalty(beta)) / rate() : kInfinity;
}

std::optional<double> Region::reach(const Mat& direction) const {
  if (!is_convex()) return std::nullopt;
  Mat in_units = loss_.scale.asDiagonal() * direction;
  const std::optional<double> found = traits_.set->support(as_coefficients(in_units));
  return found && std::isfinite(*found) ? found : std::nullopt;
}

// The fall that ridge allows, whatever the set.
double Region::ridge_bound(const Mat& neg_gradient) const {
  const Eigen::ArrayXd squares = neg_gradient.rowwise().squaredNorm();
  return (squares > 0).select(squares / (2 * loss_.extra.array()), 0.0).sum();
}

std::optional<double> Region::gap(const Mat& beta, const Mat& neg_gradient) const {
  if (traits_.penalty != nullptr) {
    const Mat trusted =
        loss_.is_anchored() ? neg_gradient : denoised(traits_, neg_gradient, loss_.noise(beta));
    const double excess = dual_norms(traits_, trusted, loss_.scale).maxCoeff() - rate();
    const double beyond = excess > 0 ? excess * penalty_reach(beta, neg_gradient) : 0.0;
    // Where some column is free, there is no such bound.
    if (!(beyond < 1e50 * loss_.value(beta, neg_gradient) + 1e-300)) return std::nullopt;
    return std::max(penalty(beta) - beta.cwiseProduct(neg_gradient).sum() + beyond, 0.0);
  }
  const std::optional<double> furthest =
      reach(loss_.is_anchored() ? neg_gradient : denoised(traits_, neg_gradient, loss_.noise(beta)));
  if (!furthest) return std::nullopt;
  return std::max(std::min(*furthest - beta.cwiseProduct(neg_gradient).sum(), ridge_bound(neg_gradient)),
                  0.0);
}

double Region::hidden(const Mat& beta, const Mat& neg_gradient) const {
  const Mat noise = Mat::Constant(beta.rows(), beta.cols(), loss_.noise(beta));
  if (traits_.penalty != nullptr) {
    const double norm = dual_norms(traits_, noise, loss_.scale).maxCoeff();
    return norm > 0 ? 2 * norm * penalty_reach(beta, neg_gradient) : 0.0;
  }
  const double width = reach(noise).value_or(kInfinity) + reach(-noise).value_or(kInfinity);
  return std::min(std::abs(width) + 2 * loss_.noise(beta) * beta.lpNorm<1>(),
                  ridge_bound(neg_gradient.cwiseAbs() + noise));
}

// Half of the tolerance is left for rounding, and for the columns outside a working set.
bool Region::is_solved(const Mat& beta, const Mat& neg_gradient, double tol) const {
  return gap(beta, neg_gradient).value_or(kInfinity) <=
         tol * (loss_.left(beta, neg_gradient) / 4 + penalty(beta) / 2);
}

}  // namespace bestlin
