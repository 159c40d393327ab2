#include "solver/subset/absorber.hpp"

#include <utility>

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
    blocks_.push_back(gram_nuisance(objective, columns_, ridge));
    return;
  }
  for (const Indices& levels : lists) blocks_.push_back(one_hot_nuisance(objective, levels, ridge));
}

Mat Absorber::solve_blocks(const Mat& right) const {
  Mat values(right.rows(), right.cols());
  Index first = 0;
  for (const auto& block : blocks_) {
    const Index size = count(block->columns());
    values.middleRows(first, size) = block->solve(right.middleRows(first, size));
    first += size;
  }
  return values;
}

// Conjugate gradients, with the blocks as the preconditioner.
Absorber::Solved Absorber::solve(const Mat& right) const {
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
    const Mat preconditioned = solve_blocks(pick_columns(residual, open));
    for (Index i = 0; i < count(open); ++i) {
      const double before = std::exchange(energy[open[i]], residual.col(open[i]).dot(preconditioned.col(i)));
      direction.col(open[i]) = preconditioned.col(i) + energy[open[i]] / before * moving.col(i);
    }
  }
  return {std::move(values), open.empty()};
}

}  // namespace bestlin
