#include "solver/newton/working_set_loss.hpp"

#include "linalg/aligned.hpp"
#include "linalg/block_sums.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

// Helmert's contrasts, normalised.
Mat contrasts(Index targets) {
  Mat basis = Mat::Zero(targets, targets - 1);
  for (Index c = 0; c < basis.cols(); ++c) {
    basis.col(c).head(c + 1).setOnes();
    basis(c + 1, c) = -size_product(c + 1);
  }
  return basis.colwise().normalized();
}

}  // namespace

WorkingSetLoss::WorkingSetLoss(const NewtonPath& path, GatheredSet& set, const Loss& loss)
    : path_(path),
      set_(set),
      x_(set.rows().x),
      loss_(loss),
      bound_(loss.bind(set.rows().outcomes.of(path.targets))),
      ones_(set.objective().centred() && !loss.is_survival ? 1 : 0),
      width_(path.targets.size() - (loss.ties_targets ? 1 : 0)),
      basis_(loss.ties_targets ? contrasts(path.targets.size()) : Mat()) {
  for (Index a = 0; a < width_; ++a) pairs_.emplace_back(a, a);
  for (Index a = 0; a < width_ && loss.ties_targets; ++a) {
    for (Index b = 0; b < a; ++b) pairs_.emplace_back(a, b);
  }
  take_new_columns();
}

void WorkingSetLoss::take_new_columns() {
  const Objective& objective = set_.objective();
  layout_ = set_.layout();
  unit_.setConstant(ones_ + count(layout_), 1 / std::sqrt(objective.weight()));
  for (Index i = 0; i < count(layout_); ++i)
    unit_[ones_ + i] = objective.is_constant(layout_[i]) || bound_->absorbs(x_.col(i))
                           ? 0.0
                           : 1 / objective.norm(layout_[i]);
  // One column with a large mean must not set the limit for all the others.
  const double error = layout_.empty() ? 0.0 : std::min(objective.errors(layout_).maxCoeff(), 1e-5);
  least_pivot_ = 1e-13 + 2 * error * error;
}

void WorkingSetLoss::fix_parameter(double parameter) {
  Outcomes outcomes = bound_->outcomes();
  outcomes.parameter = parameter;
  bound_ = loss_.bind(std::move(outcomes));
}

Indices WorkingSetLoss::coordinates(const Indices& positions) const {
  Indices all;
  all.reserve(positions.size() * width_);
  for (const Index position : positions) {
    for (Index c = 0; c < width_; ++c) all.push_back(position * width_ + c);
  }
  return all;
}

Mat WorkingSetLoss::in_basis(const Mat& by_target) const {
  return basis_.size() > 0 ? times(by_target, basis_) : by_target;
}

Iterate WorkingSetLoss::at(Indices columns, Vec coef, double ridge) const {
  checkpoint();
  const auto by_column = coef.reshaped(width_, count(columns));
  Indices used;
  Mat values(count(columns), width_);
  for (Index i = ones_; i < count(columns); ++i) {
    if (by_column.col(i).isZero(0)) continue;
    values.row(count(used)) = unit_[columns[i]] * by_column.col(i);
    used.push_back(columns[i] - ones_);
  }
  Mat u(rows(), width_);
  for (Index c = 0; c < width_; ++c) {
    u.col(c).setConstant(ones_ > 0 ? unit_[0] * coef[c] : 0.0);
    add_columns(x_, used, values.col(c).head(count(used)), u.col(c));
  }
  if (basis_.size() > 0) u = times(u, basis_.transpose());
  Expansion loss = bound_->at(u);
  const double shrinkage = ridge * coef.tail(coef.size() - fixed() * width_).squaredNorm();
  return {std::move(columns), std::move(coef), ridge, std::move(u), std::move(loss), shrinkage};
}

Iterate WorkingSetLoss::from(const Model& model, double ridge, Indices wanted) const {
  const Objective& objective = set_.objective();
  std::unordered_map<Index, Index> places;
  for (Index i = 0; i < count(wanted); ++i) places[wanted[i]] = i;
  Indices rows;
  for (const Index j : model.columns) {
    const Index column =
        objective.is_kept(j) ? ones_ + position_in(objective.kept(), j) : fixed() + set_.positions_of({j})[0];
    const auto [place, is_new] = places.try_emplace(column, count(wanted));
    if (is_new) wanted.push_back(column);
    rows.push_back(place->second);
  }
  Mat coef = spread_rows(objective.norms(model.columns).asDiagonal() * model.coef, rows, count(wanted));
  if (ones_ > 0) coef.row(0) = model.offset / unit_[0];
  return at(std::move(wanted), in_basis(coef).transpose().reshaped(), ridge);
}

Fit WorkingSetLoss::fit_of(const Iterate& point) const {
  Mat coef = point.coef.reshaped(width_, count(point.columns)).transpose();
  if (basis_.size() > 0) coef = times(coef, basis_.transpose());
  Indices used = filtered(nonzero_rows(coef), [&](Index i) { return i >= ones_; });
  std::sort(used.begin(), used.end(),
            [&](Index a, Index b) { return feature(point.columns[a]) < feature(point.columns[b]); });
  Fit fit;
  for (const Index i : used) fit.model.columns.push_back(feature(point.columns[i]));
  fit.model.coef =
      pick_rows(coef, used).array().colwise() / set_.objective().norms(fit.model.columns).array();
  fit.model.offset = ones_ > 0 ? Vec(unit_[0] * coef.row(0)) : Vec::Zero(coef.cols());
  fit.rss = point.loss.value();
  fit.penalty = point.shrinkage;
  return fit;
}

Vec WorkingSetLoss::neg_gradient(const Iterate& point, const Indices& more) const {
  const Indices columns = joined(point.columns, more);
  Indices stored(columns.begin() + ones_, columns.end());
  for (Index& column : stored) column -= ones_;
  const Mat rotated = basis_.size() > 0 ? in_basis(point.loss.neg_gradient) : Mat();
  const Mat& by_row = basis_.size() > 0 ? rotated : point.loss.neg_gradient;
  Mat sums(width_, count(columns));
  for (Index c = 0; c < width_; ++c) {
    if (ones_ > 0) sums(c, 0) = by_row.col(c).sum();
    sums.row(c).tail(count(stored)) = columns_times(x_, stored, by_row.col(c));
  }
  return with_ridge((sums * pick_rows(unit_, columns).col(0).asDiagonal()).reshaped(), point);
}

Vec WorkingSetLoss::neg_gradient_from(const Mat& sums, const Iterate& point) const {
  const Mat in_order = pick_rows(sums, joined(Indices(ones_, set_.objective().features()), layout_));
  return with_ridge((unit_.asDiagonal() * in_basis(in_order)).transpose().reshaped(), point);
}

Vec WorkingSetLoss::with_ridge(Vec neg_gradient, const Iterate& point) const {
  const Index free = point.coef.size() - fixed() * width_;
  neg_gradient.segment(fixed() * width_, free) -= point.ridge * point.coef.tail(free);
  return neg_gradient;
}

Mat WorkingSetLoss::set_neg_gradient(const Iterate& point) const {
  return unit_.tail(set_.size()).asDiagonal() *
         transposed_times(x_.rightCols(set_.size()), in_basis(point.loss.neg_gradient));
}

Mat WorkingSetLoss::outside_neg_gradient(const Iterate& point) const {
  const Indices outside = complement(point.columns, unit_.size());
  Indices stored = outside;
  for (Index& column : stored) column -= ones_;
  const Mat by_row = in_basis(point.loss.neg_gradient);
  Mat sums(count(outside), width_);
  for (Index c = 0; c < width_; ++c) sums.col(c) = columns_times(x_, stored, by_row.col(c));
  return (unit_.asDiagonal() * spread_rows(sums, outside, unit_.size())).bottomRows(set_.size());
}

// A column for each pair. That of two coefficients is the curvature along their sum, so none is negative.
Mat WorkingSetLoss::curvatures(const Expansion& at, double damping) const {
  Mat directions(basis_.rows(), count(pairs_));
  for (Index pair = 0; pair < count(pairs_) && basis_.size() > 0; ++pair) {
    const auto [a, b] = pairs_[pair];
    directions.col(pair) = a == b ? Vec(basis_.col(a)) : Vec(basis_.col(a) + basis_.col(b));
  }
  Mat all = basis_.size() > 0 ? bound_->curvatures_along(at, directions) : at.curvature;
  for (Index pair = 0; pair < count(pairs_); ++pair)
    all.col(pair) +=
        (pair < width_ ? 1 : 2) * damping * path_.baseline.curvature * bound_->outcomes().weights;
  return all;
}

void WorkingSetLoss::scale_rows(const Indices& columns, Range rows, const ConstVecRef& by, MatRef out) const {
  for (Index i = 0; i < count(columns); ++i) {
    if (columns[i] < ones_) {
      out.col(i) = by;
    } else {
      out.col(i) = x_.col(columns[i] - ones_).segment(rows.begin, rows.size()).cwiseProduct(by);
    }
  }
}

Mat WorkingSetLoss::ties_of(const Expansion& at, const Indices& columns) const {
  Mat values(rows(), count(columns));
  scale_rows(columns, {0, rows()}, Vec::Ones(rows()), values);
  return bound_->ties(at, values);
}

Mat WorkingSetLoss::hessian(const Expansion& at, const Indices& columns, Index fresh, double damping) const {
  const Index size = count(columns);
  if (fresh == 0) return Mat(size * width_, 0);
  const Mat all = curvatures(at, damping);
  constexpr Index kLine = AlignedMat::kLine;
  const Index block = gram_block_rows(rows());
  const auto add = [&](Range part, MatRef out) {
    AlignedMat memory(ceil_div(part.size(), kLine) * kLine, size);
    auto packed = memory.values();
    packed.bottomRows(packed.rows() - part.size()).setZero();
    for (Index pair = 0; pair < count(pairs_); ++pair) {
      scale_rows(columns, part, all.col(pair).segment(part.begin, part.size()).cwiseSqrt(),
                 packed.topRows(part.size()));
      add_gram_tail(packed, out.middleCols(pair * fresh, fresh));
    }
  };
  Mat sums = sum_over_blocks(rows(), block, size, fresh * count(pairs_),
                             size_product(all.size(), size, 8 + fresh / 2), add);
  if (has_ties()) {
    Mat tied = Mat::Zero(size, fresh);
    add_gram_tail(ties_of(at, columns), tied);
    sums -= tied;
  }
  const Vec units = pick_rows(unit_, columns);
  for (Index pair = 0; pair < count(pairs_); ++pair) {
    auto part = sums.middleCols(pair * fresh, fresh);
    mirror_tail(part);
    part = units.asDiagonal() * part * units.tail(fresh).asDiagonal();
  }
  if (width_ == 1) return sums;
  Mat whole = Mat::Zero(size * width_, fresh * width_);
  for (Index pair = 0; pair < count(pairs_); ++pair) {
    const auto [a, b] = pairs_[pair];
    Mat part = sums.middleCols(pair * fresh, fresh);
    if (a != b) part = (part - sums.middleCols(a * fresh, fresh) - sums.middleCols(b * fresh, fresh)) / 2;
    whole(Eigen::seqN(a, size, width_), Eigen::seqN(b, fresh, width_)) = part;
    whole(Eigen::seqN(b, size, width_), Eigen::seqN(a, fresh, width_)) = part;
  }
  return whole;
}

Mat WorkingSetLoss::hessian(const Iterate& point, const Indices& columns, double damping) const {
  Mat whole = hessian(point.loss, columns, count(columns), damping);
  whole.diagonal().tail(whole.rows() - fixed() * width_).array() += point.ridge;
  return whole;
}

WorkingSetLoss::HessianBlocks WorkingSetLoss::hessian_blocks(const Iterate& point, double damping) const {
  const Index size = count(point.columns);
  const Index pairs = count(pairs_);
  const auto x = x_.rightCols(set_.size());
  Mat all = curvatures(point.loss, damping);
  for (Index pair = width_; pair < pairs; ++pair)
    all.col(pair) = (all.col(pair) - all.col(pairs_[pair].first) - all.col(pairs_[pair].second)) / 2;
  const auto add = [&](Range part, MatRef out) {
    AlignedMat memory(part.size(), size * pairs);
    auto right = memory.values();
    for (Index pair = 0; pair < pairs; ++pair)
      scale_rows(point.columns, part, all.col(pair).segment(part.begin, part.size()),
                 right.middleCols(pair * size, size));
    add_transposed_times(x.middleRows(part.begin, part.size()), right, out.leftCols(size * pairs));
    out.rightCols(pairs) += transposed_squares_times(x.middleRows(part.begin, part.size()),
                                                     all.middleRows(part.begin, part.size()));
  };
  Mat sums = sum_over_blocks(rows(), 512, x.cols(), (size + 1) * pairs,
                             size_product(x.size(), size + 4, pairs), add);
  if (has_ties()) {
    const Mat members = ties_of(point.loss, point.columns);
    parallel_ranges({0, x.cols()}, 64, size_product(x.size(), size + 16), [&](Range some) {
      const Mat tied = bound_->ties(point.loss, x.middleCols(some.begin, some.size()));
      sums.block(some.begin, 0, some.size(), size) -= transposed_times(tied, members);
      sums.col(size).segment(some.begin, some.size()) -= tied.colwise().squaredNorm().transpose();
    });
  }
  const auto units = unit_.tail(x.cols());
  const Vec member_units = pick_rows(unit_, point.columns);
  HessianBlocks blocks{Mat(x.cols() * width_, size * width_), Mat::Zero(width_, x.cols() * width_)};
  if (pairs < width_ * (width_ + 1) / 2) blocks.cross.setZero();
  for (Index pair = 0; pair < pairs; ++pair) {
    const auto part = units.asDiagonal() * sums.middleCols(pair * size, size) * member_units.asDiagonal();
    for (auto [a, b] = pairs_[pair];; std::swap(a, b)) {
      blocks.cross(Eigen::seqN(a, x.cols(), width_), Eigen::seqN(b, size, width_)) = part;
      for (Index j = 0; j < x.cols(); ++j)
        blocks.own(a, j * width_ + b) = sums(j, size * pairs + pair) * (units[j] * units[j]);
      if (a <= b) break;
    }
  }
  return blocks;
}

}  // namespace bestlin
