#include "stats/posterior/whitened_sums.hpp"

#include "linalg/cholesky.hpp"
#include "linalg/products.hpp"

namespace bestlin {
namespace {

constexpr const char* kOnlyLeastSquares = "Whitened sums serve only least squares with no intercept.";

}  // namespace

WhitenedSums::WhitenedSums(const TargetDensity& density, std::shared_ptr<const Spectrum> spectrum, double tau)
    : RowSums(density.objective.rows()),
      objective_(density.objective),
      grams_(density.grams),
      spectrum_(std::move(spectrum)),
      whitening_(*spectrum_, tau),
      target_(spectrum_->residual) {
  const Mat& loadings = spectrum_->loadings;
  target_ += pick_rows(loadings, density.reference).transpose() * density.reference_beta;
  shifts_ = {Vec::Zero(objective_.features()), Vec::Zero(1)};
  variance_ = whitening_.scale * objective_.variance() + loadings.cwiseAbs2() * whitening_.extra;
  // Whitening shortens a column, but not its errors.
  const Eigen::ArrayXd errors = 16 * density.error_bound;
  const auto is_present = variance_.array() > 64 * errors;
  precision_ = std::make_shared<const Vec>(is_present.select((errors / variance_.array()).sqrt(), 0.0));
  is_present_ = is_present.cast<double>();
  variance_ = variance_.cwiseProduct(is_present_);
}

std::vector<Moments> WhitenedSums::moments(const Indices& /*row_sets*/) {
  const Vec weighted = whitening_.extra.cwiseProduct(target_);
  Mat sums = Mat::Zero(features(), 3);
  sums.col(1) = is_present_.cwiseProduct(whitening_.scale * objective_.correlation() +
                                         times(spectrum_->loadings, weighted));
  sums.col(2) = variance_;
  const double total = whitening_.scale * objective_.total()[0] + weighted.dot(target_);
  return {{std::move(sums), Vec::Zero(1), Vec::Constant(1, total), objective_.weight(),
           size_product(objective_.row_count())}};
}

Mat WhitenedSums::gradients(const std::vector<Probe>& probes, bool /*precise*/) {
  const Mat& loadings = spectrum_->loadings;
  std::vector<Probe> asked;
  Mat along(loadings.cols(), count(probes));  // Each residual's products with the spectrum's vectors.
  for (Index c = 0; c < count(probes); ++c) {
    const Probe& probe = probes[c];
    const bool has_target = probe.target != Probe::kNoTarget;
    asked.push_back(has_target ? objective_.gradient_probe(probe.columns, probe.values, 0)
                               : objective_.product_probe(probe.columns, probe.values));
    along.col(c) = pick_rows(loadings, probe.columns).transpose() * probe.values;
    if (has_target) along.col(c) = target_ - along.col(c);
  }
  Mat sums = objective_.rows().gradients(asked, false);
  const Index p = features();
  for (Index c = 0; c < count(probes); ++c) {
    objective_.standardise(sums.col(c));
    if (probes[c].target == Probe::kNoTarget)
      sums(p + 1, c) = probes[c].values.dot(pick_rows(sums.col(c), probes[c].columns).col(0));
  }
  sums *= whitening_.scale;
  const Mat weighted = whitening_.extra.asDiagonal() * along;
  add_times(loadings, weighted, sums.topRows(p));
  sums.topRows(p).array().colwise() *= is_present_.array();
  sums.row(p).setZero();
  sums.row(p + 1) = (sums.row(p + 1) + weighted.cwiseProduct(along).colwise().sum()).cwiseMax(0.0);
  return sums;
}

Vec WhitenedSums::rss(const std::vector<Probe>& probes) {
  return gradients(probes, false).bottomRows(1).transpose();
}

Mat WhitenedSums::whitened_gram(const Indices& columns, Mat block) const {
  const Mat loadings = pick_rows(spectrum_->loadings, columns);
  const Vec is_present = pick_rows(is_present_, columns);
  block *= whitening_.scale;
  add_times(loadings, scaled_transpose(whitening_.extra, loadings.bottomRows(block.cols())), block);
  block = is_present.asDiagonal() * block * is_present.tail(block.cols()).asDiagonal();
  mirror_tail(block);
  return block;
}

std::vector<Mat> WhitenedSums::grams(const std::vector<GramRequest>& requests) {
  std::vector<Mat> blocks;
  for (const auto& [row_set, columns, fresh] : requests) {
    blocks.push_back(whitened_gram(columns, grams_.is_whole() ? grams_.among(columns).rightCols(fresh)
                                                              : objective_.gram(columns, fresh)));
  }
  return blocks;
}

Vec WhitenedSums::group_grams(Index /*row_set*/, const Groups& groups) {
  Vec packed = objective_.group_grams(groups);
  for (Index g = 0; g < groups.count(); ++g)
    groups.block(packed, g) = whitened_gram(groups.of(g), groups.block(packed, g));
  return packed;
}

// It is no finer than the Gram matrix, which serves to start the chains.
Mat WhitenedSums::factor(const FactorRequest& request) {
  const Index k = count(request.columns);
  const Mat gram = whitened_gram(request.columns, grams_.among(request.columns));
  const Cholesky columns(gram, Vec(), Rounding::kGram);
  Mat lines = Mat::Zero(columns.size() + 1, 1 + k + request.targets.size());
  lines.block(0, 1, columns.size(), k) = columns.forward(pick_rows(gram, columns.members()));
  if (request.targets.size() == 0) return lines;
  const Indices members = pick(request.columns, columns.members());
  const Mat whitened = columns.forward(pick_rows(moments({0})[0].products(), members));
  lines.col(1 + k) << whitened, std::sqrt(rss({{0, 0, members, columns.backward(whitened)}})[0]);
  return lines;
}

std::unique_ptr<RowSums> WhitenedSums::shifted(Shifts /*shifts*/) const {
  throw std::logic_error(kOnlyLeastSquares);
}

std::vector<Gathered> WhitenedSums::gather(const std::vector<GatherRequest>& /*requests*/) {
  throw std::logic_error(kOnlyLeastSquares);
}

std::unique_ptr<RowSums> WhitenedSums::linearized(const Linearization& /*at*/) {
  throw std::logic_error(kOnlyLeastSquares);
}

}  // namespace bestlin
