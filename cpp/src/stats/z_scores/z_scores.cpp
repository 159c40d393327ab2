#include "stats/z_scores/z_scores.hpp"

#include "linalg/lanczos.hpp"
#include "linalg/products.hpp"
#include "runtime/require.hpp"
#include "stats/z_scores/score_model.hpp"

namespace bestlin {
namespace {

void check_study(const Vec& z, const ConstMatRef& correlations) {
  for (Index j = 0; j < z.size(); ++j) {
    require(std::isfinite(z[j]), "The z-score of column ", j,
            " is missing or infinite; drop that column from z and from ld.");
    require(std::abs(correlations(j, j) - 1) <= 0.01, "ld has ", correlations(j, j),
            " on its diagonal, for column ", j,
            "; give correlations, and drop any column that does not vary from z and from ld.");
  }
  for (Index j = 0; j < z.size(); ++j) {
    require((correlations.col(j).array().abs() <= 1.01).all(), "Column ", j,
            " of ld has an entry that is missing, or not from -1 to 1; give correlations.");
  }
  require_symmetric(correlations, "ld");
}

// 0 if the factor shows that there is no negative one.
double least_eigenvalue(const ConstMatRef& correlations, const PivotedCholesky& factor) {
  const Index p = correlations.rows();
  const Mat probes = random_signs(p, 2, 0);
  const Mat rest = pick_rows(transposed_times(correlations, probes), factor.order) -
                   times(factor.root, transposed_times(factor.root, pick_rows(probes, factor.order)));
  if (rest.norm() < 1e-6 * probes.norm()) return 0;
  const double least =
      BlockLanczos([&](const Mat& vectors) { return transposed_times(correlations, vectors); }, probes)
          .after(32)
          .values[0];
  // Independent errors of 0.01 in the entries, as from rounding or missing calls, reach 0.02 √p.
  require(least >= -0.1 - 0.02 * std::sqrt(size_product(p)),
          "ld is far from positive semidefinite: it has an eigenvalue of ", least,
          ". Compute all of it from the same samples, with its signs, and set no entries to 0.");
  return std::min(least, 0.0);
}

// By kriging, as in susieR: the others predict μ = s − (Ωs) / Ω of a score, and its being flipped has the log
// likelihood ratio −2 s μ Ω. Returns whether it reversed any.
bool reverse_conflicts(const ScoreModel& model, Vec& scores, Indices& conflicts) {
  constexpr double kClearConflict = 10;
  constexpr double kLeastScore = 2;
  const Index p = scores.size();
  Vec solved = model.solve(scores);
  const auto log_ratio = [&](Index j, double precision) {
    return 2 * scores[j] * (solved[j] - scores[j] * precision);
  };
  const Vec least = model.least_precision();
  const Indices suspects = where(p, [&](Index j) {
    return std::abs(scores[j]) > kLeastScore && log_ratio(j, least[j]) > kClearConflict &&
           !holds(conflicts, j);
  });
  if (suspects.empty()) return false;
  const Mat columns = model.solve(spread_rows(Mat::Identity(count(suspects), count(suspects)), suspects, p));
  const Index before = count(conflicts);
  for (;;) {
    const Vec ratios = Vec::NullaryExpr(count(suspects), [&](Index i) {
      return holds(conflicts, suspects[i]) ? 0.0 : log_ratio(suspects[i], columns(suspects[i], i));
    });
    Index worst = 0;
    if (!(ratios.maxCoeff(&worst) > kClearConflict)) return count(conflicts) > before;
    const Index j = conflicts.emplace_back(suspects[worst]);
    solved -= 2 * scores[j] * columns.col(worst);
    scores[j] = -scores[j];
  }
}

}  // namespace

StudySums sums_of_study(const Vec& z, const ConstMatRef& correlations, double samples,
                        double reference_samples) {
  constexpr int kMostRefits = 6;
  check_study(z, correlations);
  const PivotedCholesky factor(correlations, 1e-10);
  const double least_value = least_eigenvalue(correlations, factor);
  Vec scores =
      z.unaryExpr([&](double t) { return t / std::hypot(t, std::sqrt(samples - 2)) * std::sqrt(samples); });
  OwnCorrelations own(factor, samples);
  std::unique_ptr<ScoreModel> panel;
  Indices conflicts;
  for (int refits = 0;; ++refits) {
    const bool is_own = reference_samples == 0 && own.could_give(scores);
    if (!is_own && !panel)
      panel = panel_correlations(correlations, factor, least_value, samples, reference_samples);
    ScoreModel& model = is_own ? own : *panel;
    model.fit_without_effects(scores);
    if (refits == kMostRefits || !reverse_conflicts(model, scores, conflicts))
      return {model.products(scores), conflicts};
  }
}

}  // namespace bestlin
