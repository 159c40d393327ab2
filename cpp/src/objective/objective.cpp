#include "objective/objective.hpp"

#include <cmath>

#include "linalg/householder.hpp"
#include "linalg/products.hpp"
#include "linalg/wide.hpp"
#include "objective/moments.hpp"

namespace bestlin {
namespace {

constexpr int kMostReshifts = 4;  // One pass finds the scale, and one the digits; the others are spare.
// However coarse its type, a column that keeps this share of its length is its own.
constexpr double kCoarsest = 1e-3;
// A column with a larger error in the sketch is seldom ruled out.
constexpr double kCoarseError = 0.06;

}  // namespace

void sort_by_column(Indices& columns, Mat& values) {
  if (std::is_sorted(columns.begin(), columns.end())) return;
  Indices order = sequence(0, count(columns));
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return columns[a] < columns[b]; });
  columns = pick(columns, order);
  values = pick_rows(values, order);
}

double Model::intercept(Index target, const Vec& shifts) const {
  Wide sum = offset[target];
  for (Index i = 0; i < count(columns); ++i) sum -= Wide{coef(i, target)} * shifts[columns[i]];
  return static_cast<double>(sum);
}

std::vector<Probe> Model::probes(Index row_set, Index first_target, const Loss* loss) const {
  std::vector<Probe> all;
  all.reserve(offset.size());
  for (Index t = 0; t < offset.size(); ++t)
    all.push_back({row_set, first_target + t, columns, coef.col(t), offset[t], loss});
  return all;
}

Factor with_ridge(Factor factor, const Vec& extra) {
  if (extra.isZero(0)) return factor;
  const Index rows = factor.x.rows() + extra.size();
  factor.x.conservativeResizeLike(Mat::Zero(rows, factor.x.cols()));
  factor.y.conservativeResizeLike(Mat::Zero(rows, factor.y.cols()));
  factor.x.bottomRows(extra.size()).diagonal() = extra.cwiseSqrt();
  return factor;
}

Objective::Objective(std::shared_ptr<RowSums> rows, Index row_set, Moments moments, const Options& options,
                     const Objective* reference)
    : rows_(std::move(rows)),
      row_set_(row_set),
      reference_(reference),
      centred_(options.fit_intercept),
      standardize_(options.standardize),
      weight_(moments.weight),
      row_count_(static_cast<Index>(moments.rows)) {
  check_moments(moments);
  for (int reshifts = 0; centred_ && reference == nullptr && reshifts < kMostReshifts; ++reshifts) {
    std::optional<Shifts> better = better_shifts(moments, rows_->shifts());
    if (!better) break;
    rows_ = rows_->shifted(std::move(*better));
    moments = std::move(rows_->moments({row_set})[0]);
  }
  const Shifts& shifts = rows_->shifts();
  const Index p = rows_->features();
  const Index q = rows_->targets();
  const double to_mean = centred_ ? 1 / weight_ : 0.0;
  const auto centre = [&](double sum, double squares, double shift) {
    return centred_ ? spread(sum, squares, shift, weight_) : squares;
  };
  target_mean_ = moments.target_sums * to_mean;
  total_.resize(q);
  for (Index t = 0; t < q; ++t)
    total_[t] = centre(moments.target_sums[t], moments.target_squares[t], shifts.y[t]);
  null_rss_ = total_;
  if (!centred_) sums_ = (Vec(p + q) << moments.sums(), moments.target_sums).finished();

  for (Vec* vector : {&mean_, &inverse_norm_, &variance_}) vector->resize(p);
  correlation_.resize(p, q);
  constexpr Index kStep = 4096;
  Mat extremes = Mat::Zero(ceil_div(p, kStep), 2);  // The largest norm, and the worst cancellation.
  parallel_ranges({0, p}, kStep, size_product(32, p), [&](Range part) {
    double largest = 0;
    double cancellation = 0;
    for (Index j = part.begin; j < part.end; ++j) {
      const double sum = moments.sums()[j];
      const double norm = std::sqrt(centre(sum, moments.squares()[j], shifts.x[j]));
      mean_[j] = sum * to_mean;
      inverse_norm_[j] = norm > 0 ? 1 / norm : 0.0;
      variance_[j] = norm > 0 ? 1.0 : 0.0;
      for (Index t = 0; t < q; ++t) {
        correlation_(j, t) =
            total_[t] > 0 ? (moments.products()(j, t) - sum * target_mean_[t]) * inverse_norm_[j] : 0.0;
      }
      largest = std::max(largest, norm);
      cancellation = std::max(cancellation, moments.squares()[j] * inverse_norm_[j] * inverse_norm_[j]);
    }
    extremes.row(part.begin / kStep) << largest, cancellation;
  });
  // A constant column has no norm of its own. A large one in the data's units would make it slow to move.
  if (extremes.col(0).maxCoeff() > 0)
    constant_norm_ = standardize_ ? extremes.col(0).maxCoeff() : 1 / inverse_norm_.maxCoeff();
  // The margin in kGram covers a shift that is a few standard deviations off.
  gram_rounding_ = Rounding::kGram * std::max(1.0, extremes.col(1).maxCoeff() / 16);
  if (const Sketch* sketch = rows_->sketch()) {
    const double root = std::sqrt(rows_->largest_weight(row_set));
    const Eigen::ArrayXd errors =
        (inverse_norm_.array() > 0).select(root * sketch->errors().cwiseProduct(inverse_norm_), 0.0);
    sketch_errors_ = (errors < 1e100).select(errors, 1e100);  // Finite, so that a product with 0 is too.
    if ((sketch_errors_.array() > kCoarseError).count() > p / 8) sketch_errors_.resize(0);
  }
}

Vec Objective::gradient_at(const Indices& columns, const Vec& r) const {
  return (rows_->correlate_some(columns, r) - r.sum() * pick_rows(mean_, columns))
      .cwiseProduct(pick_rows(inverse_norm_, columns));
}

std::vector<Objective> Objective::of(RowSums& rows, const Indices& row_sets, const Options& options,
                                     const Objective* reference) {
  std::vector<Moments> moments = rows.moments(row_sets);
  const std::shared_ptr<RowSums> borrowed(std::shared_ptr<RowSums>(), &rows);
  std::vector<Objective> objectives;
  for (Index s = 0; s < count(row_sets); ++s)
    objectives.push_back({borrowed, row_sets[s], std::move(moments[s]), options, reference});
  Indices keep = options.keep;
  sort_unique(keep);
  if (!keep.empty()) keep_all(objectives, keep);
  return objectives;
}

Rounding Objective::rounding(Range targets) const {
  double squares = 0;
  for (Index t = targets.begin; t < targets.end; ++t) {
    squares += null_rss_[t] + weight_ * std::pow(target_mean(t), 2);
    for (const Stage& stage : stages_)
      squares += stage.nuisance->coefficients(stage.target_loadings.col(t)).squaredNorm();
  }
  return {gram_rounding_, std::sqrt(total(targets)), 4 * kEpsilon * std::sqrt(squares)};
}

Vec Objective::errors(const Indices& columns) const {
  return Vec::NullaryExpr(count(columns), [&](Index i) {
    const Index j = columns[i];
    // Centring shortens a column, but not its errors.
    const double growth = std::hypot(1.0, std::sqrt(weight_) * mean(j) * inverse_norm_[j]);
    return std::min(std::max(precision_, rows_->precision(j)) * growth, kCoarsest);
  });
}

double Objective::scale(Index j) const {
  const Objective& units = reference_ != nullptr ? *reference_ : *this;
  if (!standardize_) return norm(j);
  return norm(j) / units.norm(j) * std::sqrt(units.weight_);
}

double Objective::shrinkage(Index j) const {
  if (is_constant(j)) return 0;
  return reference_ != nullptr ? std::pow(reference_->norm(j) / norm(j), 2) : 1.0;
}

Vec Objective::norms(const Indices& columns) const {
  return Vec::NullaryExpr(count(columns), [&](Index i) { return norm(columns[i]); });
}

Vec Objective::scales(const Indices& columns) const {
  return Vec::NullaryExpr(count(columns), [&](Index i) { return scale(columns[i]); });
}

Vec Objective::shrinkages(const Indices& columns) const {
  return Vec::NullaryExpr(count(columns), [&](Index i) { return shrinkage(columns[i]); });
}

Probe Objective::product_probe(const Indices& columns, const ConstVecRef& beta) const {
  const Indices used = nonzero_rows(beta);
  Probe probe;
  probe.row_set = row_set_;
  probe.columns = pick(columns, used);
  Mat values = pick_rows(beta, used).cwiseProduct(pick_rows(inverse_norm_, probe.columns));
  sort_by_column(probe.columns, values);
  probe.values = values;
  return probe;
}

Probe Objective::gradient_probe(const Indices& columns, const ConstVecRef& beta, Index target) const {
  return std::move(model(columns, beta, target).probes(row_set_, target, nullptr)[0]);
}

void Objective::standardise(VecRef answer) const {
  auto values = answer.head(features());
  values = (values - answer[features()] * mean_).cwiseProduct(inverse_norm_);
  for (const Stage& stage : stages_) {
    const Vec explained =
        times(stage.loadings, stage.nuisance->whiten(pick_rows(values, stage.nuisance->columns())));
    for (Index i = 0; i < explained.size(); ++i) values[stage.others[i]] -= explained[i];
  }
  for (const Index j : kept_) values[j] = 0;
}

void Objective::standardise_gram(const Indices& columns, MatRef block) const {
  const Vec means = pick_rows(mean_, columns);
  const Vec inverse = pick_rows(inverse_norm_, columns);
  const Index head = count(columns) - block.cols();
  for (Index c = 0; c < block.cols(); ++c) {
    // Bracketed so that the block stays exactly symmetric.
    block.col(c) =
        (block.col(c) - weight_ * (means * means[head + c])).cwiseProduct(inverse * inverse[head + c]);
  }
  if (kept_.empty()) return;
  for (const Stage& stage : stages_) {
    const Mat loadings = stage.loadings_of(columns);
    add_times(loadings, -loadings.bottomRows(block.cols()).transpose(), block);
  }
  for (const Index i : where(count(columns), [&](Index at) { return is_kept(columns[at]); })) {
    block.row(i).setZero();
    if (i >= head) block.col(i - head).setZero();
  }
}

Mat Objective::gram(const Indices& columns, Index fresh) const {
  Mat block = std::move(rows_->grams({{row_set_, columns, fresh}})[0]);
  standardise_gram(columns, block);
  return block;
}

Mat Objective::ask(const std::vector<Probe>& probes, bool precise) const {
  Mat answers = rows_->gradients(probes, precise);
  for (Index c = 0; c < answers.cols(); ++c) standardise(answers.col(c));
  return answers.topRows(features());
}

Mat Objective::products(const Indices& columns, const ConstMatRef& beta) const {
  if (beta.isZero(0)) return Mat::Zero(features(), beta.cols());
  std::vector<Probe> probes;
  for (Index c = 0; c < beta.cols(); ++c) probes.push_back(product_probe(columns, beta.col(c)));
  return ask(probes);
}

Residual Objective::residual(const Indices& columns, const ConstMatRef& beta, Index first_target) const {
  Mat answers =
      rows_->gradients(model(columns, beta, first_target).probes(row_set_, first_target, nullptr), false);
  for (Index c = 0; c < answers.cols(); ++c) standardise(answers.col(c));
  // The probes' offsets were rounded to the size of y, which is no fault of β.
  const double off_centre = centred_ ? answers.row(features()).squaredNorm() / weight_ : 0.0;
  return {answers.topRows(features()), std::max(answers.row(features() + 1).sum() - off_centre, 0.0)};
}

Factor Objective::factor(const Indices& columns, Range targets) const {
  const Indices dense = count(stages_) > indicator_stages_ ? stages_.back().nuisance->columns() : Indices();
  Mat all = rows_->factor(without_indicators(joined(dense, columns), targets));
  if (!centred_) all = all.rightCols(all.cols() - 1).eval();
  const Householder fixed = Householder::in_order(std::move(all), count(dense) + (centred_ ? 1 : 0));
  const auto rest = fixed.remainder();
  Factor factor{large_zeros(rest.rows(), count(columns)), rest.rightCols(targets.size())};
  factor.x.noalias() = rest.leftCols(count(columns)) * pick_rows(inverse_norm_, columns).col(0).asDiagonal();
  for (Index t = 0; t < targets.size(); ++t) factor.y.col(t) *= total_[targets.begin + t] > 0 ? 1.0 : 0.0;
  return factor;
}

Vec Objective::group_grams(const Groups& groups) const {
  if (groups.packed_size() == count(groups.members)) return pick_rows(variance_, groups.members);
  Vec packed = rows_->group_grams(row_set_, groups);
  for (Index g = 0; g < groups.count(); ++g) standardise_gram(groups.of(g), groups.block(packed, g));
  return packed;
}

Model Objective::model(const Indices& columns, const ConstMatRef& beta, Index first_target) const {
  const Indices used = nonzero_rows(beta);
  Model model{pick(columns, used), pick_rows(beta, used), Vec()};
  add_kept(count(stages_), {first_target, first_target + beta.cols()}, model.columns, model.coef);
  sort_by_column(model.columns, model.coef);
  model.coef.array().colwise() /= norms(model.columns).array();
  model.offset = target_mean_.segment(first_target, beta.cols()) -
                 transposed_times(model.coef, pick_rows(mean_, model.columns));
  model.offset += rows_->shifts().y.segment(first_target, beta.cols());
  if (!centred_) model.offset.setZero();
  return model;
}

}  // namespace bestlin
