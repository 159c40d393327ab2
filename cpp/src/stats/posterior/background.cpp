#include "stats/posterior/background.hpp"

#include "linalg/products.hpp"
#include "stats/posterior/neighbours.hpp"

namespace bestlin {
namespace {

constexpr double kWorthACloserLook = 1;  // Gains in the log likelihood.
constexpr double kClearGain = 3;         // Odds of 20 to 1.
constexpr double kMostOverNoise = 19;    // A share of 95%.

// The likelihood of τ, with the best of the subsets of a few columns: those that some search has chosen.
class Profile {
 public:
  struct Point {
    double tau;
    double score;       // The log of the posterior density, but for a constant.
    Indices members{};  // Places in the pool.
    Vec beta{};         // On the whole pool.
    double rss = 0;
    double total = 0;
  };

  // The pool begins with the density's reference.
  Profile(TargetDensity& density, const Spectrum& spectrum, Indices pool)
      : density_(density),
        spectrum_(spectrum),
        pool_(std::move(pool)),
        loadings_(pick_rows(spectrum.loadings, pool_)),
        gram_(density.grams.among(pool_)),
        reference_(spread_rows(density.reference_beta, sequence(0, count(density.reference)), count(pool_))) {
  }

  // The best τ, and what it gains over 0.
  std::pair<double, double> maximise() {
    const Point plain = at(0);
    Point best = plain;
    const double most =
        std::min(kMostOverNoise * density_.evidence.freedom() / spectrum_.trace(), spectrum_.largest_tau);
    const auto offer = [&](double tau) {
      if (Point point = at(std::min(tau, most)); point.score > best.score) best = std::move(point);
    };
    for (double tau = most; tau * spectrum_.values.maxCoeff() > 0.02; tau /= 2) offer(tau);
    if (best.tau == 0) return {0, 0};
    for (const double step : {1.41, 1.19, 1.09}) {
      const double centre = best.tau;
      offer(centre * step);
      offer(centre / step);
    }
    return {best.tau, best.score - plain.score + credit(best) - credit(plain)};
  }

 private:
  double evidence(Index k, double unexplained) const {
    return density_.evidence.log_odds(density_.candidates, k, unexplained);
  }

  double reference_rss(const Whitening& whitening) const {
    return whitening.scale * density_.residual.rss + whitening.extra.dot(spectrum_.residual.cwiseAbs2());
  }

  // By backward elimination.
  Point at(double tau) const {
    checkpoint();
    const Whitening whitening(spectrum_, tau);
    const Mat weighted = loadings_ * whitening.extra.asDiagonal();
    const Mat gram = whitening.scale * gram_ + weighted * loadings_.transpose();
    const Vec gradient =
        whitening.scale * pick_rows(density_.residual.neg_gradient, pool_) + weighted * spectrum_.residual;
    const Refit whole({gram, gradient, Vec::Zero(count(pool_)), reference_rss(whitening), {}, {}}, 0,
                      sequence(0, count(pool_)));
    Point point{tau,
                0,
                whole.support(),
                reference_ + spread_rows(whole.beta, whole.support(), count(pool_)),
                whole.value,
                reference_rss(whitening) + reference_.dot(2 * gradient + gram * reference_)};
    Mat inverse = Mat::Zero(count(pool_), count(pool_));
    inverse(whole.support(), whole.support()) = gram_of(whole.inverse_transposed);
    const double base =
        -(spectrum_.log_determinant(tau) + density_.evidence.freedom() * std::log(point.total)) / 2;
    for (Point best{tau, -kInfinity};;) {
      point.score = base + evidence(count(point.members), point.rss / point.total);
      if (point.score > best.score) best = point;
      if (point.members.empty()) return best;
      const auto cost = [&](Index i) { return std::pow(point.beta[i], 2) / inverse(i, i); };
      const auto weakest = std::min_element(point.members.begin(), point.members.end(),
                                            [&](Index a, Index b) { return cost(a) < cost(b); });
      const Vec column = inverse.col(*weakest);
      point.rss += cost(*weakest);
      point.beta -= point.beta[*weakest] / column[*weakest] * column;
      inverse.noalias() -= column * (column / column[*weakest]).transpose();
      point.members.erase(weakest);
    }
  }

  // What a subset's neighbours add to its score. Without it, a weak signal that many linked columns could
  // carry would count for one of them, and lose to a background.
  double credit(const Point& point) {
    const Whitening whitening(spectrum_, point.tau);
    const Mat& loadings = spectrum_.loadings;
    const Index p = loadings.rows();
    Mat cross = times(loadings, scaled_transpose(whitening.extra, loadings_));
    cross += whitening.scale * density_.grams.columns(pool_);
    const Vec gradient = whitening.scale * density_.residual.neg_gradient +
                         times(loadings, whitening.extra.cwiseProduct(spectrum_.residual)) -
                         cross * (point.beta - reference_);
    const Neighbours near(
        pick(pool_, point.members), pick_columns(cross, point.members),
        whitening.scale * density_.objective.variance() + loadings.cwiseAbs2() * whitening.extra, gradient,
        pick_rows(point.beta, point.members), point.rss);
    const Index k = count(near.support());
    double sum = 0;
    for (Index position = 0; position <= k && position < std::min(p, density_.largest_size); ++position) {
      const Eigen::ArrayXd gains = near.gains(position);
      const Eigen::ArrayXd left = (near.rss_without(position) - gains).max(1e-12 * point.rss);
      const double least = left.minCoeff();
      const double others =
          (gains > 0).select((least / left).pow(density_.evidence.freedom() / 2), 0.0).sum();
      const double odds = evidence(position < k ? k : k + 1, least / point.total) + std::log(others) -
                          evidence(k, point.rss / point.total);
      sum += position < k ? std::max(odds, 0.0) : std::max(odds, 0.0) + std::log1p(std::exp(-std::abs(odds)));
    }
    return sum;
  }

  TargetDensity& density_;
  const Spectrum& spectrum_;
  Indices pool_;
  Mat loadings_;
  Mat gram_;
  Vec reference_;
};

Objective uncentred(RowSums& sums) {
  Options options;
  options.fit_intercept = false;
  return std::move(Objective::of(sums, {0}, options)[0]);
}

}  // namespace

Background::Background(const TargetDensity& plain, const std::shared_ptr<const Spectrum>& spectrum,
                       double tau, const Settings& settings)
    : plain_(plain),
      tau_(tau),
      trace_(spectrum->trace()),
      sums_(plain, spectrum, tau),
      objective_(uncentred(sums_)),
      density_(objective_, plain.evidence, plain.candidates, settings) {}

std::unique_ptr<Background> Background::find(TargetDensity& plain, BackgroundCovariance& covariance,
                                             const Settings& settings) {
  if (plain.rounding.is_perfect(plain.residual.rss)) return nullptr;
  std::shared_ptr<const Spectrum> spectrum;
  double tau = 0;
  double gain = 0;
  for (const bool is_thorough : {false, true}) {
    spectrum = std::make_shared<const Spectrum>(covariance.spectrum(is_thorough));
    if (!(spectrum->trace() > 0)) return nullptr;
    std::tie(tau, gain) = Profile(plain, *spectrum, plain.reference).maximise();
    if (!(gain > kWorthACloserLook)) return nullptr;
  }
  // Whitening may show columns that the background hid, and that were so far taken for a part of it.
  auto found = std::make_unique<Background>(plain, spectrum, tau, settings);
  const Indices shown =
      filtered(found->density_.reference, [&](Index j) { return !holds(plain.reference, j); });
  if (!shown.empty())
    std::tie(tau, gain) = Profile(plain, *spectrum, joined(plain.reference, shown)).maximise();
  if (!(gain > kClearGain)) return nullptr;
  return tau == found->tau_ ? std::move(found) : std::make_unique<Background>(plain, spectrum, tau, settings);
}

double Background::sum_of_squares() const {
  const double freedom = density_.evidence.freedom() - size_product(density_.reference.size());
  return tau_ * trace_ * density_.residual.rss / freedom;
}

// (I + τG) effects = τ Zᵀ residual, by conjugate gradients.
Vec Background::small_effects(const Vec& beta) const {
  constexpr int kMostSteps = 100;
  Vec left = tau_ * plain_.objective.residual(sequence(0, beta.size()), beta, 0).neg_gradient;
  const double enough = 1e-8 * left.squaredNorm();
  Vec effects = Vec::Zero(beta.size());
  Vec direction = left;
  for (int step = 0; step < kMostSteps && left.squaredNorm() > enough; ++step) {
    const Vec curved = direction + tau_ * plain_.grams.products(direction);
    const double before = left.squaredNorm();
    const double length = before / direction.dot(curved);
    effects += length * direction;
    left -= length * curved;
    direction = left + left.squaredNorm() / before * direction;
  }
  return effects;
}

}  // namespace bestlin
