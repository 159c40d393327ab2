#include "objective/recorded_rows.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

constexpr Index kWidestRecord = 2048;  // Beside a larger Gram matrix, a pass costs nothing.
constexpr Index kMostMoments = 4'000'000;
// Sums of squares may cancel down to this share, which leaves eleven digits.
constexpr double kLeastLeft = 1e-4;

bool is_same(const Probe& a, const Probe& b) {
  return a.target == b.target && a.loss == b.loss && a.offset == b.offset && a.columns == b.columns &&
         a.values == b.values && a.parameter == b.parameter;
}

bool is_gradient(const Probe& probe) {
  return probe.row_set == 0 && probe.target != Probe::kNoTarget && probe.given < 0 &&
         (probe.loss == nullptr || !probe.loss->ties_targets);
}

}  // namespace

std::vector<Moments> RecordedRows::moments(const Indices& row_sets) {
  std::vector<Moments> all = rows_.moments(row_sets);
  if (row_sets == Indices{0} && all[0].by_column.size() <= kMostMoments) moments_ = all[0];
  return all;
}

void RecordedRows::keep(Entry entry) {
  const auto size = [](const Entry& one) { return one.sums.size() + one.residuals.size(); };
  numbers_ += size(entry);
  entries_.push_back(std::move(entry));
  for (; numbers_ > room() / 2; entries_.pop_front()) numbers_ -= size(entries_.front());
}

Mat RecordedRows::gradients(const std::vector<Probe>& probes, bool precise) {
  Mat sums = rows_.gradients(probes, precise);
  for (Index c = 0; c < count(probes) && keeps_gradients_; ++c) {
    if (is_gradient(probes[c])) keep({probes[c], sums.col(c), {}, 0});
  }
  return sums;
}

Answers RecordedRows::estimates(const std::vector<Probe>& probes) {
  Answers answers = rows_.estimates(probes);
  for (Index c = 0; c < count(probes) && keeps_gradients_ && answers.rounding.size() > 0; ++c) {
    if (is_gradient(probes[c]))
      keep({probes[c], answers.sums.col(c).head(features() + 2), answers.residuals[c], answers.rounding[c]});
  }
  return answers;
}

Vec RecordedRows::correlate_some(const Indices& columns, const Vec& r) const {
  Vec sums = rows_.correlate_some(columns, r);
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) {
    if (entry.residuals.size() != r.size() || entry.residuals != r) continue;
    for (Index i = 0; i < count(columns); ++i) entry.sums[columns[i]] = sums[i];
    entry.exact = joined(std::move(entry.exact), columns);
  }
  return sums;
}

std::vector<Mat> RecordedRows::grams(const std::vector<GramRequest>& requests) {
  std::vector<Mat> blocks = rows_.grams(requests);
  for (Index r = 0; r < count(requests); ++r) {
    const Indices& columns = requests[r].columns;
    if (requests[r].row_set != 0 || count(columns) > kWidestRecord) continue;
    const Indices earlier(columns.begin(), columns.end() - requests[r].fresh);
    if (earlier.empty()) {
      gram_blocks_.clear();
    } else if (earlier != gram_columns_) {
      continue;
    }
    gram_columns_ = columns;
    gram_blocks_.push_back(blocks[r]);
  }
  return blocks;
}

std::optional<Indices> RecordedRows::places_of(const Indices& columns) const {
  if (!moments_) return std::nullopt;
  Indices places(columns.size(), -1);
  for (Index i = 0; i < count(gram_columns_); ++i) {
    const Index at = position_in(columns, gram_columns_[i]);
    if (at < count(columns) && columns[at] == gram_columns_[i]) places[at] = i;
  }
  return holds(places, -1) ? std::nullopt : std::optional(places);
}

bool RecordedRows::fill_from_gram(const Probe& probe, Vec& sums) const {
  const std::optional<Indices> places = probe.loss == nullptr ? places_of(probe.columns) : std::nullopt;
  if (!places) return false;
  const Index t = probe.target;
  const Vec coef = spread_rows(probe.values, *places, count(gram_columns_));
  Vec fitted = Vec::Zero(coef.size());
  for (const Mat& block : gram_blocks_) {
    const Index before = block.rows() - block.cols();
    fitted.head(block.rows()) += times_sparse(block, coef.segment(before, block.cols()));
    add_transposed_times(block.topRows(before), coef.head(before), fitted.segment(before, block.cols()));
  }
  const Mat own = pick_rows(moments_->by_column, gram_columns_);
  const double level = probe.offset - shifts_.y[t];
  const Vec neg_gradient = own.col(1 + t) - level * own.col(0) - fitted;
  const double sum = moments_->target_sums[t] - level * moments_->weight - coef.dot(own.col(0));
  const double rss = moments_->target_squares[t] - level * (moments_->target_sums[t] + sum) -
                     coef.dot(own.col(1 + t) + neg_gradient);
  if (!(rss > kLeastLeft * (moments_->target_squares[t] + coef.cwiseAbs2().dot(own.rightCols(1).col(0)))))
    return false;
  for (Index i = 0; i < neg_gradient.size(); ++i) sums[gram_columns_[i]] = neg_gradient[i];
  sums.tail(2) << sum, rss;
  return true;
}

std::optional<RecordedRows::Answer> RecordedRows::recall(const Probe& probe, bool takes_estimates) const {
  if (!is_gradient(probe)) return std::nullopt;
  const auto entry = std::find_if(entries_.rbegin(), entries_.rend(),
                                  [&](const Entry& one) { return is_same(one.probe, probe); });
  if (entry != entries_.rend() && entry->residuals.size() == 0) return Answer{entry->sums};
  if (count(gram_columns_) == features()) {
    Vec sums(features() + 2);
    if (fill_from_gram(probe, sums)) return Answer{std::move(sums)};
  }
  if (entry == entries_.rend() || !moments_ || !takes_estimates) return std::nullopt;
  // By Cauchy and Schwarz, from the lengths of the sketch's errors and of those in the rounded r.
  const double length = std::sqrt(entry->sums[features() + 1]);
  const double rounding = entry->rounding + 1e-9 * length;
  Answer answer{entry->sums,
                std::sqrt(largest_weight(0)) * (length + rounding) * sketch()->errors() +
                    rounding * moments_->squares().cwiseSqrt(),
                entry->residuals};
  for (const Index j : entry->exact) answer.errors[j] = 0;
  if (fill_from_gram(probe, answer.sums)) {
    for (const Index j : gram_columns_) answer.errors[j] = 0;
  }
  answer.sums.tail(2) << entry->residuals.sum(), entry->sums[features() + 1];
  return answer;
}

Mat RecordedRows::recall_factor(const Indices& columns) const {
  const std::optional<Indices> places = targets() == 1 ? places_of(columns) : std::nullopt;
  if (!places) return {};
  const Index size = count(columns);
  Mat gram(size + 2, size + 2);
  for (Index b = 0; b < size; ++b) {
    const Index place = (*places)[b];
    const Mat& block = *std::find_if(gram_blocks_.begin(), gram_blocks_.end(),
                                     [&](const Mat& one) { return place < one.rows(); });
    for (Index a = 0; a < size; ++a) {
      if ((*places)[a] <= place)
        gram(1 + a, 1 + b) = gram(1 + b, 1 + a) = block((*places)[a], place - block.rows() + block.cols());
    }
  }
  const Mat own = pick_rows(moments_->by_column, columns);
  gram.col(0) << moments_->weight, own.col(0), moments_->target_sums;
  gram.col(size + 1) << moments_->target_sums, own.col(1), moments_->target_squares;
  gram.row(0) = gram.col(0).transpose().eval();
  gram.row(size + 1) = gram.col(size + 1).transpose().eval();
  const Vec lengths = gram.diagonal().cwiseSqrt();
  if (!(lengths.minCoeff() > 0)) return {};
  gram = lengths.cwiseInverse().asDiagonal() * gram * lengths.cwiseInverse().asDiagonal();
  const Cholesky factor(gram, Vec(), kLeastLeft);
  if (factor.size() < size + 2 ||
      factor.inverse_transposed().colwise().squaredNorm().maxCoeff() > 10 / kLeastLeft)
    return {};
  return factor.forward(gram) * lengths.asDiagonal();
}

}  // namespace bestlin
