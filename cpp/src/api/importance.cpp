#include <map>

#include "api/call.hpp"
#include "bestlin/fit.hpp"
#include "design/terms.hpp"
#include "runtime/require.hpp"

namespace bestlin {

std::vector<double> column_importance(const Dataset& data, const Result& result, const CommonOptions& given) {
  CommonOptions options = given;
  options.degree = result.degree;
  options.interaction_only = result.interaction_only;
  const Terms terms(data.columns(), options);
  require(terms.size() == result.features && count(result.coef) == result.features * result.targets,
          "X gives ", terms.size(), " features, and the result has ", result.features,
          "; pass data with the columns of the fit.");
  const Indices inputs = input_columns(data);
  const Index width = inputs.back() + 1;
  std::map<Index, Indices> parts;  // For each target and input column, the places of its coefficients.
  for (Index i = 0; i < count(result.coef); ++i) {
    if (result.coef[i] == 0) continue;
    Indices own = pick(inputs, terms.factors(i % result.features));
    sort_unique(own);
    for (const Index input : own) parts[i / result.features * width + input].push_back(i);
  }
  std::vector<double> importance(width * result.targets);
  if (parts.empty()) return importance;
  std::vector<Probe> probes;
  for (const auto& [place, own] : parts) {
    Probe& probe = probes.emplace_back();
    probe.values = Vec::NullaryExpr(count(own), [&, &own = own](Index i) { return result.coef[own[i]]; });
    for (const Index i : own) probe.columns.push_back(i % result.features);
  }
  const Call call(data, options, options.fit_intercept);
  const double weight = call.rows().rss({{0, Probe::kNoTarget, {}, Vec(), 1.0}})[0];
  // The mean square of u + s is that of u, and s², and 2 s times the mean of u.
  const Vec squares = call.rows().rss(probes) / weight;
  for (Index i = 0; i < count(probes); ++i) probes[i].offset = std::sqrt(squares[i]);
  const Vec moved = options.fit_intercept ? Vec(call.rows().rss(probes) / weight) : Vec(2 * squares);
  Index i = 0;
  for (const auto& part : parts) {
    const double mean_over_root = squares[i] > 0 ? moved[i] / (2 * squares[i]) - 1 : 0.0;
    importance[part.first] = std::sqrt(squares[i++] * std::max(1 - mean_over_root * mean_over_root, 0.0));
  }
  return importance;
}

}  // namespace bestlin
