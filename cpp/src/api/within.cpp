#include "api/within.hpp"

#include "api/call.hpp"
#include "design/design.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// For classes, each level's estimated effect biases the coefficients by about one part in its rows.
constexpr Index kLeastRowsPerLevel = 10;

Inference::Obstacle obstacle_of(const Absorption& absorption, LossKind loss) {
  using Obstacle = Inference::Obstacle;
  if (!absorption.effects) return Obstacle::separation;
  if (loss == LossKind::logistic && count(absorption.rows) < kLeastRowsPerLevel * absorption.effects->rank())
    return Obstacle::small_levels;
  return absorption.converged ? Obstacle::none : Obstacle::stopped;
}

}  // namespace

bool can_absorb(LossKind loss) {
  return loss == LossKind::squared || loss == LossKind::logistic || loss == LossKind::poisson;
}

bool fits_in_a_copy(const Dataset& data, Index features) {
  return size_product(data.rows(), features) <= 5e8;
}

Within::Within(const WeightedData& given, const Labels& effects, const Indices& features,
               const Indices& fitted, const Options& options)
    : features_(features), weighted_(given) {
  const Index size = given.data().rows();
  require(
      fits_in_a_copy(given.data(), count(features)), "absorb, and the tests of kept terms, copy ", size,
      " rows of ", features.size(),
      " terms, which is above the limit of 500 million numbers; use fewer columns, or absorb those of many "
      "levels too.");
  const Call call(given.data(), options, !effects.empty());
  copy_ = std::move(call.rows().gather({{0, features}})[0]);
  for (Index j = 0; j < count(features); ++j) {
    if (!copy_.x.col(j).allFinite()) throw ColumnError(features[j], kNotFinite);
  }
  Indices rows = nonzero_rows(given.weights());
  if (!effects.empty()) {
    absorption_ = absorb_effects(labels_of(effects, rows), places_of(fitted), loss_of(options), copy_);
    obstacle_ = obstacle_of(absorption_, options.loss);
    if (obstacle_ != Inference::Obstacle::none) return;
    dropped_rows_ = count(rows) - count(absorption_.rows);
    rows = pick(rows, absorption_.rows);
  }
  Outcomes& outcomes = copy_.outcomes;
  if (count(rows) < size) {
    for (Mat* values : {&copy_.x, &outcomes.y, &outcomes.offset}) {
      if (values->size() > 0) *values = spread_rows(*values, rows, size);
    }
    outcomes.weights = spread_rows(outcomes.weights, rows, size);
  }
  Data data(MatrixView::dense(copy_.x.data(), size, count(features), Order::column_major), outcomes.y);
  if (!outcomes.weights.isOnes(0)) data.weights = outcomes.weights;
  data.offset = outcomes.offset;
  weighted_ = given.with_values(data);
}

Indices Within::places_of(Indices features) const {
  features = filtered(std::move(features),
                      [&](Index j) { return std::binary_search(features_.begin(), features_.end(), j); });
  for (Index& j : features) j = position_in(features_, j);
  return features;
}

}  // namespace bestlin
