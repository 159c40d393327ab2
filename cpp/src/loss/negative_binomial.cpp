// Counts of mean μ and variance μ + αμ². The parameter is α, and r is 1/α. The loss is minus the log
// likelihood, less that of Poisson's law at μ = y: half the deviance, and a price of α that is free of μ.
// Both are written so that nothing cancels as α goes to 0, where the loss is Poisson's.
#include <cmath>

#include "linalg/elementary.hpp"
#include "loss/log_link.hpp"
#include "loss/registry.hpp"

namespace bestlin {
namespace {

constexpr double kMostDispersion = 1e8;
constexpr double kLeastExcess = 1e-7;  // Of α y and α μ. If all are smaller, the counts are Poisson's.
constexpr Index kCountsAtOnce = 256;

// A function's value and its first two derivatives.
using Taylor = Eigen::Array3d;

// What Stirling's formula leaves of log Γ(x). Its series needs x to be large, which Γ(x + 1) = x Γ(x) sees
// to.
Taylor stirling_error(double x) {
  Taylor found = Taylor::Zero();
  if (x < 12) {
    const double near = x;
    double product = 1;
    for (; x < 12; x += 1) {
      product *= x;
      found += Taylor(-1, -1 / x, 1 / (x * x));
    }
    const auto leading = [](double z) {
      return Taylor((z - 0.5) * std::log(z), std::log(z) - 0.5 / z, (1 + 0.5 / z) / z);
    };
    found += leading(x) - leading(near) - Taylor(std::log(product), 0, 0);
  }
  double power = 1 / x;
  double odd = 1;
  for (const double term : {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360}) {
    found += term * power * Taylor(1, -odd / x, odd * (odd + 1) / (x * x));
    power /= x * x;
    odd += 2;
  }
  return found;
}

// The distinct positive values of one target, with their weights. Most are small whole numbers.
std::vector<std::pair<double, double>> tally(const ConstVecRef& y, const Vec& weights) {
  std::vector<double> small(
      static_cast<std::size_t>(std::clamp(y.maxCoeff(), 0.0, size_product(4, y.size()))) + 1);
  std::vector<std::pair<double, double>> all;
  for (Index i = 0; i < y.size(); ++i) {
    if (y[i] <= 0) continue;
    if (y[i] < size_product(small.size()) && y[i] == size_product(static_cast<Index>(y[i]))) {
      small[static_cast<Index>(y[i])] += weights[i];
    } else {
      all.emplace_back(y[i], weights[i]);
    }
  }
  for (Index value = 1; value < count(small); ++value) {
    if (small[value] > 0) all.emplace_back(value, small[value]);
  }
  return all;
}

class NegativeBinomialLoss final : public RowLoss {
 public:
  explicit NegativeBinomialLoss(Outcomes given) : RowLoss(std::move(given)) {
    for (Index t = 0; t < outcomes().y.cols(); ++t)
      tallies_.push_back(tally(outcomes().y.col(t), outcomes().weights));
  }

  void check() const override { require_counts(outcomes(), "negative binomial", "count"); }
  Vec first_constants() const override { return log_rates(outcomes()); }

  double ridge_unit(const Expansion& constant_fit) const override {
    const Eigen::ArrayXd means = outcomes().means();
    return (means / (1 + constant_fit.parameters.array() * means)).mean();
  }

  Vec information(const Expansion& at, bool is_expected) const override {
    const auto y = outcomes().y.col(0).array();
    const auto means = at.by_row.col(0).array();
    const double alpha = at.parameters[0];
    return is_expected ? Vec(at.curvature.col(0).array() * (1 + alpha * means) / (1 + alpha * y))
                       : Vec(at.curvature.col(0));
  }

 private:
  using Block = Eigen::Array<double, Eigen::Dynamic, 1, 0, kCountsAtOnce, 1>;

  // log(1 + d), given also 1 + d as a ratio, which keeps its digits where d is near −1.
  static Block log_of(const Block& d, const Block& ratio) {
    const Block sums = ratio.max(1e-300);
    Block logs = sums;
    kernels::active().logarithms(logs.data(), logs.size());
    return logs + (d - (sums - 1)) / sums.max(1.0);
  }

  // Adds up what `part` gives for blocks of rows, which stay in cache.
  template <int kSums, class Part>
  Eigen::Array<double, kSums, 1> sum_over_rows(const Part& part) const {
    constexpr Index kSlab = 64 * kCountsAtOnce;
    const Index rows = outcomes().rows();
    auto sums = Eigen::Array<double, kSums, Eigen::Dynamic>::Zero(kSums, ceil_div(rows, kSlab)).eval();
    parallel_ranges({0, rows}, kSlab, size_product(64, rows), [&](Range slab) {
      for (Index i = slab.begin; i < slab.end; i += kCountsAtOnce)
        sums.col(slab.begin / kSlab) += part(Eigen::seqN(i, std::min(kCountsAtOnce, slab.end - i)));
    });
    return sums.rowwise().sum();
  }

  // The price of α, with its derivatives in log α.
  Taylor price(Index target, double alpha) const {
    const double r = 1 / alpha;
    const Taylor at_zero = stirling_error(r);
    Taylor sum = Taylor::Zero();
    for (const auto& [y, weight] : tallies_[target]) {
      const Taylor in_r = at_zero - stirling_error(r + y);
      const double share = y / (r + y);
      sum += weight * Taylor(in_r[0] + std::log1p(alpha * y) / 2, share / 2 - r * in_r[1],
                             share * (1 - share) / 2 + r * (in_r[1] + r * in_r[2]));
    }
    return sum;
  }

  // The loss's derivatives in log α. They come second and third.
  Taylor slopes(Index target, const ConstVecRef& means, double alpha) const {
    return price(target, alpha) + sum_over_rows<3>([&](auto rows) {
             const auto y = outcomes().y.col(target).array()(rows);
             const auto weights = outcomes().weights.array()(rows);
             const Block shrink = (1 + alpha * means.array()(rows)).inverse();
             const Block d = alpha * (y - means.array()(rows)) * shrink;
             const double first = (weights * (d - log_of(d, (1 + alpha * y) * shrink))).sum() / alpha;
             return Taylor(0, -first, first - (weights * d.square() / (1 + alpha * y)).sum() / alpha);
           });
  }

  // Moment estimates of α. The first counts the rows about alike. The second counts them by their means, and
  // is positive unless α = 0 is a local minimum.
  std::pair<double, double> moment_estimates(Index target, const ConstVecRef& means) const {
    const Eigen::Array4d sums = sum_over_rows<4>([&](auto rows) {
      const auto y = outcomes().y.col(target).array()(rows);
      const auto mu = means.array()(rows);
      const Block excess = outcomes().weights.array()(rows) * ((y - mu).square() - y);
      const Block squares = outcomes().weights.array()(rows) * mu.square();
      const Block shares = (1 + mu).square().inverse();
      return Eigen::Array4d((shares * excess).sum(), (shares * squares).sum(), excess.sum(), squares.sum());
    });
    return {sums[0] / sums[1], sums[2] / sums[3]};
  }

  // Newton's steps in log α, inside a bracket.
  double best_dispersion(Index target, const ConstVecRef& means, double start) const {
    const double floor =
        std::log(kLeastExcess / std::max(means.maxCoeff(), outcomes().y.col(target).maxCoeff()));
    double low = floor;
    double high = std::log(kMostDispersion);
    if (!(start > 0 && low < high)) return kLeastParameter;
    double here = std::clamp(std::log(std::min(start, 1e3)), low, high);
    for (int steps = 0; steps < 100 && high - low > 1e-9; ++steps) {
      const Taylor at = slopes(target, means, std::exp(here));
      (at[1] > 0 ? high : low) = here;
      const double step = std::clamp(-at[1] / std::max(at[2], 1e-300), -2.0, 2.0);
      if (std::abs(step) < 3e-4) return std::exp(here + step);
      if (here + step <= floor) return kLeastParameter;
      here = here + step > low && here + step < high ? here + step : (low + high) / 2;
    }
    return std::exp(here);
  }

  // Fills in the target's derivatives, and returns its deviance.
  double deviance(Index target, const Mat& u, double alpha, Expansion& there) const {
    return 2 * sum_over_rows<3>([&](auto rows) {
             const auto y = outcomes().y.col(target).array()(rows);
             const auto means = there.by_row.col(target).array()(rows);
             const auto weights = outcomes().weights.array()(rows);
             const Block shrink = (1 + alpha * means).inverse();
             const Block ratio = (1 + alpha * y) * shrink;
             const Block score = (y - means) * shrink;
             const Block curvature = means * ratio * shrink;
             there.neg_gradient.col(target).array()(rows) = weights * score;
             there.curvature.col(target).array()(rows) = weights * curvature;
             const Block inverse = (means * ratio).inverse();
             // The loss goes on straight where the exponential is cut off.
             const auto beyond = (u.col(target).array()(rows).abs() - kernels::kLargestExponent).max(0.0);
             const Block losses =
                 y * log_of(score * inverse, y * inverse) - log_of(alpha * score, ratio) / alpha;
             return Taylor((weights * (losses.max(0.0) + score.abs() * beyond)).sum(), 0, 0);
           })[0];
  }

  Expansion expand(const Mat& u) const override {
    Expansion there;
    there.values.resize(u.cols());
    there.parameters.resize(u.cols());
    there.neg_gradient.resizeLike(u);
    there.curvature.resizeLike(u);
    there.by_row = exponentials(u);
    there.deviance = 0;
    for (Index t = 0; t < u.cols(); ++t) {
      const auto means = there.by_row.col(t);
      const bool is_given = outcomes().parameter > 0;
      // A few large counts that are fitted closely make α = 0 a local minimum, so they weigh little at the
      // start.
      const auto [even, by_means] = is_given ? std::pair(1.0, 1.0) : moment_estimates(t, means);
      double alpha = is_given ? outcomes().parameter : best_dispersion(t, means, even > 0 ? even : by_means);
      double own = deviance(t, u, alpha, there);
      double paid = alpha > kLeastParameter ? 2 * price(t, alpha)[0] : 0.0;
      if (paid > 0 && !(by_means > 0)) {
        // Then α = 0 is a minimum too, and may be the lower.
        if (deviance(t, u, kLeastParameter, there) <= own + paid) {
          alpha = kLeastParameter;
          paid = 0;
        }
        own = deviance(t, u, alpha, there);
      }
      there.parameters[t] = alpha;
      there.values[t] = own + paid;
      there.deviance += own;
    }
    return there;
  }

  std::vector<std::vector<std::pair<double, double>>> tallies_;
};

}  // namespace

Loss negative_binomial_loss() {
  Loss loss{bind_as<NegativeBinomialLoss>, exponentiate, Loss::Minimum::usually};
  loss.estimates_parameter = loss.ties_rows = loss.is_orthogonal = true;
  return loss;
}

}  // namespace bestlin
