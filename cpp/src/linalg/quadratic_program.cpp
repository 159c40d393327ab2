#include "linalg/quadratic_program.hpp"

#include <Eigen/Jacobi>

#include "linalg/cholesky.hpp"
#include "linalg/householder.hpp"
#include "linalg/products.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr double kViolation = 1e-13;  // As a share of the terms of the row.
constexpr int kCorrections = 3;

}  // namespace

QuadraticProgram::QuadraticProgram(const Mat& matrix, const Vec& extra, double proximal, LinearRows rows)
    : rows_(std::move(rows)) {
  for (;; proximal *= 100) {
    require(proximal < kInfinity, "The fit overflows; rescale X and y to be nearer 1.");
    const Cholesky factor(matrix, extra.array() + proximal, proximal / 2);
    if (factor.size() < matrix.rows()) continue;
    start(factor.inverse_transposed().transpose());
    return;
  }
}

QuadraticProgram::QuadraticProgram(Index size, LinearRows rows) : rows_(std::move(rows)) {
  start(Mat::Identity(size, size));
}

void QuadraticProgram::start(Mat basis) {
  basis_ = std::move(basis);
  const Index most = std::min(basis_.rows(), rows_.size());
  triangle_.resize(most, most);
  forces_.resize(most);
  const Vec lengths = basis_.rowwise().norm();  // Rotations keep them.
  reach_ = Vec::NullaryExpr(rows_.size(), [&](Index i) { return rows_[i].magnitude(lengths); });
}

// The shortest in H's norm, in the coordinates of J's first columns.
Vec QuadraticProgram::step_to_active_rows(const Vec& x) const {
  Vec step(active());
  for (Index i = 0; i < active(); ++i)
    step[i] = (-excess(active_[i], x) - triangle_.col(i).head(i).dot(step.head(i))) / triangle_(i, i);
  return step;
}

Vec QuadraticProgram::signed_forces() const {
  Vec all = Vec::Zero(rows_.size());
  for (Index i = 0; i < active(); ++i) all[active_[i].row] = forces_[i] * active_[i].sign;
  return all;
}

void QuadraticProgram::solve_on_active_rows(const Vec& origin, const Vec& descent) {
  for (;;) {
    // Solving for the change in the multipliers lets each call refine the last.
    Vec step = transposed_times(basis_, descent - rows_.combined(signed_forces(), basis_.rows()));
    const Vec forced = step_to_active_rows(origin);
    forces_.head(active()) += solve_upper(triangle_, step.head(active()) - forced);
    step.head(active()) = forced;
    x_ = origin + times(basis_, step);
    // Later rows first, so that the positions of the others stand.
    const Indices pulling =
        where(active(), [&](Index i) { return forces_[i] < 0 && !is_equality(active_[i]); });
    if (pulling.empty()) return;
    for (auto i = pulling.rbegin(); i != pulling.rend(); ++i) release(*i);
  }
}

QuadraticProgram::Side QuadraticProgram::most_violated() const {
  Side worst{-1, 0};
  double furthest = 0;
  for (Index i = 0; i < rows_.size(); ++i) {
    if (is_met_[i]) continue;
    const double value = rows_[i].times(x_);
    const Side side{i, value > rows_[i].high ? 1.0 : -1.0};
    const double over = side.sign * value - limit(side);
    if (!(over > furthest * reach_[i]) || over <= kViolation * magnitude(side)) continue;
    worst = side;
    furthest = over / reach_[i];
  }
  return worst;
}

// For a row that the active ones span, in these shares: whether their own errors account for its excess.
bool QuadraticProgram::is_rounding(Side side, const Vec& shares) const {
  double unexplained = excess(side, x_);
  double allowed = 1e-4 * unexplained + 10 * kViolation * magnitude(side);
  for (Index i = 0; i < active(); ++i) {
    unexplained -= shares[i] * excess(active_[i], x_);
    allowed += 10 * kViolation * std::abs(shares[i]) * magnitude(active_[i]);
  }
  return unexplained <= allowed;
}

// Raises the row's multiplier until the row holds, releasing those whose own fall to zero on the way.
bool QuadraticProgram::enforce(Side side) {
  const Index size = basis_.rows();
  for (double force = 0;; ++steps_) {
    checkpoint();
    Vec coordinates = Vec::Zero(size);
    for (const LinearRows::Entry& entry : rows_[side.row].entries)
      coordinates += side.sign * entry.value * basis_.row(entry.column).transpose();
    const auto free = coordinates.tail(size - active());
    const bool is_spanned = free.norm() <= 64 * kEpsilon * reach_[side.row];
    const Vec shares = solve_upper(triangle_, coordinates.head(active()));
    if (is_spanned && force == 0 && is_rounding(side, shares)) {
      is_met_[side.row] = true;
      return true;
    }
    double length = is_spanned ? kInfinity : std::max(excess(side, x_), 0.0) / free.squaredNorm();
    Index leaving = -1;
    for (Index i = 0; i < active(); ++i) {
      const bool yields = shares[i] * reach_[active_[i].row] > 64 * kEpsilon * reach_[side.row];
      if (!yields || is_equality(active_[i]) || std::max(forces_[i], 0.0) >= length * shares[i]) continue;
      length = std::max(forces_[i], 0.0) / shares[i];
      leaving = i;
    }
    if (length == kInfinity) {
      multipliers_[side.row] = side.sign;
      for (Index i = 0; i < active(); ++i) multipliers_[active_[i].row] = -shares[i] * active_[i].sign;
      return false;
    }
    const Vec direction = is_spanned ? Vec::Zero(size) : Vec(times(basis_.rightCols(free.size()), free));
    x_ -= length * direction;
    forces_.head(active()) -= length * shares;
    force += length;
    if (leaving < 0) {
      activate(side, std::move(coordinates), direction, force);
      return true;
    }
    release(leaving);
  }
}

// A reflection of J's last columns leaves the row with a part along only the first of them.
void QuadraticProgram::activate(Side side, Vec coordinates, const Vec& direction, double multiplier) {
  const Index at = active();
  auto normal = coordinates.tail(basis_.rows() - at);
  const double length = std::copysign(normal.norm(), normal[0]);
  normal[0] += length;
  const Vec image = (direction + length * basis_.col(at)) / (-length * normal[0]);
  add_times(image, Eigen::Map<const Mat>(normal.data(), 1, normal.size()), basis_.rightCols(normal.size()));
  triangle_.col(at).head(at) = coordinates.head(at);
  triangle_(at, at) = -length;
  forces_[at] = multiplier;
  active_.push_back(side);
  is_met_[side.row] = true;
}

void QuadraticProgram::release(Index position) {
  is_met_[active_[position].row] = false;
  active_.erase(active_.begin() + position);
  // Closing the gap leaves one entry below the diagonal in each later column; rotations clear them.
  std::vector<Eigen::JacobiRotation<double>> rotations(active());
  for (Index j = position; j < active(); ++j) {
    forces_[j] = forces_[j + 1];
    auto column = triangle_.col(j);
    column.head(j + 2) = triangle_.col(j + 1).head(j + 2);
    for (Index i = position; i <= j; ++i) {
      if (i == j) rotations[j].makeGivens(column[j], column[j + 1]);
      const double upper = column[i];
      column[i] = rotations[i].c() * upper - rotations[i].s() * column[i + 1];
      column[i + 1] = rotations[i].s() * upper + rotations[i].c() * column[i + 1];
    }
    basis_.applyOnTheRight(j, j + 1, rotations[j]);
  }
}

// Makes the bounds hold exactly.
void QuadraticProgram::finish() {
  multipliers_ = signed_forces();
  for (const Side side : active_) {
    const auto& entries = rows_[side.row].entries;
    if (entries.size() == 1) x_[entries[0].column] = side.sign * limit(side) / entries[0].value;
  }
  for (Index i = 0; i < rows_.size(); ++i) {
    const LinearRows::Row& row = rows_[i];
    if (row.entries.size() != 1) continue;
    const double value = row.times(x_);
    if (value < row.low || value > row.high)
      x_[row.entries[0].column] = std::clamp(value, row.low, row.high) / row.entries[0].value;
  }
}

QuadraticProgram::Outcome QuadraticProgram::minimise(const Vec& origin, const Vec& descent) {
  multipliers_.setZero(rows_.size());
  is_met_.assign(rows_.size(), false);
  for (const Side side : active_) is_met_[side.row] = true;
  solve_on_active_rows(origin, descent);
  const Index last_step = steps_ + 20 * (rows_.size() + basis_.rows());  // It takes about one a row.
  for (int corrections = 0; corrections < kCorrections && rows_.size() > 0; ++steps_) {
    if (steps_ > last_step + kCorrections) return Outcome::unfinished;
    if (const Side side = most_violated(); side.row >= 0) {
      if (!enforce(side)) return Outcome::infeasible;
    } else {
      x_ += times(basis_.leftCols(active()), step_to_active_rows(x_));
      ++corrections;
    }
  }
  finish();
  return Outcome::solved;
}

}  // namespace bestlin
