#include "objective/factor_sums.hpp"

#include <stdexcept>

#include "linalg/decompositions.hpp"
#include "linalg/householder.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

constexpr const char* kNeedsRows =
    "This needs the rows of X, and only their sums are at hand; give the rows.";

Vec side_by_side(const Shifts& shifts) {
  return (Vec(shifts.x.size() + shifts.y.size()) << shifts.x, shifts.y).finished();
}

}  // namespace

CrossProducts::CrossProducts(Mat factor, const Shifts& shifts, Index row_count) : rows(row_count) {
  const Householder centring = Householder::in_order(std::move(factor), 1);
  const Vec first = centring.upper().transpose();
  weight = first[0] * first[0];
  means = side_by_side(shifts) + first.tail(first.size() - 1) / first[0];
  centred_factor = centring.remainder();
}

FactorSums::FactorSums(const RowSums& source, const CrossProducts& common, const Mat& rows,
                       const Vec& weights, std::vector<RowSet> row_sets)
    : RowSums(source),
      held_(rows.rows()),
      common_rows_(common.rows),
      row_sets_(std::make_shared<const std::vector<RowSet>>(std::move(row_sets))) {
  stack(common, rows, weights);
}

FactorSums::FactorSums(const CrossProducts& common, Index targets, bool shifted, const Vec& precision)
    : common_rows_(common.rows), row_sets_(std::make_shared<const std::vector<RowSet>>()) {
  const Vec centre = shifted ? common.means : Vec::Zero(common.means.size());
  shifts_ = {centre.head(centre.size() - targets), centre.tail(targets)};
  precision_ = std::make_shared<const Vec>(precision);
  stack(common, Mat(0, centre.size()), Vec());
}

void FactorSums::stack(const CrossProducts& common, const Mat& rows, const Vec& weights) {
  const Index height = held_ + 1 + common.centred_factor.rows();
  unshifted_.resize(held_ + 1, rows.cols());
  unshifted_ << rows, common.means.transpose();
  shifted_ = large_zeros(height, rows.cols());
  shifted_.bottomRows(common.centred_factor.rows()) = common.centred_factor;
  ones_.setZero(height);
  ones_.head(held_ + 1).setOnes();
  weights_.setOnes(height);
  weights_.head(held_ + 1) << weights, common.weight;
  set_shifts(shifts_);
}

Indices FactorSums::rows_to_hold(const RowSums& source, Index height, const std::vector<RowSet>& row_sets) {
  Indices listed;
  for (const RowSet& row_set : row_sets) listed = joined(std::move(listed), row_set.rows);
  sort_unique(listed);
  const Index width = source.features() + source.targets();
  const bool pays = 2 * (count(listed) + width) <= height && width <= count(row_sets) * 8 &&
                    size_product(2, count(listed) + width, width) <= std::max(source.stored(), 1e6);
  return pays ? listed : Indices();
}

std::vector<RowSet> FactorSums::renumbered(std::vector<RowSet> row_sets, const Indices& held) {
  for (RowSet& row_set : row_sets) {
    for (Index& row : row_set.rows) row = position_in(held, row);
  }
  return row_sets;
}

void FactorSums::set_shifts(Shifts shifts) {
  shifts_ = std::move(shifts);
  shifted_.topRows(held_ + 1) = unshifted_.rowwise() - side_by_side(shifts_).transpose();
}

Vec FactorSums::weights_of(Index row_set) const {
  return row_set == 0 ? weights_
                      : Vec(weights_.cwiseProduct(row_counts(row_sets_->at(row_set - 1), weights_.size())));
}

Mat FactorSums::weighted(const Vec& weights, const Mat& lines) const {
  const Indices used = nonzero_rows(weights);
  return pick_rows(weights, used).col(0).cwiseSqrt().asDiagonal() * pick_rows(lines, used);
}

std::vector<Moments> FactorSums::moments(const Indices& row_sets) {
  std::vector<Moments> all;
  for (const Index row_set : row_sets) {
    const Vec weights = weights_of(row_set);
    Mat right(weights.size(), 1 + targets());
    right << ones_, shifted_.rightCols(targets());
    Mat sums(shifted_.cols(), targets() + 2);
    sums << transposed_times(shifted_, weights.asDiagonal() * right),
        transposed_squares_times(shifted_, weights);
    const Index counted = (weights.head(held_).array() > 0).count() + (weights[held_] > 0 ? common_rows_ : 0);
    all.push_back({sums.topRows(features()), sums.bottomLeftCorner(targets(), 1),
                   sums.bottomRightCorner(targets(), 1), weights.dot(ones_), size_product(counted)});
  }
  count_pass();
  return all;
}

Vec FactorSums::residuals(const Probe& probe) const {
  if (probe.loss != nullptr) throw std::invalid_argument(kNeedsRows);
  const bool has_target = probe.target != Probe::kNoTarget;
  Vec u = (probe.offset - (has_target ? shifts_.y[probe.target] : 0.0)) * ones_;
  add_columns(shifted_, probe.columns, probe.values, u);
  if (has_target) u = shifted_.col(features() + probe.target) - u;
  return u;
}

Mat FactorSums::gradients(const std::vector<Probe>& probes, bool /*precise*/) {
  Mat right(weights_.size(), count(probes));
  Mat sums = Mat::Zero(features() + 2, count(probes));
  for (Index c = 0; c < count(probes); ++c) {
    const Vec r = residuals(probes[c]);
    right.col(c) = weights_of(probes[c].row_set).cwiseProduct(r);
    sums.col(c).tail(2) << right.col(c).dot(ones_), right.col(c).dot(r);
  }
  add_transposed_times(shifted_.leftCols(features()), right, sums.topRows(features()));
  count_pass();
  return sums;
}

Vec FactorSums::rss(const std::vector<Probe>& probes) {
  return Vec::NullaryExpr(count(probes), [&](Index c) {
    const Vec r = residuals(probes[c]);
    return weights_of(probes[c].row_set).cwiseProduct(r).dot(r);
  });
}

std::vector<Mat> FactorSums::grams(const std::vector<GramRequest>& requests) {
  std::vector<Mat> blocks;
  for (const GramRequest& request : requests) {
    Mat& block = blocks.emplace_back(Mat::Zero(count(request.columns), request.fresh));
    add_gram_tail(weighted(weights_of(request.row_set), pick_columns(shifted_, request.columns)), block);
    mirror_tail(block);
  }
  return blocks;
}

Vec FactorSums::group_grams(Index row_set, const Groups& groups) {
  const Vec weights = weights_of(row_set);
  Vec packed(groups.packed_size());
  for (Index g = 0; g < groups.count(); ++g)
    groups.block(packed, g) = gram_of(weighted(weights, pick_columns(shifted_, groups.of(g))));
  return packed;
}

Mat FactorSums::factor(const FactorRequest& request) {
  Mat lines(ones_.size(), 1 + count(request.columns) + request.targets.size());
  lines << ones_, pick_columns(shifted_, request.columns),
      shifted_.middleCols(features() + request.targets.begin, request.targets.size());
  if (request.fitted.size() > 0)
    add_times(pick_columns(shifted_, request.fitted_columns), -request.fitted,
              lines.rightCols(lines.cols() - 1));
  return compress_rows(weighted(weights_of(request.row_set), lines));
}

std::unique_ptr<RowSums> FactorSums::shifted(Shifts shifts) const {
  auto copy = std::make_unique<FactorSums>(*this);
  copy->set_shifts(std::move(shifts));
  return copy;
}

std::unique_ptr<RowSums> FactorSums::condensed(const Indices& row_sets) const {
  std::vector<RowSet> wanted;
  for (const Index row_set : row_sets) wanted.push_back(row_sets_->at(row_set - 1));
  const Indices held = rows_to_hold(*this, weights_.size(), wanted);
  if (held.empty()) return nullptr;
  FactorSums rest(*this);
  for (const Index row : held) rest.weights_[row] = 0;
  const Vec means = unshifted_.row(held_).transpose();
  rest.set_shifts({means.head(features()), means.tail(targets())});
  const CrossProducts common(rest.factor({0, sequence(0, features()), {0, targets()}}), rest.shifts_,
                             common_rows_ + (rest.weights_.head(held_).array() > 0).count());
  return std::make_unique<FactorSums>(*this, common, pick_rows(unshifted_, held), pick_rows(weights_, held),
                                      renumbered(std::move(wanted), held));
}

std::vector<Gathered> FactorSums::gather(const std::vector<GatherRequest>& /*requests*/) {
  throw std::invalid_argument(kNeedsRows);
}

std::unique_ptr<RowSums> FactorSums::linearized(const Linearization& /*at*/) {
  throw std::invalid_argument(kNeedsRows);
}

}  // namespace bestlin
