#include "solver/evidence.hpp"

#include <cmath>

namespace bestlin {
namespace {

// The grid of log g. The integrand is smooth, and falls off at least as fast as g^(−1) past its peak.
constexpr double kLeastLogG = -12;
constexpr double kLogGStep = 0.125;
constexpr double kPastPeak = 16;

}  // namespace

double Evidence::g_at(Index term) { return std::exp(kLeastLogG + kLogGStep * volume(term)); }

Vec Evidence::log_terms(Index k, double unexplained) const {
  const double u = std::clamp(unexplained, kLeastUnexplained, 1.0);
  const auto terms =
      static_cast<Index>((std::log(std::max(weight_, 1.0) / u) + kPastPeak - kLeastLogG) / kLogGStep);
  const Eigen::ArrayXd log_g =
      Eigen::ArrayXd::LinSpaced(terms, kLeastLogG, kLeastLogG + kLogGStep * volume(terms - 1));
  const Eigen::ArrayXd g = log_g.exp();
  return (freedom_ - volume(k)) / 2 * (1 + g).log() - freedom_ / 2 * (1 + g * u).log() -
         1.5 * (1 + g / weight_).log() + log_g + std::log(kLogGStep / (2 * weight_));
}

double Evidence::log_factor(Index k, double unexplained) const {
  if (k == 0) return 0;
  const Vec terms = log_terms(k, unexplained);
  return terms.maxCoeff() + std::log((terms.array() - terms.maxCoeff()).exp().sum());
}

double log_subset_prior(Index p, Index k) {
  double log_choices = 0;
  for (Index i = 1; i <= std::min(k, p - k); ++i) log_choices += std::log(volume(p - i + 1) / volume(i));
  return -log_choices - 2 * std::log1p(volume(k));
}

}  // namespace bestlin
