// The sandwich for rows that are not independent: in clusters, one way or two, or close in time.
#pragma once

#include "bestlin/inference.hpp"
#include "objective/fixed_effects.hpp"

namespace bestlin {

// Of some rows, in the order in which they are gathered.
struct Dependence {
  Dependence() = default;
  Dependence(const InferenceOptions& options, const Indices& rows);

  bool exists() const { return !clusters.empty() || lags; }
  // Of the t distribution.
  double freedom(double residual_freedom) const;
  // What the effects add to the coefficients that a correction counts. Those within clusters add nothing.
  Index cost_of(const FixedEffects& effects) const;

  Labels clusters;
  std::optional<Index> lags;
};

// Rows × coordinates.
struct RowScores {
  Mat scores;  // Each row's share of the gradient.
  Mat curved;  // Their Gram matrix is the bread. Empty where the loss ties the rows together.
};

struct SmallSample {
  double rows;
  double coefficients;
  // Whether each cluster's score is the one that a fit without it would leave (CR3), in place of a factor.
  bool leaves_out;
};

struct DependentRoots {
  Mat added;
  Mat subtracted;  // Two-way clusters count the rows that share both twice.
  Mat unknown;     // Directions that rest on one cluster, if those are left out.
};

// `whitening` is a root of the bread's inverse.
DependentRoots dependent_roots(const Dependence& dependence, const RowScores& rows, const Mat& whitening,
                               SmallSample sample);

// For each column of `influences`, whose product with `curved` is each row's part in an estimate: how many
// equal clusters would spread it as evenly. For two ways it is the fewer.
Vec effective_clusters(const Dependence& dependence, const Mat& curved, const Mat& influences);

}  // namespace bestlin
