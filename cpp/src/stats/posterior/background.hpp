// Many small effects beside the few large ones, as in SuSiE-inf (Cui and others, 2024): the noise has the
// covariance σ² (I + τK), and τ is estimated together with the likeliest subset.
#pragma once

#include "solver/task.hpp"
#include "stats/posterior/whitened_sums.hpp"

namespace bestlin {

// The posterior that is left to sample once a background is allowed for.
class Background {
 public:
  // Null where the data do not support one.
  static std::unique_ptr<Background> find(TargetDensity& plain, BackgroundCovariance& covariance,
                                          const Settings& settings);
  Background(const TargetDensity& plain, const std::shared_ptr<const Spectrum>& spectrum, double tau,
             const Settings& settings);

  TargetDensity& density() { return density_; }
  // From the coordinates of density() to those of the plain one.
  Vec unwhitened(const Vec& beta) const {
    return beta.cwiseQuotient(objective_.norms(sequence(0, beta.size())));
  }
  // The sum of squares that it is expected to add to y.
  double sum_of_squares() const;
  // For a background of the plain columns: the mean of their small effects, given these large ones.
  Vec small_effects(const Vec& beta) const;

 private:
  const TargetDensity& plain_;
  double tau_;
  double trace_;
  WhitenedSums sums_;
  Objective objective_;
  TargetDensity density_;
};

}  // namespace bestlin
