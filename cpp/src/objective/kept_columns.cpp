// How an Objective regresses its kept columns out: one Nuisance after another, each from what the last left.
#include <map>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "objective/objective.hpp"

namespace bestlin {
namespace {

constexpr Index kOthersAtOnce =
    128;  // A request for a Gram block also pays for their products with each other.

}  // namespace

Mat Objective::Stage::loadings_of(const Indices& columns) const {
  Mat rows = Mat::Zero(count(columns), loadings.cols());
  for (Index i = 0; i < count(columns); ++i) {
    const Index place = position_in(others, columns[i]);
    if (place < count(others) && others[place] == columns[i]) rows.row(i) = loadings.row(place);
  }
  return rows;
}

void Objective::keep_all(std::vector<Objective>& objectives, const Indices& keep) {
  std::map<RowSums*, std::vector<Probe>> probes;
  std::vector<Range> places;
  std::vector<Stage> stages(objectives.size());
  for (Index s = 0; s < count(objectives); ++s) {
    Objective& objective = objectives[s];
    objective.plain_correlation_ = objective.correlation_;
    for (const Indices& run : find_one_hot_runs(objective, keep)) objective.keep_indicators(run);
    const Indices rest = filtered(keep, [&](Index j) { return !objective.is_kept(j); });
    std::vector<Probe>& shared = probes[&objective.rows()];
    const Index first = count(shared);
    if (!rest.empty()) stages[s] = objective.begin_keeping(rest, shared);
    places.push_back({first, count(shared)});
  }
  for (const auto& [source, asked] : probes) {
    Mat answers = asked.empty() ? Mat() : source->gradients(asked, false);
    for (Index s = 0; s < count(objectives); ++s) {
      if (&objectives[s].rows() != source || places[s].size() == 0) continue;
      objectives[s].finish_keeping(std::move(stages[s]), keep,
                                   answers.middleCols(places[s].begin, places[s].size()));
    }
  }
}

// Indicators are well-conditioned, so their products with the other columns serve as they are.
void Objective::keep_indicators(const Indices& levels) {
  Indices keep = joined(kept_, levels);
  sort_unique(keep);
  Stage stage;
  stage.nuisance = stages_.empty() ? one_hot_nuisance(*this, levels, 0) : gram_nuisance(*this, levels, 0);
  stage.others = complement(keep, features());
  stage.target_loadings = stage.nuisance->whiten(pick_rows(correlation_, levels));
  stage.loadings.resize(count(stage.others), stage.target_loadings.rows());
  parallel_ranges({0, count(stage.others)}, kOthersAtOnce, 0, [&](Range part) {
    const Mat block = gram(joined(levels, slice(stage.others, part)), part.size());
    stage.loadings.middleRows(part.begin, part.size()) =
        stage.nuisance->whiten(block.topRows(count(levels))).transpose();
  });
  if (stage.nuisance->rank() > 0)
    precision_ = std::max(precision_, 64 * Rounding::kGram * stage.nuisance->amplification());
  push_stage(std::move(stage), std::move(keep));
  indicator_stages_ = count(stages_);
  // The levels may explain nearly all of y, so what they leave is measured on the rows.
  Mat answers = rows_->gradients(model({}, Mat(0, targets()), 0).probes(row_set_, 0, nullptr), false);
  total_ = answers.bottomRows(1).transpose();
  if (centred_) total_ = (total_ - answers.row(features()).transpose().cwiseAbs2() / weight_).cwiseMax(0.0);
  take_correlations(answers);
}

// Other columns may be nearly dependent. So both their orthonormal basis and what they leave of y are formed
// on the rows, and only then meet the other columns.
Objective::Stage Objective::begin_keeping(const Indices& columns, std::vector<Probe>& probes) {
  const Factor kept = factor(columns, {0, targets()});
  RankSplit split = split_by_rank(kept.x, errors(columns), kept.y);
  const Indices basis = pick(columns, split.independent);
  for (Index i = 0; i < count(basis); ++i)
    centre(probes.emplace_back(product_probe(basis, split.inverse.col(i))));
  for (Index t = 0; t < targets(); ++t) probes.push_back(gradient_probe(basis, split.solution.col(t), t));
  total_ = split.left.colwise().squaredNorm();
  return {dense_nuisance(basis, std::move(split.inverse)), {}, {}, std::move(split.whitened)};
}

void Objective::finish_keeping(Stage stage, const Indices& keep, MatRef answers) {
  const Index rank = stage.nuisance->rank();
  for (Index c = 0; c < rank; ++c) standardise(answers.col(c));
  stage.others = complement(keep, features());
  stage.loadings = pick_rows(answers.leftCols(rank), stage.others);
  push_stage(std::move(stage), keep);
  take_correlations(answers.rightCols(targets()));
}

void Objective::push_stage(Stage stage, Indices keep) {
  kept_ = std::move(keep);
  for (const Index j : kept_) variance_[j] = 0;
  if (stage.nuisance->rank() == 0) return;
  const Vec explained = spread_rows(stage.loadings.rowwise().squaredNorm(), stage.others, features());
  variance_ = (variance_ - explained).cwiseMax(0.0);
  gram_rounding_ *= std::max(1.0, stage.nuisance->amplification() / 4);
  stages_.push_back(std::move(stage));
}

void Objective::take_correlations(MatRef answers) {
  for (Index t = 0; t < targets(); ++t) {
    if (rounding({t, t + 1}).is_perfect(total_[t])) total_[t] = 0;
    standardise(answers.col(t));
    correlation_.col(t) = answers.col(t).head(features()) * (total_[t] > 0 ? 1.0 : 0.0);
  }
}

void Objective::add_kept(Index stages, Range targets, Indices& columns, Mat& beta) const {
  for (Index s = stages - 1; s >= 0; --s) {
    const Stage& stage = stages_[s];
    Mat left = -transposed_times(stage.loadings_of(columns), beta);
    left.rightCols(targets.size()) += stage.target_loadings.middleCols(targets.begin, targets.size());
    columns = joined(std::move(columns), stage.nuisance->columns());
    beta.conservativeResize(count(columns), Eigen::NoChange);
    beta.bottomRows(count(stage.nuisance->columns())) = stage.nuisance->coefficients(left);
  }
}

// Indicators are too many to take part in the factorisation, so their fit comes off each row first.
FactorRequest Objective::without_indicators(const Indices& columns, Range targets) const {
  FactorRequest request{row_set_, columns, targets};
  if (indicator_stages_ == 0) return request;
  const Index size = count(columns);
  Indices all = columns;
  Mat beta = Mat::Identity(size, size + targets.size());
  add_kept(indicator_stages_, targets, all, beta);
  request.fitted_columns = slice(all, {size, count(all)});
  request.fitted = pick_rows(inverse_norm_, request.fitted_columns).col(0).asDiagonal() *
                   beta.bottomRows(count(all) - size);
  request.fitted.leftCols(size) *= (-norms(columns)).asDiagonal();
  sort_by_column(request.fitted_columns, request.fitted);
  return request;
}

Objective Objective::without_keep() const {
  Objective plain = *this;
  if (kept_.empty()) return plain;
  plain.correlation_ = plain_correlation_;
  plain.variance_ = (inverse_norm_.array() > 0).cast<double>();
  plain.total_ = null_rss_;
  plain.precision_ = kPrecision;
  plain.kept_.clear();
  plain.stages_.clear();
  plain.indicator_stages_ = 0;
  return plain;
}

Index Objective::fixed_rank() const {
  Index rank = centred_ ? 1 : 0;
  for (const Stage& stage : stages_) rank += stage.nuisance->rank();
  return rank;
}

Mat Objective::regressed_out(const Indices& columns) const {
  Mat parts(count(columns), 1);
  for (Index i = 0; i < count(columns); ++i)
    parts(i) = std::sqrt(weight_) * mean(columns[i]) * inverse_norm_[columns[i]];
  for (const Stage& stage : stages_) {
    parts.conservativeResize(Eigen::NoChange, parts.cols() + stage.loadings.cols());
    parts.rightCols(stage.loadings.cols()) = stage.loadings_of(columns);
  }
  return parts;
}

}  // namespace bestlin
