#include "solver/subset/absorber.hpp"

#include <utility>

#include "linalg/products.hpp"

namespace bestlin {
namespace {

constexpr int kMostAbsorbingSteps = 2000;    // Levels that few rows connect need hundreds.
constexpr Index kMostFactoredLevels = 2000;  // Up to this, a factor costs less than those steps.

}  // namespace

Absorber::Absorber(const Objective& objective, const std::vector<Indices>& lists, double ridge)
    : objective_(objective) {
  for (const Indices& levels : lists) columns_ = joined(std::move(columns_), levels);
  extra_ = ridge * objective.shrinkages(columns_);
  if (lists.size() > 1 && count(columns_) <= kMostFactoredLevels) {
    Mat gram = std::move(objective.rows().grams({{objective.subset(), columns_, count(columns_)}})[0]);
    objective.standardise_gram(columns_, gram);
    factor_.emplace(gram, extra_, kError);
    return;
  }
  Index first = 0;
  for (const Indices& levels : lists) {
    const Mat low_rank = objective.regressed_out(levels);
    const Eigen::ArrayXd diagonal = pick_rows(objective.variance(), levels).col(0) +
                                    low_rank.rowwise().squaredNorm() + ridge * objective.shrinkages(levels);
    const Vec inverse = (diagonal > 0).select(diagonal.inverse(), 0.0);
    Mat scaled = inverse.asDiagonal() * low_rank;
    const Index rank = low_rank.cols();
    // It is singular where the levels add up to the intercept, as in a fold that lacks the first level.
    Cholesky capacitance(Mat::Identity(rank, rank) - transposed_times(low_rank, scaled), Vec(), kError);
    blocks_.push_back({first, inverse, std::move(scaled), std::move(capacitance)});
    first += count(levels);
  }
}

Mat Absorber::solve_blocks(const Mat& right) const {
  Mat values(right.rows(), right.cols());
  for (const Block& block : blocks_) {
    const auto own = right.middleRows(block.first, block.scaled.rows());
    const Mat used = pick_columns(block.scaled, block.capacitance.members());
    auto out = values.middleRows(block.first, own.rows());
    out = block.inverse_diagonal.asDiagonal() * own;
    add_times(used, block.capacitance.solve(transposed_times(used, own)), out);
  }
  return values;
}

// Conjugate gradients, with the blocks as the preconditioner.
Absorber::Solved Absorber::solve(const Mat& right) const {
  if (factor_) return {factor_->solve_spread(right)};
  Mat direction = solve_blocks(right);
  if (blocks_.size() <= 1) return {std::move(direction)};
  Mat values = Mat::Zero(right.rows(), right.cols());
  Mat residual = right;
  Vec energy = residual.cwiseProduct(direction).colwise().sum();
  const Vec enough = kError * kError * energy;
  const auto is_open = [&](Index c) { return energy[c] > enough[c]; };
  Indices open = where(right.cols(), is_open);
  for (int step = 0; !open.empty() && step < kMostAbsorbingSteps; ++step, open = filtered(open, is_open)) {
    const Mat moving = pick_columns(direction, open);
    const Mat curved =
        pick_rows(objective_.products(columns_, moving), columns_) + extra_.asDiagonal() * moving;
    for (Index i = 0; i < count(open); ++i) {
      const double along = moving.col(i).dot(curved.col(i));
      const double length = along > 0 ? energy[open[i]] / along : 0.0;
      values.col(open[i]) += length * moving.col(i);
      residual.col(open[i]) -= length * curved.col(i);
    }
    const Mat pulls = solve_blocks(pick_columns(residual, open));
    for (Index i = 0; i < count(open); ++i) {
      const double before = std::exchange(energy[open[i]], residual.col(open[i]).dot(pulls.col(i)));
      direction.col(open[i]) = pulls.col(i) + energy[open[i]] / before * moving.col(i);
    }
  }
  return {std::move(values), open.empty()};
}

}  // namespace bestlin
