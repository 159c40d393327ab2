// The models that differ from a least-squares fit in one column. See Regressions for the symbols.
#pragma once

#include "solver/subset/refit.hpp"

namespace bestlin {

class Neighbours {
 public:
  // `cross` has the Gram columns of the support, and `gradient` every column's product with the residual of
  // some β on it. A member that depends on earlier ones leaves the support.
  Neighbours(const Indices& support, const Mat& cross, Vec variance, Vec gradient, const Vec& beta,
             double rss)
      : refit_(
            {pick_rows(cross, support), pick_rows(gradient, support), Vec::Zero(count(support)), rss, {}, {}},
            0, sequence(0, count(support))),
        support_(pick(support, refit_.support())),
        beta_(pick_rows(beta, refit_.support()) + refit_.beta),
        variance_(std::move(variance)),
        gradient_(std::move(gradient)),
        weights_(refit_.regress(pick_columns(cross, refit_.support()), variance_, gradient_)) {}

  const Indices& support() const { return support_; }
  const Vec& beta() const { return beta_; }
  // A position is that of a member, or the support's size for a new one.
  double rss_without(Index position) const {
    const double cost = position < count(support_) ? std::pow(beta_[position], 2) / refit_.h[position] : 0.0;
    return std::max(refit_.value, 0.0) + cost;
  }
  // What each column takes off that RSS, in that position.
  Eigen::ArrayXd gains(Index position) const {
    constexpr double kLeastLeft = 1e-10;
    Eigen::ArrayXd g = gradient_;
    Eigen::ArrayXd d = variance_;
    if (position < count(support_)) {
      g += weights_.col(position).array() * (beta_[position] / refit_.h[position]);
      d += weights_.col(position).array().square() / refit_.h[position];
    }
    return (d > kLeastLeft).select(g.square() / d, 0.0).min(rss_without(position));
  }

 private:
  Refit refit_;
  Indices support_;
  Vec beta_;
  Vec variance_;
  Vec gradient_;
  Mat weights_;
};

}  // namespace bestlin
