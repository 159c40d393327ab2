// Gradients from the sketch of X, and exact answers for the columns that they leave in doubt.
#include "linalg/block_sums.hpp"
#include "objective/residuals.hpp"

namespace bestlin {

Answers LocalRows::estimates(const std::vector<Probe>& probes) {
  const Residuals residuals(*this, probes);
  const Index p = features();
  const Index width = count(probes);
  Answers answers{{}, {}, std::vector<Vec>(width)};
  for (Index c = 0; c < width; ++c) {
    if (probes[c].target != Probe::kNoTarget) answers.residuals[c].resize(rows());
  }
  // Below the products come Σr and the RSS, then Σr once rounded, and the rounding squared.
  const auto add = [&](Range part, MatRef out) {
    Mat r = residuals.weighted(part, out.middleRows(p, 2));
    for (Index c = 0; c < width; ++c) {
      if (answers.residuals[c].size() > 0) answers.residuals[c].segment(part.begin, part.size()) = r.col(c);
    }
    const Vec steps = sketch_->correlate(part, r, out.topRows(p));
    double inverse_weights = 0;
    for (Index c = 0; c < width; ++c) {
      if (c == 0 || probes[c].row_set != probes[c - 1].row_set) {
        inverse_weights = size_product(part.size());
        if (const double* weights = residuals.weights_of(probes[c])) {
          const Eigen::Map<const Eigen::ArrayXd> w(weights + part.begin, part.size());
          inverse_weights = (w > 0).select(w.inverse(), 0.0).sum();
        }
      }
      out(p + 2, c) += r.col(c).sum();
      out(p + 3, c) += std::pow(0.501 * steps[c], 2) * inverse_weights;
    }
  };
  const Index block = sketch_->block_rows(width);
  answers.sums = sum_over_blocks(rows(), block, p + 4, width, size_product(rows(), p, 2 + width) / 4, add);
  answers.rounding = answers.sums.row(p + 3).cwiseSqrt();
  answers.sums.row(p) = answers.sums.row(p + 2);
  parallel_for(width, size_product(8, p, width),
               [&](Index c) { sketch_->decode(shifts_.x, answers.sums(p, c), answers.sums.col(c).head(p)); });
  count_pass();
  return answers;
}

Mat LocalRows::uncounted_gram(const GramRequest& request) const {
  const Vec weights = weights_of(request.row_set);
  const Indices used = nonzero_rows(weights);
  return design_->gram(used, pick_rows(weights, used), request.columns, request.fresh);
}

}  // namespace bestlin
