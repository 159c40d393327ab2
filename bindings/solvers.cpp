#include "bindings.hpp"
#include "loss/survival.hpp"

namespace bestlin::python {
namespace {

using Pairs = std::vector<std::pair<std::shared_ptr<Constraint>, double>>;

std::vector<Candidate> as_candidates(const Pairs& pairs) {
  std::vector<Candidate> candidates;
  for (const auto& [constraint, ridge] : pairs) candidates.push_back({*constraint, ridge});
  return candidates;
}

std::vector<Result> fit_all(const Source& source, const Pairs& pairs, const FitOptions& given, bool describe,
                            const Weighed* rival) {
  return on_rows(source, given, [&](RowSums& rows, const Options& options) {
    return fit_rows(rows, as_candidates(pairs), options, describe, rival != nullptr ? &rival->fit : nullptr);
  });
}

std::vector<Weighed> weigh_all(const Source& source, const Pairs& pairs, const FitOptions& given,
                               bool counts_weights, std::optional<double> row_weight) {
  return on_rows(source, given, [&](RowSums& rows, const Options& options) {
    return weigh_rows(rows, as_candidates(pairs), counts_weights, row_weight, options);
  });
}

// The scores, one candidate after another, and whether each converged.
py::tuple score_all(const Source& source, const Pairs& pairs, Index folds, const FitOptions& given) {
  std::vector<double> errors;
  std::vector<bool> converged;
  for (const Score& score : on_rows(source, given, [&](RowSums& rows, const Options& options) {
         return cross_validate_rows(rows, as_candidates(pairs), folds, options, given.categories);
       })) {
    errors.insert(errors.end(), score.mse.begin(), score.mse.end());
    converged.push_back(score.converged);
  }
  return py::make_tuple(as_array(std::move(errors)), converged);
}

py::tuple choose_all(const Source& source, const Pairs& pairs, Index subsets, const FitOptions& given) {
  const Choices choices = on_rows(source, given, [&](RowSums& rows, const Options& options) {
    return choose_on_subsets(rows, as_candidates(pairs).at(0), subsets, options);
  });
  return py::make_tuple(choices.chosen, choices.converged);
}

std::vector<double> grid(const Source& source, const Constraint& family, const FitOptions& given) {
  return on_rows(source, given,
                 [&](RowSums& rows, const Options& options) { return grid_rows(rows, family, options); });
}

py::list nearest_substitutes(const Source& source, const Indices& support, Index wanted,
                             const FitOptions& given) {
  py::list lists;
  for (const auto& found : on_rows(source, given, [&](RowSums& rows, const Options& options) {
         return substitutes_rows(rows, support, wanted, options);
       })) {
    py::list pairs;
    for (const Substitute& substitute : found)
      pairs.append(py::make_tuple(substitute.column, substitute.loss_increase));
    lists.append(pairs);
  }
  return lists;
}

Trace iterate(const Source& source, const Constraint& constraint, PgdOptions options,
              const py::object& callback) {
  if (!callback.is_none()) {
    options.callback = [&](const Iterate& at) {
      return with_gil([&] {
        return callback(at.iteration, Doubles(at.coef.size(), at.coef.data()),
                        Doubles(at.intercept.size(), at.intercept.data()), at.loss)
            .cast<bool>();
      });
    };
  }
  return released(options.threads,
                  [&] { return pgd_rows(*source.open(options, false), constraint, options); });
}

py::array predictions(const Matrix& X, const Doubles& coef, const Doubles& intercept, CommonOptions options,
                      const std::optional<Doubles>& offset) {
  options.poll = check_signals;
  return as_array(released(options.threads, [&] {
    return predict(X.view, as_span(coef), as_span(intercept), options, as_span(offset));
  }));
}

// The arrays have one length.
double harrell(const Doubles& risks, const Doubles& times, const Doubles& events, const Doubles& weights,
               const Doubles& strata) {
  const auto view = [](const Doubles& values) { return Eigen::Map<const Vec>(values.data(), values.size()); };
  Outcomes outcomes{view(times), view(weights), {}, view(events), view(strata)};
  const Vec all = view(risks);
  return released(1, [&] {
    tie_times(outcomes.y.col(0));
    const Indices order = risk_order(outcomes);
    return concordance(outcomes.on(order, {0, 1}), pick_rows(all, order));
  });
}

py::array with_ties(const Doubles& given) {
  std::vector<double> times(given.data(), given.data() + given.size());
  tie_times(Eigen::Map<Vec>(times.data(), count(times)));
  return as_array(std::move(times));
}

}  // namespace

void bind_solvers(py::module_& module) {
  module.def("fit", fit_all, py::arg(), py::arg(), py::arg(), py::arg(), py::arg("rival") = nullptr);
  module.def("best_subsets", [](const Source& source, Index k, Index wanted, const FitOptions& given) {
    return on_rows(source, given, [&](RowSums& rows, const Options& options) {
      return best_subsets_rows(rows, k, wanted, options);
    });
  });
  module.def("weigh", weigh_all, py::arg("source"), py::arg("candidates"), py::arg("options"),
             py::arg("counts_weights") = true, py::arg("row_weight") = py::none());
  module.def("cross_validate", score_all);
  module.def("choose_on_subsets", choose_all);
  module.def("grid", grid);
  module.def("tied_times", with_ties);
  module.def("concordance", harrell);
  module.def("substitutes", nearest_substitutes);
  module.def("pgd", iterate);
  module.def("predict", predictions);
}

}  // namespace bestlin::python
