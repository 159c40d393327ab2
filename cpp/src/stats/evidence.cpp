#include "stats/evidence.hpp"

#include <cmath>

#include "linalg/combinations.hpp"
#include "linalg/elementary.hpp"

namespace bestlin {
namespace {

// The grid of log g. The integrand is smooth, and falls off at least as fast as g^(−1) past its peak.
constexpr double kLeastLogG = -12;
constexpr double kLogGStep = 0.125;
constexpr double kPastPeak = 16;

}  // namespace

Evidence::Evidence(double weight, double freedom) : weight_(weight), freedom_(freedom) {
  const Vec log_g = Vec::NullaryExpr(terms_for(kLeastUnexplained),
                                     [](Index i) { return kLeastLogG + kLogGStep * size_product(i); });
  g_ = log_g.array().exp();
  log_spread_ = g_.array().log1p();
  log_prior_ = log_g.array() - 1.5 * (g_.array() / weight_).log1p() + std::log(kLogGStep / (2 * weight_));
}

Index Evidence::terms_for(double unexplained) const {
  return static_cast<Index>(
      (std::log(std::clamp(weight_, 1.0, 1e100) / unexplained) + kPastPeak - kLeastLogG) / kLogGStep);
}

Vec Evidence::log_terms(Index k, double unexplained) const {
  const double u = std::clamp(unexplained, kLeastUnexplained, 1.0);
  const Index terms = terms_for(u);
  return (freedom_ - size_product(k)) / 2 * log_spread_.head(terms) -
         freedom_ / 2 * logarithms(g_.head(terms).array() * u + 1) + log_prior_.head(terms);
}

double Evidence::log_factor(Index k, double unexplained) const {
  if (k == 0) return 0;
  const Vec terms = log_terms(k, unexplained);
  return terms.maxCoeff() + std::log((terms.array() - terms.maxCoeff()).exp().sum());
}

double Evidence::log_odds(Index p, Index k, double unexplained) const {
  return log_factor(k, unexplained) + log_subset_prior(p, k);
}

double log_subset_prior(Index p, Index k) { return -log_choices(p, k) - 2 * std::log1p(size_product(k)); }

}  // namespace bestlin
