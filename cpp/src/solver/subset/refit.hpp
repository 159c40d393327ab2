#pragma once

#include "linalg/cholesky.hpp"
#include "solver/task.hpp"

namespace bestlin {

// Least squares on a support, from a fresh factorisation. H is the inverse of its (ridged) Gram matrix.
struct Refit {
  Refit(const Quadratic& quadratic, double ridge, const Indices& wanted);

  // Given other columns' Gram entries with the support, as rows: their coordinates on its orthonormal basis.
  Mat project(const ConstMatRef& cross) const;
  // The same columns' coefficients in regressions on the support. Takes what it explains out of their
  // variances and correlations.
  Mat regress(const ConstMatRef& cross, VecRef variance, MatRef correlation) const;

  const Indices& support() const { return factor.members(); }
  Vec removal_costs() const { return beta.rowwise().squaredNorm().cwiseQuotient(h); }

  Cholesky factor;
  Mat inverse;             // R⁻¹
  Mat inverse_transposed;  // R⁻ᵀ
  Vec h;                   // The diagonal of H.
  Mat whitened;            // R⁻ᵀ times the support's correlations.
  Mat beta;
  double value;
};

// The errors in a residual correlation, with a margin for those that a Tableau's updates gather.
inline double correlation_noise(const Quadratic& quadratic, const ConstMatRef& beta) {
  return 16 * quadratic.rounding.correlation(beta) + quadratic.rounding.target / 4;
}

// An entry on H's diagonal above this leaves the coefficients with too few digits.
inline double largest_inflation(const Quadratic& quadratic) {
  return 1e7 * Rounding::kGram / quadratic.rounding.gram;
}

// Whether the Gram matrix is too coarse to give the coefficients, or to rank exchanges to seven digits.
inline bool is_beyond_gram(const Quadratic& quadratic, const Refit& refit) {
  return (refit.value < 1e6 * quadratic.rounding.value(refit.beta) && quadratic.total > 0) ||
         (refit.h.size() > 0 && refit.h.maxCoeff() > largest_inflation(quadratic));
}

// Two values closer than this cannot be ranked.
inline double margin_of(const Quadratic& quadratic, double value, const ConstMatRef& beta) {
  return 1e-7 * std::max(value, 0.0) + quadratic.rounding.value(beta);
}

// The least fall in value that makes an exchange, at this cost of removal, worth taking.
inline double least_improvement(double value, double cost, double noise) {
  return 1e-7 * std::max(value, 0.0) + 1e-10 * cost + noise * std::sqrt(cost) + noise * noise;
}

}  // namespace bestlin
