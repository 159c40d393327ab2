// The two laws that the scores may follow. See z_scores.hpp for the symbols.
#pragma once

#include "linalg/symmetric.hpp"
#include "objective/factor_sums.hpp"

namespace bestlin {

// An undeclared panel is taken to have at least so many samples. That bounds the errors it can account for.
constexpr double kSmallestPanel = 100;

class ScoreModel {
 public:
  virtual ~ScoreModel() = default;
  // Fits the covariance to these scores, as if b were 0. The two functions after it are of its inverse, Ω.
  virtual void fit_without_effects(const Vec& scores) = 0;
  virtual Mat solve(const Mat& right) const = 0;
  virtual Vec least_precision() const = 0;  // A lower bound on Ω's diagonal, at little cost.
  virtual CrossProducts products(const Vec& scores) = 0;
};

class OwnCorrelations final : public ScoreModel {
 public:
  OwnCorrelations(const PivotedCholesky& factor, double samples);

  // Whether nothing in these scores shows that R is from other samples.
  bool could_give(const Vec& scores) const;
  void fit_without_effects(const Vec& scores) override;
  Mat solve(const Mat& right) const override;
  Vec least_precision() const override;
  CrossProducts products(const Vec& scores) override { return products_with(whiten(scores)); }

 private:
  Mat whiten(const Mat& values) const;
  CrossProducts products_with(const Vec& whitened) const;

  const PivotedCholesky& factor_;
  Indices pivots_;
  double samples_;
  double scale_ = 1;
};

// `least_value` is R's least eigenvalue, if that is negative.
std::unique_ptr<ScoreModel> panel_correlations(const ConstMatRef& correlations, const PivotedCholesky& factor,
                                               double least_value, double samples, double reference_samples);

// The likeliest sparse model of one target, in the units of the data.
Model likeliest_model(const CrossProducts& products);

}  // namespace bestlin
