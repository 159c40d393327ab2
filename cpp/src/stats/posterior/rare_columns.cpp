#include "stats/posterior/rare_columns.hpp"

#include "linalg/elementary.hpp"
#include "linalg/ranking.hpp"
#include "stats/posterior/neighbours.hpp"
#include "stats/posterior/spectrum.hpp"

namespace bestlin {
namespace {

constexpr double kLeastLogFall = 0.7;  // The odds must halve. Less is the test's own noise.
constexpr double kNotableInclusion = 0.1;
constexpr Index kMostLoneColumns = 16;

// The means of the values in bins of equal width, which keep the tails apart, and the weight in each.
struct Histogram {
  Histogram(const Vec& values, const Vec& copies) {
    constexpr Index kBins = 48;
    const double least = values.minCoeff();
    const double width = std::max(values.maxCoeff() - least, 1e-300) / (kBins - 1);
    Mat sums = Mat::Zero(kBins, 2);
    for (Index i = 0; i < values.size(); ++i)
      sums.row(std::lround((values[i] - least) / width)) += copies[i] * Eigen::RowVector2d(1, values[i]);
    sums = pick_rows(sums, nonzero_rows(sums));
    weights = sums.col(0);
    means = sums.col(1).cwiseQuotient(weights);
  }
  double squares() const { return weights.dot(means.cwiseAbs2()); }

  Vec weights;
  Vec means;
};

// z*² / z², for z = xᵀe and z*² = 2 max (t z − Σ κ(t xᵢ)), where κ is the cumulant generating function of e.
double saddlepoint_share(Vec x, Vec e, const Vec& copies) {
  const double n = copies.sum();
  e.array() -= copies.dot(e) / n;
  x.array() -= copies.dot(x) / n;
  x /= std::sqrt(copies.dot(x.cwiseAbs2()));
  e /= std::sqrt(copies.dot(e.cwiseAbs2()) / n);
  const double z = copies.dot(x.cwiseProduct(e));
  if (!(std::abs(z) > 1)) return 1;
  const Histogram of_x(x, copies);
  const Histogram of_e(e, copies);
  const double smoothed =
      std::max(1 - of_x.squares() * of_e.squares() / n, 0.0);  // It is put back as normal.
  const Mat products = of_e.means * of_x.means.transpose();
  const auto rate = [&](double t) {
    const Eigen::RowVectorXd tops = (t * products).colwise().maxCoeff();
    const Vec means = exponentials((t * products).rowwise() - tops).transpose() * of_e.weights / n;
    return t * z - of_x.weights.dot(tops.transpose() + means.array().log().matrix()) - smoothed * t * t / 2;
  };
  // The rate is concave. Under the normal law it peaks at z, and under heavier tails before that.
  double low = 0;
  double high = 2 * z;
  for (int step = 0; step < 24; ++step) {
    const double third = (high - low) / 3;
    if (rate(low + third) < rate(high - third)) {
      low += third;
    } else {
      high -= third;
    }
  }
  return std::min(2 * rate((low + high) / 2) / (z * z), 1.0);
}

// The fit on the likeliest column of each set.
class LeadsFit {
 public:
  LeadsFit(const Objective& plain, bool weights_are_counts, TargetDensity& density, const Indices& leads)
      : plain_(plain),
        weights_are_counts_(weights_are_counts),
        density_(density),
        near_(fit(density, leads)) {}

  // The logs of the odds that the model holds one of these in their lead's place: as sampled, and as tested.
  std::pair<double, double> log_odds(const Indices& columns, Index lead) const {
    const Index position = place_of(near_.support(), lead);
    const Indices others = filtered(near_.support(), [&](Index j) { return j != lead; });
    const Vec gains = pick_rows(near_.gains(position).matrix(), columns);
    const double without = near_.rss_without(position);
    const auto evidence = [&](Index k, double rss) {
      return density_.evidence.log_odds(density_.candidates, k, rss / density_.objective.total()[0]);
    };
    const auto at = [&](double share) {
      const Vec logs =
          gains.unaryExpr([&](double gain) { return evidence(count(others) + 1, without - share * gain); });
      const double top = logs.maxCoeff();
      return top + std::log((logs.array() - top).exp().sum()) - evidence(count(others), without);
    };
    return {at(1), at(share_that_stands(others, lead))};
  }

 private:
  static Neighbours fit(TargetDensity& density, const Indices& leads) {
    const Objective& objective = density.objective;
    const Mat cross = density.grams.columns(leads);
    const Vec beta = Cholesky(pick_rows(cross, leads), Vec(), 1e-10)
                         .solve_spread(pick_rows(objective.correlation(), leads));
    Residual residual = objective.residual(leads, beta, 0);
    return {leads, cross, objective.variance(), residual.neg_gradient, beta, residual.rss};
  }

  // On the rows, with the other leads regressed out of y and of this one.
  double share_that_stands(const Indices& others, Index lead) const {
    const Indices columns = joined(others, {lead});
    const Index k = count(others);
    const Mat gram = plain_.gram(columns, k + 1);
    const Cholesky factor(gram.topLeftCorner(k, k), Vec(), 1e-10);
    Mat beta = Mat::Zero(k + 1, 2);
    beta.topLeftCorner(k, 1) = factor.solve_spread(pick_rows(plain_.correlation(), others));
    // The two fits differ by what is left of the lead, on a scale at which y's rounding does not hide it.
    const double scale = std::sqrt(plain_.null_rss()[0]);
    beta.col(1) << beta.topLeftCorner(k, 1) - scale * factor.solve_spread(gram.topRightCorner(k, 1)), scale;
    const FittedRows rows = fitted_rows(plain_, columns, beta);
    const Vec x = rows.fitted.col(1) - rows.fitted.col(0);
    if (weights_are_counts_) return saddlepoint_share(x, rows.residuals, rows.weights);
    const Vec roots = rows.weights.cwiseSqrt();
    return saddlepoint_share(roots.cwiseProduct(x), roots.cwiseProduct(rows.residuals), Vec::Ones(x.size()));
  }

  const Objective& plain_;
  bool weights_are_counts_;
  TargetDensity& density_;
  Neighbours near_;
};

void scale_down(const Indices& columns, double log_odds, Findings& found) {
  const double before = std::min(pick_rows(found.inclusion, columns).sum(), 1.0);
  const double factor = std::min(1 / (1 + std::exp(-log_odds)) / before, 1.0);
  for (const Index j : columns) {
    found.inclusion[j] *= factor;
    found.beta[j] *= factor;
  }
}

}  // namespace

void discount_rare_columns(const Objective& plain, bool weights_are_counts, TargetDensity& density,
                           Findings& found) {
  if (density.rounding.is_perfect(density.residual.rss)) return;
  Vec outside = found.inclusion;
  Indices leads;
  for (const CredibleSet& set : found.sets) {
    leads.push_back(set.columns[ranked(pick_rows(found.inclusion, set.columns), 1, 0)[0]]);
    for (const Index j : set.columns) outside[j] = 0;
  }
  const Indices lone = highest(outside, kMostLoneColumns, kNotableInclusion);
  while (!leads.empty() || !lone.empty()) {
    const LeadsFit fit(plain, weights_are_counts, density, leads);
    Index worst = -1;
    double least = kInfinity;
    for (Index s = 0; s < count(leads); ++s) {
      const auto [sampled, tested] = fit.log_odds(found.sets[s].columns, leads[s]);
      if (tested >= std::min({sampled - kLeastLogFall, 0.0, least})) continue;
      worst = s;
      least = tested;
    }
    if (worst >= 0) {
      scale_down(found.sets[worst].columns, least, found);
      found.sets.erase(found.sets.begin() + worst);
      leads.erase(leads.begin() + worst);
      continue;
    }
    for (Index i = 0; i < count(lone) && count(leads) < density.candidates; ++i) {
      const auto [sampled, tested] = fit.log_odds({lone[i]}, lone[i]);
      if (tested < sampled - kLeastLogFall) scale_down({lone[i]}, tested, found);
    }
    return;
  }
}

}  // namespace bestlin
