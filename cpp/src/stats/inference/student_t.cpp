#include "stats/inference/student_t.hpp"

#include <cmath>

namespace bestlin {
namespace {

constexpr double kRootOfPi = 1.7724538509055160273;
// The continued fraction loses digits as the degrees of freedom grow, and the expansion gains them.
constexpr double kFreedomOfExpansion = 2e4;

// Γ(a + ½) / Γ(a). A difference of logarithms would lose digits, so large arguments take Stirling's series.
double gamma_half_ratio(double a) {
  if (a < 100) return std::tgamma(a + 0.5) / std::tgamma(a);
  return std::sqrt(a) * std::exp(-1 / (8 * a) + 1 / (192 * std::pow(a, 3)) - 1 / (640 * std::pow(a, 5)));
}

// The continued fraction of the incomplete beta function (Abramowitz and Stegun, 26.5.8), from its far end.
// For x below (a + 1) / (a + b + 2), with a or b at ½, these terms are more than a double needs.
double beta_fraction(double a, double b, double x) {
  constexpr int kPairsOfTerms = 150;
  double tail = 1;
  for (int m = kPairsOfTerms; m >= 0; --m) {
    tail = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / tail;
    if (m > 0) tail = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / tail;
  }
  return 1 / tail;
}

// The normal statistic with the same tail, by the expansion of Hill (1970).
double normal_equivalent(double size, double freedom) {
  if (std::isinf(freedom)) return size;
  const double a = freedom - 0.5;
  const double b = 48 * a * a;
  const double y = a * std::log1p(size * size / freedom);
  return (((((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b) + y + 3) / b + 1) *
         std::sqrt(y);
}

}  // namespace

double two_sided_p_value(double statistic, double freedom) {
  const double square = statistic * statistic;
  if (std::isinf(square)) return 0;
  if (freedom >= kFreedomOfExpansion)
    return std::erfc(normal_equivalent(std::abs(statistic), freedom) / std::sqrt(2.0));
  const double a = freedom / 2;
  const double x = freedom / (freedom + square);
  const double rest = square / (freedom + square);
  const double front =
      std::exp(-a * std::log1p(square / freedom)) * std::sqrt(rest) * gamma_half_ratio(a) / kRootOfPi;
  return x < (a + 1) / (a + 2.5) ? front * beta_fraction(a, 0.5, x) / a
                                 : 1 - 2 * front * beta_fraction(0.5, a, rest);
}

double critical_value(double error, double freedom) {
  // Each step of the bisection halves the logarithm of the ratio of its ends.
  constexpr int kSteps = 64;
  double low = 1e-150;
  double high = 1e150;
  for (int step = 0; step < kSteps; ++step) {
    const double middle = std::sqrt(low * high);
    (two_sided_p_value(middle, freedom) > error ? low : high) = middle;
  }
  return high;
}

}  // namespace bestlin
