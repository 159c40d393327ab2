#include "solver/proof/dual_bound.hpp"

#include <utility>

#include "kernels/kernels.hpp"
#include "linalg/cholesky.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace bestlin {
namespace {

// The size above which coefficients take a whole place, if the rest are to share the other places in
// proportion. Also returns the least Σ β² / share.
std::pair<double, double> share_places(const ConstVecRef& beta, Index places) {
  std::vector<double> sizes;
  for (const double value : beta) {
    if (value != 0) sizes.push_back(std::abs(value));
  }
  if (count(sizes) <= places) return {0, beta.squaredNorm()};
  std::partial_sort(sizes.begin(), sizes.begin() + places, sizes.end(), std::greater<>());
  double rest = beta.lpNorm<1>();
  double squares = 0;
  Index whole = 0;
  for (; whole + 1 < places && sizes[whole] * size_product(places - whole) > rest; ++whole) {
    rest -= sizes[whole];
    squares += sizes[whole] * sizes[whole];
  }
  const double threshold = rest / size_product(places - whole);
  return {threshold, squares + threshold * rest};
}

}  // namespace

DualBound::DualBound(double base, Vec given_gains, Index places) : gains(std::move(given_gains)) {
  Vec sorted = gains;
  places = std::min(places, sorted.size());
  if (places < sorted.size()) {
    std::nth_element(sorted.begin(), sorted.begin() + places, sorted.end(), std::greater<>());
    first_out = sorted[places];
  }
  last_in = sorted.head(places).minCoeff();
  value = base - sorted.head(places).sum();
}

// Coordinate descent at a fixed threshold, which is then moved towards the one that fills the places.
Vec Relaxation::improve(VecRef beta, double& threshold, double bar, Index rounds) const {
  constexpr int kSweeps = 2;
  const Index n = beta.size();
  Vec g = correlation;
  const auto account_for = [&](Index j, double change) {
    const double minus = -change;
    kernels::active().rank_one(g.data(), 0, gram.col(j).data(), n, &minus, 1);
    g[j] += delta * change;
  };
  for (const Index j : nonzero_rows(beta)) account_for(j, beta[j]);
  if (!(threshold > 0)) threshold = g.cwiseAbs().maxCoeff() / (delta + gram.diagonal().mean()) / 2;
  Vec best_beta = beta;
  Vec best_g = g;
  double best = -kInfinity;
  double stride = 0.15;
  for (Index round = 0, last_sign = 0;; ++round) {
    const double explained = beta.dot(correlation - g);
    const double bound = DualBound(total - explained, g.cwiseAbs2() / delta, places).value;
    if (bound > best) {
      best = bound;
      best_beta = beta;
      best_g = g;
    }
    const auto [filling, norm] = share_places(beta, places);
    const double ceiling = total - 2 * beta.dot(correlation) + explained + delta * norm;
    if (best > bar || round == rounds || ceiling - best < 0.1 * (bar - ceiling) + 1e-9 * total) break;
    if (round > 0) {
      const Index sign = filling > threshold ? 1 : -1;
      stride = std::min(sign == -last_sign ? stride / 2 : stride * 1.25, 0.7);
      last_sign = sign;
      threshold = std::clamp(filling, threshold / (1 + stride), threshold * (1 + stride));
    }
    checkpoint();
    for (Index step = 0; step < kSweeps * n; ++step) {
      const Index j = step < n ? step : step - n;
      const double own = gram(j, j) - delta;
      const double slope = g[j] + own * beta[j];
      const double size = std::abs(slope);
      const double next = size <= threshold * delta ? 0.0
                          : size >= threshold * gram(j, j)
                              ? slope / gram(j, j)
                              : std::copysign(size - threshold * delta, slope) / own;
      if (next != beta[j]) account_for(j, next - std::exchange(beta[j], next));
    }
  }
  beta = best_beta;
  return best_g;
}

// Inverse iteration errs upwards, so its estimate is shrunk until a factorisation confirms it.
double least_eigenvalue(const ConstMatRef& gram, double error) {
  constexpr int kIterations = 12;
  const Index n = gram.rows();
  const Cholesky factor(gram, Vec(), error);
  if (factor.size() < n) return 0;
  Random random(0);
  Vec direction(n);
  for (double& entry : direction) entry = random.uniform() - 0.5;
  for (int i = 0; i < kIterations; ++i) direction = factor.solve(direction.normalized());
  const double estimate = 1 / direction.norm();
  for (const double share : {1 - 1e-8, 0.92, 0.8, 0.5}) {
    if (share > 0.99 && estimate < 0.999 * gram.diagonal().minCoeff())
      continue;  // Only orthogonal columns get there.
    if (Cholesky(gram, Vec::Constant(n, -share * estimate), 0).size() == n)
      return std::max(share * estimate - error, 0.0);
  }
  return 0;
}

}  // namespace bestlin
