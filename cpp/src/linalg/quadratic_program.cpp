#include "linalg/quadratic_program.hpp"

#include <Eigen/Jacobi>

#include "kernels/kernels.hpp"
#include "linalg/householder.hpp"
#include "linalg/products.hpp"
#include "linalg/ranking.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr double kViolation = 1e-13;           // As a share of the terms of the row.
constexpr double kBasisError = 64 * kEpsilon;  // In J, after its updates.
constexpr int kCorrections = 3;  // Each shows the violations that the errors of the steps before it hid.
constexpr Index kFocusedRows = 48;

}  // namespace

Cholesky definite_factor(const Mat& matrix, const Vec& extra, double proximal) {
  for (;; proximal *= 100) {
    require(proximal < kInfinity, "The fit overflows; rescale X and y to be nearer 1.");
    Cholesky factor(matrix, extra.array() + proximal, proximal / 2);
    if (factor.size() == matrix.rows()) return factor;
  }
}

QuadraticProgram::QuadraticProgram(const Mat& matrix, const Vec& extra, double proximal, LinearRows rows)
    : rows_(std::move(rows)) {
  start(definite_factor(matrix, extra, proximal).inverse_transposed().transpose());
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

void QuadraticProgram::solve_on_active_rows(const Vec& origin, const Vec& neg_gradient) {
  for (;;) {
    // Solving for the change in the multipliers lets each call refine the last.
    Vec step = transposed_times(basis_, neg_gradient - rows_.combined(signed_forces(), basis_.rows()));
    const Vec forced = step_to_active_rows(origin);
    forces_.head(active()) += solve_upper(triangle_, step.head(active()) - forced);
    step.head(active()) = forced;
    x_ = origin + times(basis_, step);
    travel_ = step.norm();
    // Later rows first, so that the positions of the others stand.
    const Indices pulling =
        where(active(), [&](Index i) { return forces_[i] < 0 && !is_equality(active_[i]); });
    if (pulling.empty()) return;
    for (auto i = pulling.rbegin(); i != pulling.rend(); ++i) release(*i);
  }
}

QuadraticProgram::Side QuadraticProgram::nearer_side(Index row) const {
  return {row, rows_[row].times(x_) > rows_[row].high ? 1.0 : -1.0};
}

Indices QuadraticProgram::most_violated(const Indices& among, Index wanted) const {
  const Vec distances = Vec::NullaryExpr(count(among), [&](Index i) {
    if (excused_[among[i]] == kInfinity) return 0.0;
    const Side side = nearer_side(among[i]);
    const double over = excess(side, x_);
    // Where many rows meet at zero their own terms are only rounding, and cannot serve as the measure.
    const double noise = std::max(excused_[side.row], kBasisError * travel_ * reach_[side.row]);
    return over > noise && over > kViolation * magnitude(side) ? over / (reach_[side.row] + 1e-300) : 0.0;
  });
  return pick(among, ranked(distances.cwiseMin(1e300), wanted, 0));
}

// Jᵀ n, for some of J's columns.
Vec QuadraticProgram::coordinates_of(Side side, Index first, Index end) const {
  Vec coordinates = Vec::Zero(end - first);
  const auto& entries = rows_[side.row].entries;
  for (Index c = first; c < end; ++c) {
    for (const LinearRows::Entry& entry : entries)
      coordinates[c - first] += entry.value * basis_(entry.column, c);
  }
  return side.sign * coordinates;
}

// Turns J's last columns so that these rows meet only the first few of them, and returns where those end.
// One matrix product then stands for a sweep over J at each row.
Index QuadraticProgram::focus_on(const Indices& some) {
  const Index size = basis_.rows();
  if (count(some) < 4 || size - active() <= 2 * count(some)) return size;
  Mat parts(size - active(), count(some));
  for (Index i = 0; i < count(some); ++i) parts.col(i) = coordinates_of({some[i], 1.0}, active(), size);
  Householder::in_order(std::move(parts), count(some)).rotate_rows(basis_.rightCols(size - active()));
  return active() + count(some);
}

// Of a row's coordinates. It has those of each active row that it is made of, which may cancel in it.
double QuadraticProgram::error_in(Side side, const Vec& shares) const {
  double parts = 0;
  for (Index i = 0; i < active(); ++i) parts += std::abs(shares[i]) * reach_[active_[i].row];
  return kBasisError * reach_[side.row] + 4 * kEpsilon * parts;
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
bool QuadraticProgram::enforce(Side side, Index end) {
  for (double force = 0;; ++steps_) {
    checkpoint();
    Vec coordinates = coordinates_of(side, 0, end);
    const auto free = coordinates.tail(end - active());
    const Vec shares = solve_upper(triangle_, coordinates.head(active()));
    const double error = error_in(side, shares);
    const bool is_spanned = free.norm() <= error;
    if (is_spanned && force == 0 && is_rounding(side, shares)) {
      excused_[side.row] = 2 * excess(side, x_);
      return true;
    }
    double length = is_spanned ? kInfinity : std::max(excess(side, x_), 0.0) / free.squaredNorm();
    Index leaving = -1;
    for (Index i = 0; i < active(); ++i) {
      const bool yields = shares[i] * reach_[active_[i].row] > error;
      if (!yields || is_equality(active_[i]) || std::max(forces_[i], 0.0) >= length * shares[i]) continue;
      length = std::max(forces_[i], 0.0) / shares[i];
      leaving = i;
    }
    if (length == kInfinity) {
      multipliers_[side.row] = side.sign;
      for (Index i = 0; i < active(); ++i) multipliers_[active_[i].row] = -shares[i] * active_[i].sign;
      return false;
    }
    const Vec direction =
        is_spanned ? Vec::Zero(x_.size()) : Vec(times(basis_.middleCols(active(), free.size()), free));
    x_ -= length * direction;
    if (!is_spanned) travel_ = std::max(travel_, length * free.norm());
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
  auto normal = coordinates.tail(coordinates.size() - at);
  const double length = std::copysign(normal.norm(), normal[0]);
  normal[0] += length;
  const Vec image = (direction + length * basis_.col(at)) / (-length * normal[0]);
  kernels::active().rank_one(basis_.col(at).data(), basis_.rows(), image.data(), image.size(), normal.data(),
                             normal.size());
  triangle_.col(at).head(at) = coordinates.head(at);
  triangle_(at, at) = -length;
  forces_[at] = multiplier;
  active_.push_back(side);
  excused_[side.row] = kInfinity;
}

void QuadraticProgram::release(Index position) {
  excused_[active_[position].row] = 0;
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

QuadraticProgram::Outcome QuadraticProgram::minimise(const Vec& origin, const Vec& neg_gradient) {
  multipliers_.setZero(rows_.size());
  excused_.setZero(rows_.size());
  for (const Side side : active_) excused_[side.row] = kInfinity;
  solve_on_active_rows(origin, neg_gradient);
  const Index last_step = steps_ + 20 * (rows_.size() + basis_.rows());  // It takes about one a row.
  const Indices all = sequence(0, rows_.size());
  for (int corrections = 0; corrections < kCorrections;) {
    const Indices violated = most_violated(all, basis_.rows() > 2 * kFocusedRows ? kFocusedRows : 1);
    if (violated.empty()) {
      const Vec step = step_to_active_rows(x_);
      x_ += times(basis_.leftCols(active()), step);
      travel_ = step.norm();
      corrections += most_violated(all, 1).empty() ? kCorrections : 1;
      continue;
    }
    const Index end = focus_on(violated);
    for (Indices next{violated[0]}; !next.empty(); next = most_violated(violated, 1)) {
      if (++steps_ > last_step) return Outcome::unfinished;
      if (!enforce(nearer_side(next[0]), end)) return Outcome::infeasible;
    }
  }
  finish();
  return Outcome::solved;
}

}  // namespace bestlin
