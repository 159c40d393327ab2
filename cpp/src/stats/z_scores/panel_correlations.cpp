#include "linalg/cholesky.hpp"
#include "linalg/householder.hpp"
#include "linalg/lanczos.hpp"
#include "linalg/products.hpp"
#include "stats/z_scores/score_model.hpp"

namespace bestlin {
namespace {

constexpr double kLeastRatio = 1e-6;  // Of λ to φ.
constexpr double kMostRatio = 100;
constexpr double kSameRatio = 1.3;  // Each new one costs a factorisation, and a closer one changes little.

// A small panel gives an R of low rank, and then the work is done in an orthonormal basis of its range.
class PanelCorrelations final : public ScoreModel {
 public:
  PanelCorrelations(const ConstMatRef& correlations, const PivotedCholesky& factor, double least_value,
                    double samples, double reference_samples)
      : correlations_(correlations),
        least_ratio_(std::max(kLeastRatio, -2 * least_value)),
        samples_(samples),
        reference_samples_(reference_samples) {
    const Index p = correlations.rows();
    if (2 * factor.rank() <= p && factor.error < 0.05) {
      const Householder qr = Householder::in_order(spread_rows(factor.root, factor.order, p), factor.rank());
      basis_ = qr.times(Mat::Identity(p, factor.rank()));
      in_basis_ = transposed_times(basis_, correlations);
      within_ = times(in_basis_, basis_);
    }
    set_ratio(std::max(0.01, least_ratio_));
  }

  void fit_without_effects(const Vec& scores) override { fit_covariance(scores, 1); }

  Mat solve(const Mat& right) const override {
    const Mat inside = reduced(right);
    if (!has_basis()) return shifted_.solve(inside) / phi_;
    return (times(basis_, shifted_.solve(inside) - inside / ratio_) + right / ratio_) / phi_;
  }

  Vec least_precision() const override {
    if (!has_basis()) return Vec::Constant(correlations_.rows(), 1 / (phi_ * (1 + ratio_)));
    return (1 - basis_.rowwise().squaredNorm().array()).max(0.0) / (phi_ * ratio_);
  }

  // The covariance and the best sparse b are fitted in turn.
  CrossProducts products(const Vec& scores) override {
    constexpr int kMostRounds = 4;
    // Without b the effects count as noise, and might never be found.
    phi_ = std::min(phi_, 1 + scores.dot(solve(scores).col(0)) * phi_ / kSmallestPanel);
    for (int round = 0; round < kMostRounds; ++round) {
      const Model model = likeliest_model(whitened(scores));
      const Vec b = std::sqrt(samples_) * model.coef;
      const Vec mean = pick_columns(correlations_, model.columns) * b;
      const double signal = b.dot(pick_rows(mean, model.columns).col(0));
      const double phi = phi_;
      const double ratio = ratio_;
      fit_covariance(scores - mean, reference_samples_ > 0 ? 1 + signal / reference_samples_ : 1.0);
      if (ratio_ == ratio && std::abs(phi_ / phi - 1) < 0.1) break;
    }
    return whitened(scores);
  }

 private:
  bool has_basis() const { return basis_.size() > 0; }
  Index rank() const { return has_basis() ? basis_.cols() : correlations_.rows(); }
  Mat reduced(const Mat& values) const { return has_basis() ? transposed_times(basis_, values) : values; }

  void set_ratio(double ratio) {
    for (;; least_ratio_ = ratio *= 4) {
      shifted_ = Cholesky(has_basis() ? ConstMatRef(within_) : correlations_, Vec::Constant(rank(), ratio),
                          ratio / 4);
      if (shifted_.size() == rank()) break;
    }
    ratio_ = ratio;
    columns_.resize(0, 0);
    const Mat probes = random_signs(rank(), 16, 0);
    white_freedom_ = ratio * shifted_.forward(probes).squaredNorm() / 16;
  }

  // Maximum likelihood, by MacKay's fixed point: each variance is its part's sum of squares over the degrees
  // of freedom that it takes.
  void fit_covariance(const Vec& residual, double least_phi) {
    constexpr int kMostSteps = 12;
    const Vec inside = reduced(residual);
    const double outside = has_basis() ? (residual - times(basis_, inside)).squaredNorm() : 0.0;
    const double p = size_product(residual.size());
    for (int step = 0;; ++step) {
      const Vec solved = shifted_.solve(inside);
      const double white = std::min(white_freedom_, 0.999 * size_product(rank()));
      const double lambda =
          (ratio_ * ratio_ * solved.squaredNorm() + outside) / (white + p - size_product(rank()));
      const double phi =
          (solved.dot(inside) - ratio_ * solved.squaredNorm()) / (size_product(rank()) - white);
      phi_ = std::max(solved.dot(inside) / size_product(rank()), least_phi);
      const double ratio =
          std::clamp(lambda / std::max(phi, least_phi), least_ratio_, std::max(kMostRatio, least_ratio_));
      if (step == kMostSteps || (ratio < kSameRatio * ratio_ && ratio_ < kSameRatio * ratio)) return;
      set_ratio(ratio);
    }
  }

  // Rows whose noise has the variance 1. So has that of the further ones, which must outnumber them.
  CrossProducts whitened(const Vec& scores) {
    if (columns_.size() == 0)
      columns_ = shifted_.forward(has_basis() ? ConstMatRef(in_basis_) : correlations_);
    const Index p = scores.size();
    const double rows = std::max(samples_, size_product(3, rank() + 1));
    Mat lines = large_zeros(rank() + 1, p + 1);
    lines.topLeftCorner(rank(), p) = std::sqrt(samples_ / phi_) * columns_;
    lines.col(p) << shifted_.forward(reduced(scores)) / std::sqrt(phi_),
        std::sqrt(rows - 1 - size_product(rank()));
    return {static_cast<Index>(rows), rows, Vec::Zero(p + 1), std::move(lines)};
  }

  ConstMatRef correlations_;
  double least_ratio_;
  double samples_;
  double reference_samples_;
  Mat basis_;     // Q, or empty for the identity.
  Mat in_basis_;  // QᵀR
  Mat within_;    // QᵀRQ
  double phi_ = 1;
  double ratio_ = 0;
  Cholesky shifted_;  // Of that, plus the ratio on its diagonal.
  double white_freedom_ = 0;
  Mat columns_;  // QᵀR, whitened by it.
};

}  // namespace

std::unique_ptr<ScoreModel> panel_correlations(const ConstMatRef& correlations, const PivotedCholesky& factor,
                                               double least_value, double samples, double reference_samples) {
  return std::make_unique<PanelCorrelations>(correlations, factor, least_value, samples, reference_samples);
}

}  // namespace bestlin
