#include "stats/inference/split_tests.hpp"

#include <map>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "solver/solve.hpp"
#include "stats/inference/student_t.hpp"

namespace bestlin {
namespace {

// The tests of one split, on a linear problem. Their answers need one pass, which the splits share.
class WaldTests {
 public:
  WaldTests(const Objective& objective, SplitTest& test, const Loss* loss)
      : objective_(&objective), test_(&test) {
    const Factor factor = objective.factor(test.columns, {0, 1});
    split_ = split_by_rank(factor.x, objective.errors(test.columns), factor.y);
    members_ = pick(test.columns, split_.independent);
    const Rounding rounding = objective.rounding({0, 1});
    // Counts may vary more than Poisson's law says. Two classes cannot.
    least_variance_ = loss != nullptr ? 1.0 : std::pow(1e-13 * rounding.length + rounding.target, 2) + 1e-300;
    most_variance_ = loss != nullptr && loss->can_separate() ? 1.0 : kInfinity;
    inflations_.setOnes(count(members_));
    least_inflation_ = loss == nullptr ? 1.0 : 0.0;
  }

  // Scales each member's errors by as much as the sandwich does in the model with no column added.
  void take_sandwich(const CovarianceFactors& found) {
    test_->is_robust = true;
    const double variance =
        std::clamp(split_.left.squaredNorm() / test_->freedom, least_variance_, most_variance_);
    for (Index i = 0; i < count(members_); ++i) {
      const Index place = split_.independent[i];
      const double classical =
          std::sqrt(variance) * split_.inverse.row(i).norm() / objective_->norm(members_[i]);
      const double error = found.errors[place];
      inflations_[i] = error > 0 ? std::max(error / classical, least_inflation_) : kInfinity;
    }
  }

  Model least_squares_model() const { return objective_->model(members_, split_.solution, 0); }
  const Objective& objective() const { return *objective_; }
  Index answers() const { return count(members_) + 1; }

  void add_probes(std::vector<Probe>& probes) const {
    for (Index i = 0; i < count(members_); ++i)
      objective_->centre(probes.emplace_back(objective_->product_probe(members_, split_.inverse.col(i))));
    probes.push_back(objective_->gradient_probe(members_, split_.solution, 0));
  }

  void conclude(MatRef sums) const {
    const Index p = objective_->features();
    const Index k = count(members_);
    for (Index c = 0; c <= k; ++c) objective_->standardise(sums.col(c));
    const auto on_basis = sums.topLeftCorner(p, k);
    const Mat weights = times(on_basis, split_.inverse.transpose());
    const Eigen::ArrayXd left = objective_->variance() - on_basis.rowwise().squaredNorm();
    const Vec h = split_.inverse.rowwise().squaredNorm();
    const Eigen::ArrayXd floor = 2 * objective_->errors(sequence(0, p)).array().square() +
                                 kLeastVariance * (1 + weights.rowwise().squaredNorm().array());
    // A column that the members span adds nothing, which gives the test with no column added.
    const Eigen::ArrayXd inverse = (left > floor).select(left.inverse(), 0.0);
    const Eigen::ArrayXd added = sums.col(k).head(p).array() * inverse;
    const double rss = split_.left.squaredNorm();
    const Eigen::ArrayXd variance =
        ((rss - added * sums.col(k).head(p).array()).max(1e-12 * rss) / test_->freedom)
            .max(least_variance_)
            .min(most_variance_);
    const double freedom = test_->dependence.freedom(test_->freedom);
    const double critical = critical_value(test_->error, freedom);
    for (Index i = 0; i < k; ++i) {
      const auto a = weights.col(i).array();
      // Nothing can be said of a member if the others, with one more column, span it.
      Eigen::Array<bool, Eigen::Dynamic, 1> replaces = left <= floor && a.abs() > 1e-4;
      for (const Index member : members_) replaces[member] = false;
      if (replaces.any() || std::isinf(inflations_[i])) continue;
      const Eigen::ArrayXd coef = split_.solution(i) - a * added;
      const Eigen::ArrayXd error = inflations_[i] * (variance * (h[i] + a.square() * inverse)).sqrt();
      const Index place = split_.independent[i];
      test_->statistic[place] = (coef.abs() / error).minCoeff(&test_->confounders[place]);
      test_->p_values[place] =
          size_product(test_->columns.size()) * two_sided_p_value(test_->statistic[place], freedom);
      test_->lower[place] = (coef - critical * error).minCoeff() / objective_->norm(members_[i]);
      test_->upper[place] = (coef + critical * error).maxCoeff() / objective_->norm(members_[i]);
    }
  }

 private:
  const Objective* objective_;
  SplitTest* test_;
  RankSplit split_;
  Indices members_;
  Vec inflations_;
  double least_inflation_ = 0;  // Under a Loss the classical errors rest on the scale of the weights.
  double least_variance_ = 0;
  double most_variance_ = 0;
};

void run_wald_tests(const std::vector<WaldTests>& walds) {
  std::map<RowSums*, std::vector<const WaldTests*>> by_rows;
  for (const WaldTests& wald : walds) by_rows[&wald.objective().rows()].push_back(&wald);
  for (const auto& entry : by_rows) {
    const std::vector<const WaldTests*>& sharing = entry.second;
    std::vector<Probe> probes;
    Indices firsts;
    for (const WaldTests* wald : sharing) {
      firsts.push_back(count(probes));
      wald->add_probes(probes);
    }
    Mat sums = entry.first->gradients(probes, false);
    parallel_for(count(sharing), size_product(64, sums.size()),
                 [&](Index i) { sharing[i]->conclude(sums.middleCols(firsts[i], sharing[i]->answers())); });
  }
}

// `objective` is on the rows as they were given.
void adapt_errors(WaldTests& wald, const SplitTest& test, const Objective& objective, const Model& model,
                  const Loss* loss, CovarianceRequest request) {
  request.dependence = test.dependence;
  request.leaves_out = test.dependence.exists() || request.errors == Errors::robust;
  if (request.errors == Errors::classical || !needs_robust_errors(objective, model, loss, request)) return;
  request.blocks = {test.row_set};
  wald.take_sandwich(covariance_of(objective, test.columns, model, loss, request));
}

void test_under_loss(RowSums& rows, SplitTest& test, const CovarianceRequest& request, const Options& options,
                     const Settings& settings) {
  Options keeping = options;
  sort_unique(keeping.keep = test.columns);
  const Sparse no_others(0);
  const std::vector<Objective> half = Objective::of(rows, {test.row_set}, keeping);
  const Fit fit = std::move(solve(half[0], {{no_others}}, keeping, settings)[0]);
  test.separates = !fit.has_minimum;
  if (fit.fell_short()) return;
  const auto linear = half[0].rows().linearized({fit.model.probes(test.row_set, 0, settings.loss)});
  const std::vector<Objective> quadratic = Objective::of(*linear, {0}, options);
  WaldTests wald(quadratic[0], test, settings.loss);
  adapt_errors(wald, test, half[0].without_keep(), fit.model, settings.loss, request);
  run_wald_tests({wald});
}

}  // namespace

void run_split_tests(RowSums& rows, std::vector<SplitTest>& tests, const CovarianceRequest& request,
                     Options options, const Settings& settings) {
  options.keep.clear();
  Index widest = 0;
  for (SplitTest& test : tests) {
    test.statistic.setZero(count(test.columns));
    test.p_values.setOnes(count(test.columns));
    test.upper.setConstant(count(test.columns), kInfinity);
    test.lower = -test.upper;
    test.confounders.assign(test.columns.size(), -1);
    widest = std::max(widest, count(test.columns));
  }
  const Indices open =
      where(count(tests), [&](Index i) { return !tests[i].columns.empty() && tests[i].freedom >= 1; });
  if (settings.loss != nullptr) {
    for (const Index i : open) test_under_loss(rows, tests[i], request, options, settings);
    return;
  }
  const Index at_once = std::max<Index>(rows.room() / ((rows.features() + rows.rows()) * (widest + 8)), 1);
  parallel_ranges({0, count(open)}, at_once, 0, [&](Range batch) {
    Indices subsets;
    for (Index i = batch.begin; i < batch.end; ++i) subsets.push_back(tests[open[i]].row_set);
    const std::vector<Objective> objectives = Objective::of(rows, subsets, options);
    std::vector<WaldTests> walds;
    for (Index i = 0; i < batch.size(); ++i) {
      SplitTest& test = tests[open[batch.begin + i]];
      WaldTests& wald = walds.emplace_back(objectives[i], test, nullptr);
      adapt_errors(wald, test, objectives[i], wald.least_squares_model(), nullptr, request);
    }
    run_wald_tests(walds);
  });
}

}  // namespace bestlin
