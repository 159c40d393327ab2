#include "stats/rules.hpp"

#include <cmath>
#include <limits>
#include <typeinfo>
#include <utility>

#include "linalg/combinations.hpp"
#include "stats/evidence.hpp"

namespace bestlin {
namespace {

constexpr double kTiedScores = 1e-9;  // Scores this close, relatively, differ by the solvers' tolerances.
// A smaller size that scores this much worse lacks a column that plainly matters.
constexpr double kSharpDrop = 1.25;
// Occam's window (Madigan and Raftery, 1994): a model is plausible within these odds of the likeliest.
constexpr double kPlausibleOdds = 20;

// It rises with the model, among constraints of one kind.
double model_size(const CandidateScore& score) {
  return dynamic_cast<const Penalty*>(score.constraint.get()) != nullptr ? -score.size : score.size;
}

double bic_of(const Weighed& fit, LossKind loss, double values) {
  if (loss != LossKind::squared)
    return fit.misfit + size_product(fit.nonzeros) * std::log(std::max(fit.observations, 2.0));
  const double least = std::max(Evidence::kLeastUnexplained * fit.null_loss,
                                std::numeric_limits<double>::min() * std::max(values, 1.0));
  const double n = values / fit.row_weight;
  return n * std::log(std::max(2 * fit.loss, least) / values) +
         size_product(fit.nonzeros) * std::log(std::max(n, 2.0));
}

// At large k a column of noise gains more than EBIC charges, so the evidence sets a limit.
Index largest_plausible(const std::vector<Weighed>& fits) {
  double likeliest = -kInfinity;
  for (const Weighed& fit : fits) likeliest = std::max(likeliest, fit.evidence);
  Index largest = 0;
  for (const Weighed& fit : fits) {
    if (fit.evidence >= likeliest - std::log(kPlausibleOdds)) largest = std::max(largest, fit.nonzeros);
  }
  return largest;
}

// The rule of Breiman, Friedman, Olshen and Stone (1984).
Index within_one_standard_error(const std::vector<CandidateScore>& scores, Index best) {
  const auto order = [&](Index c) { return std::pair(model_size(scores[c]), scores[c].mean_loss); };
  const Indices close = where(count(scores), [&](Index c) {
    return c == best || (is_same_kind(scores[c], scores[best]) &&
                         scores[c].mean_loss <= scores[best].mean_loss + scores[best].sem_loss);
  });
  return *std::min_element(close.begin(), close.end(), [&](Index a, Index b) { return order(a) < order(b); });
}

}  // namespace

bool is_same_kind(const CandidateScore& first, const CandidateScore& second) {
  const Constraint& a = *first.constraint;
  const Constraint& b = *second.constraint;
  return typeid(a) == typeid(b);
}

void note_folds(const Score& folds, CandidateScore& score) {
  const Vec losses = Eigen::Map<const Vec>(folds.mse.data(), count(folds.mse)) / 2;
  const double n = size_product(losses.size());
  score.fold_losses.assign(losses.begin(), losses.end());
  score.converged = folds.converged;
  score.mean_loss = losses.mean();
  // Squaring the losses themselves could overflow.
  const Vec deviations = losses.array() - score.mean_loss;
  score.sem_loss = deviations.stableNorm() / std::sqrt(n * std::max(n - 1, 1.0));
}

void note_criteria(Rule rule, LossKind loss, Index features, Index targets, ScoreTable& table) {
  const bool has_classes = loss == LossKind::multinomial;
  for (Index c = 0; c < count(table.scores); ++c) {
    const Weighed& fit = table.fits[c];
    CandidateScore& score = table.scores[c];
    const double values = fit.weight * size_product(has_classes ? 1 : targets);
    score.converged = fit.status != Status::stopped;
    score.mean_loss = fit.loss / values;
    score.criterion = rule == Rule::evidence ? fit.evidence : bic_of(fit, loss, values);
    if (rule != Rule::ebic) continue;
    // A column enters once for all the classes.
    score.criterion += 2 * (has_classes ? log_choices(features, ceil_div(fit.nonzeros, targets - 1))
                                        : log_choices(features * targets, fit.nonzeros));
  }
}

double cost_of(Rule rule, const CandidateScore& score) {
  if (uses_folds(rule)) return score.mean_loss;
  return rule == Rule::evidence ? -score.criterion : score.criterion;
}

double rounding_loss(const Dataset& data, LossKind loss) {
  if (loss != LossKind::squared || data.y().size() == 0) return 0;
  const Span weights = data.weights();
  const Indices rows =
      where(data.rows(), [&](Index i) { return weights.size() == 0 || weights.data()[i] > 0; });
  double sum = 0;
  for (Index t = 0; t < data.targets() && !rows.empty(); ++t) {
    const Mat y = pick_rows(Eigen::Map<const Vec>(data.y().data() + t * data.rows(), data.rows()), rows);
    const double mean = y.mean();
    sum +=
        Evidence::kLeastUnexplained * (y.array() - mean).square().mean() + std::pow(4 * kEpsilon * mean, 2);
  }
  return sum / size_product(2, data.targets());
}

Index best_score(Rule rule, const ScoreTable& table, double rounding) {
  const std::vector<CandidateScore>& scores = table.scores;
  const Index limit = rule == Rule::ebic ? largest_plausible(table.fits) : 0;
  const Vec costs = Vec::NullaryExpr(count(scores), [&](Index c) {
    const double cost = cost_of(rule, scores[c]);
    return std::isnan(cost) || (rule == Rule::ebic && table.fits[c].nonzeros > limit) ? kInfinity : cost;
  });
  const double least = costs.minCoeff();
  const double tied = least + kTiedScores * std::abs(least) + (uses_folds(rule) ? rounding : 0);
  const Indices ties = where(costs.size(), [&](Index c) { return costs[c] == least || costs[c] <= tied; });
  Index best = ties[0];
  for (const Index c : ties) {
    if (is_same_kind(scores[c], scores[best]) && model_size(scores[c]) < model_size(scores[best])) best = c;
  }
  return rule == Rule::one_standard_error ? within_one_standard_error(scores, best) : best;
}

// Scoring the folds again doubles the time, and gains nothing where the curve is flat.
bool wants_every_size(Rule rule, const ScoreTable& table, Index best) {
  const CandidateScore& leader = table.scores[best];
  return !uses_folds(rule) ||
         std::all_of(table.scores.begin(), table.scores.end(), [&](const CandidateScore& other) {
           return !is_same_kind(other, leader) || other.size >= leader.size - 1 ||
                  other.mean_loss > kSharpDrop * leader.mean_loss;
         });
}

}  // namespace bestlin
