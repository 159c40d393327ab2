#include "bindings.hpp"

namespace bestlin::python {
namespace {

Result fit_one(const Source& source, const Constraint& constraint, double ridge, const FitOptions& given) {
  return on_data(source, given, [&](const Dataset& data, Options options) {
    options.ridge = ridge;
    return fit(data, constraint, options);
  });
}

std::vector<Result> fit_all(const Source& source, const std::vector<std::shared_ptr<Constraint>>& constraints,
                            const FitOptions& given) {
  std::vector<std::reference_wrapper<const Constraint>> path;
  path.reserve(constraints.size());
  for (const auto& constraint : constraints) path.emplace_back(*constraint);
  return on_data(source, given,
                 [&](const Dataset& data, const Options& options) { return fit_path(data, path, options); });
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
  options.poll = check_signals;
  return released([&] { return pgd(source.data, constraint, options); });
}

py::array predictions(const Matrix& X, const Doubles& coef, const Doubles& intercept, CommonOptions options,
                      const std::optional<Doubles>& offset) {
  options.poll = check_signals;
  return as_array(
      released([&] { return predict(X.view, as_span(coef), as_span(intercept), options, as_span(offset)); }));
}

double harrell(const Doubles& risks, const Doubles& times, const Doubles& events, const Doubles& weights,
               const Doubles& strata, const Doubles& entry) {
  return released([&] {
    return concordance(as_span(risks), as_span(times), as_span(events), as_span(weights), as_span(strata),
                       as_span(entry), with_threads(1));
  });
}

// From rows of (stratum, time, log cumulative hazard).
SurvivalCurves curves_of(const Doubles& table) {
  std::vector<Hazard> hazards;
  for (Index i = 0; i < table.shape(0); ++i)
    hazards.push_back({table.at(i, 0), table.at(i, 1), table.at(i, 2)});
  return SurvivalCurves(hazards);
}

py::array survival(const SurvivalCurves& curves, const Doubles& risks, const Doubles& times,
                   const Doubles& strata) {
  return as_array(
      released([&] { return curves(as_span(risks), as_span(times), as_span(strata), with_threads(1)); }));
}

}  // namespace

void bind_solvers(py::module_& module) {
  module.def("fit", fit_one);
  module.def("fit_path", fit_all);
  module.def("best_subsets", [](const Source& source, Index k, Index wanted, const FitOptions& given) {
    return on_data(source, given, [&](const Dataset& data, const Options& options) {
      return best_subsets(data, k, wanted, options);
    });
  });
  module.def("tied_times", [](const Doubles& times) { return as_array(tied_times(as_span(times))); });
  module.def("concordance", harrell);
  py::class_<SurvivalCurves>(module, "SurvivalCurves").def(py::init(&curves_of)).def("at", survival);
  module.def("pgd", iterate);
  module.def("predict", predictions);
}

}  // namespace bestlin::python
