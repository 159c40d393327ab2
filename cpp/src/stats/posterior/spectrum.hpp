// The covariance K of a background, as far as a Krylov subspace shows it. That subspace holds K's leading
// eigenvectors, and is grown from the residual too, so that it also solves (I + τK) x = residual. In all
// other directions K counts as one number, as in GRAMMAR-Gamma and BOLT-LMM.
#pragma once

#include "linalg/lanczos.hpp"
#include "stats/posterior/subset_sampler.hpp"

namespace bestlin {

// It has an entry, or a column, for each of some orthonormal vectors u over the rows.
struct Spectrum {
  Vec values;    // uᵀ K u
  Mat loadings;  // Their products with the columns,
  Vec residual;  // and with the residual of the density's reference.
  Vec counts;    // How many of K's eigenvalues each value stands for.
  double largest_tau = kInfinity;

  double trace() const { return counts.dot(values); }
  double log_determinant(double tau) const { return counts.dot((tau * values).array().log1p().matrix()); }
};

// (I + τK)⁻¹ = scale × I + Σ extra u uᵀ.
struct Whitening {
  Whitening(const Spectrum& spectrum, double tau);

  double scale = 1;
  Vec extra;
};

class BackgroundCovariance {
 public:
  virtual ~BackgroundCovariance() = default;
  // A first look costs a fraction of a thorough one, which goes on from it.
  virtual Spectrum spectrum(bool is_thorough) = 0;
};

// K = Z Zᵀ, for the objective's columns Z.
std::unique_ptr<BackgroundCovariance> covariance_of_columns(const TargetDensity& density, std::uint64_t seed);

// Rows that are related, with the objective's X for their products with the columns.
struct Kinship {
  Eigen::Map<const Mat> matrix;
  Vec weights;
  std::function<Mat(const Mat&)> correlate;  // (X − shift)ᵀ times some vectors.
};

std::unique_ptr<BackgroundCovariance> covariance_of_kinship(const TargetDensity& density,
                                                            const Kinship& kinship, std::uint64_t seed);

// What some models give on the rows of positive weight: their fitted values, and the first one's residuals.
struct FittedRows {
  Mat fitted;
  Vec residuals;
  Vec weights;
};

// β has a column for each model. Each has the best intercept and kept coefficients.
FittedRows fitted_rows(const Objective& objective, const Indices& columns, const Mat& beta);

}  // namespace bestlin
