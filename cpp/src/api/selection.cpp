#include <utility>

#include "api/entry.hpp"
#include "constraints/shared.hpp"
#include "linalg/ranking.hpp"
#include "runtime/require.hpp"
#include "solver/activated.hpp"
#include "solver/subset/exchange_check.hpp"

namespace bestlin {
namespace {

// The norm of a fit's constrained coefficients.
double norm_of(const NormBall& ball, const Objective& objective, const Model& model) {
  const Indices free = objective.free_columns();
  Mat point = objective.norms(free).cwiseQuotient(objective.scales(free)).asDiagonal() *
              pick_rows(spread_rows(model.coef, model.columns, objective.features()), free);
  return dynamic_cast<const NormBall&>(*restrict_to(ball, free)).norm(as_coefficients(point));
}

}  // namespace

std::vector<double> radius_grid_rows(RowSums& rows, const NormBall& family, const Options& options) {
  constexpr Index kRadii = 40;
  Settings settings = checked_settings(rows, {{family, options.ridge}}, options);
  settings.tol = std::max(settings.tol, 1e-6);
  settings.effort = Effort::fold;  // No status is claimed.
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  const Objective& objective = objectives[0];
  const Indices free = objective.free_columns();
  if (free.empty()) return {0.0};
  Mat slope = objective.scales(free).asDiagonal() * pick_rows(objective.correlation(), free);
  // By convexity, a ball of this radius explains at most 2% of the loss.
  const double smallest =
      0.01 * objective.total().sum() /
      dynamic_cast<const NormBall&>(*restrict_to(family, free)).dual_norm(as_coefficients(slope));
  if (!(smallest > 0 && smallest < kInfinity)) return {0.0};

  // Grow the radius until the ball no longer binds, or the model is close to interpolating the rows.
  const bool selects = traits_of(family).method == Method::sparse_convex;
  const double repeated_rows = std::max(objective.weight(), volume(objective.row_count()));
  double largest = 8 * smallest;
  std::optional<Fit> fit;
  for (int step = 0; step < 200; ++step, largest *= 1.5) {
    const std::unique_ptr<NormBall> ball = family.with_radius(largest);
    const Candidate candidate{*ball, options.ridge};
    const bool is_warm = fit && (rows.targets() == 1 || family.couples_targets());
    fit = std::move(solve_linear(objective, {candidate}, settings, is_warm ? &*fit : nullptr)[0]);
    if (options.activation != Activation::identity)
      fit = fit_activation(objective, candidate, *fit, options, settings);
    const double norm = norm_of(family, objective, fit->model);
    const double unexplained = fit->rss / objective.total().sum();
    const bool is_crowded =
        selects && volume(2, count(fit->model.columns)) > repeated_rows && unexplained < 0.03;
    if (norm < 0.999 * largest || unexplained < 1e-5 || is_crowded) {
      largest = std::max(norm, 2 * smallest);
      break;
    }
  }
  // Even in the logarithm at first and in the radius later, since the fit changes fastest near the top.
  std::vector<double> radii;
  const auto place = [&](double radius) {
    return std::log(radius / smallest) / std::log(largest / smallest) +
           (radius - smallest) / (largest - smallest);
  };
  for (Index i = 0; i < kRadii; ++i) {
    double low = smallest;
    double high = largest;
    for (int halving = 0; halving < 40; ++halving) {
      const double middle = std::sqrt(low) * std::sqrt(high);
      (place(middle) < 2 * volume(i) / (kRadii - 1) ? low : high) = middle;
    }
    radii.push_back(high);
  }
  return radii;
}

std::vector<std::vector<Substitute>> substitutes_rows(RowSums& rows, const Indices& support, Index wanted,
                                                      const Options& options) {
  const Unconstrained any;
  checked_settings(rows, {{any, options.ridge}}, options);
  require(rows.targets() == 1 && options.activation == Activation::identity,
          "Substitutes are for a linear model of one target; pass a 1-d y and no activation.");
  for (const Index column : support) {
    require(column >= 0 && column < rows.features(), "The support lists column ", column,
            "; columns are numbered from 0 to ", rows.features() - 1, ".");
  }
  const std::vector<Objective> objectives = Objective::of(rows, {0}, options);
  WorkingSet set(objectives[0], {0, 1});
  set.add(support);
  extend_all({&set});
  const Refit refit(set.quadratic(), options.ridge, sequence(0, set.size()));
  const Indices members = pick(set.columns(), refit.support());
  std::vector<std::vector<Substitute>> lists(support.size());
  if (members.empty()) return lists;
  std::vector<Probe> probes;
  for (const Index column : members) probes.push_back(objectives[0].column_probe(column));
  const Mat answers = objectives[0].ask(probes);
  std::vector<const double*> gram_columns;
  for (Index i = 0; i < answers.cols(); ++i) gram_columns.push_back(answers.col(i).data());
  const Mat falls = exchange_table(set, refit, options.ridge, gram_columns);
  for (Index i = 0; i < count(members); ++i) {
    auto& list = lists[std::find(support.begin(), support.end(), members[i]) - support.begin()];
    for (const Index j : ranked(falls.col(i), wanted, -kInfinity)) list.push_back({j, -falls(j, i) / 2});
  }
  return lists;
}

std::vector<double> radius_grid(const Data& data, const NormBall& family, const Options& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options.degree, options.fit_intercept);
  return radius_grid_rows(rows, family, options);
}

std::vector<std::vector<Substitute>> substitutes(const Data& data, const std::vector<Index>& support,
                                                 Index count, const Options& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options.degree, options.fit_intercept);
  return substitutes_rows(rows, support, count, options);
}

}  // namespace bestlin
