// The public functions that fit nothing.
#include "bestlin/describe.hpp"
#include "bestlin/matrix.hpp"
#include "bestlin/simd.hpp"
#include "bestlin/survival.hpp"
#include "constraints/projections.hpp"
#include "constraints/traits.hpp"
#include "design/design.hpp"
#include "loss/survival.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

Vec finite_values(Span values, const char* name) {
  Vec copy = Eigen::Map<const Vec>(values.data(), values.size());
  require(copy.allFinite(), "The ", name, " contain NaN or infinity; drop those rows.");
  return copy;
}

}  // namespace

int default_threads() { return thread_limit(); }

ConstraintFacts describe(const Constraint& constraint) {
  const Traits traits = traits_of(constraint);
  return {traits.selects, traits.method == Method::dictionary,
          traits.method == Method::subset || traits.is_lasso(),
          traits.size_kind == Size::radius || traits.size_kind == Size::penalty};
}

void project(const Constraint& constraint, Coefficients point, const CommonOptions& options) {
  const Session session(options.threads, options.poll);
  check_fit(traits_of(constraint), point.features, {}, point.targets);
  Eigen::Map<Mat> values(point.data, point.features, point.targets);
  Mat projected = values;
  project_all(constraint, projected);
  values = projected;
}

void copy_entries(const MatrixView& X, double* out, const CommonOptions& options) {
  constexpr Index kColumnsAtOnce = 256;
  const Session session(options.threads, options.poll);
  const std::unique_ptr<Design> design = make_design(X, 1);
  Eigen::Map<Mat> entries(out, X.rows, X.columns);
  const Indices rows = sequence(0, X.rows);
  parallel_ranges({0, X.columns}, kColumnsAtOnce, size_product(8, entries.size()), [&](Range part) {
    design->gather(rows, sequence(part.begin, part.end), entries.middleCols(part.begin, part.size()));
  });
}

std::vector<double> transposed_product(const MatrixView& X, Span right, const CommonOptions& options) {
  const Session session(options.threads, options.poll);
  const std::unique_ptr<Design> design = make_design(X, 1);
  require(right.size() > 0 && right.size() % X.rows == 0, "X has ", X.rows, " rows, and there are ",
          right.size(), " values to multiply it by; give each vector one for each row.");
  const Mat sums =
      design->transposed_times(Eigen::Map<const Mat>(right.data(), X.rows, right.size() / X.rows));
  return {sums.data(), sums.data() + sums.size()};
}

std::vector<double> tied_times(Span times) {
  Vec tied = finite_values(times, "times");
  tie_times(tied);
  return {tied.begin(), tied.end()};
}

double concordance(Span risks, Span times, Span events, Span weights, Span strata, Span entry,
                   const CommonOptions& options) {
  const Index rows = risks.size();
  require(times.size() == rows && events.size() == rows && (weights.size() == 0 || weights.size() == rows) &&
              (strata.size() == 0 || strata.size() == rows) && (entry.size() == 0 || entry.size() == rows),
          "There are ", rows,
          " risks; give as many times and events, and of any weights, strata and entry times.");
  const Session session(1, options.poll);
  Outcomes outcomes{finite_values(times, "times"),
                    weights.size() > 0 ? finite_values(weights, "weights") : Vec::Ones(rows),
                    {},
                    finite_values(events, "events"),
                    finite_values(strata, "strata"),
                    finite_values(entry, "entry times")};
  require((outcomes.weights.array() >= 0).all(), "A weight is negative; give weights of 0 or more.");
  prepare_times(outcomes);
  const Indices order = risk_order(outcomes);
  return concordance(outcomes.on(order, {0, 1}), pick_rows(finite_values(risks, "risks"), order));
}

}  // namespace bestlin
