#include "bindings.hpp"

namespace bestlin::python {
namespace {

// The same model in other terms.
Result restated(Result result, const Doubles& coef, const Doubles& intercept, const Doubles& feature_sd) {
  result.coef.assign(coef.data(), coef.data() + coef.size());
  result.features = coef.size() / result.targets;
  result.feature_sd.assign(feature_sd.data(), feature_sd.data() + feature_sd.size());
  result.standard_errors.clear();
  if (result.loss != LossKind::cox)
    result.intercept.assign(intercept.data(), intercept.data() + intercept.size());
  for (Hazard& step : result.hazards) step.log_cumulative += *intercept.data();
  return result;
}

}  // namespace

void bind_results(py::module_& module) {
  py::enum_<Status>(module, "Status")
      .value("optimal", Status::optimal)
      .value("swap_optimal", Status::swap_optimal)
      .value("stationary", Status::stationary)
      .value("stopped", Status::stopped)
      .value("averaged", Status::averaged);
  py::class_<Report>(module, "Report")
      .def_readonly("status", &Report::status)
      .def_readonly("loss", &Report::loss)
      .def_readonly("rss", &Report::rss)
      .def_readonly("null_loss", &Report::null_loss)
      .def_readonly("weight", &Report::weight)
      .def_readonly("gap", &Report::gap)
      .def_readonly("rank", &Report::rank)
      .def_readonly("null_rss", &Report::null_rss)
      .def_readonly("alpha", &Report::alpha)
      .def_readonly("lower_bound", &Report::lower_bound)
      .def_readonly("has_minimum", &Report::has_minimum)
      .def_readonly("iterations", &Report::iterations)
      .def_readonly("passes", &Report::passes);
  py::class_<Result>(module, "Result")
      .def_property_readonly("coef", array_of(&Result::coef))
      .def_property_readonly("intercept", array_of(&Result::intercept))
      .def_property_readonly("atom_weights", array_of(&Result::atom_weights))
      .def_property_readonly("feature_sd", array_of(&Result::feature_sd))
      .def_property_readonly("target_sd", array_of(&Result::target_sd))
      .def_property_readonly("standard_errors", array_of(&Result::standard_errors))
      .def_property_readonly("scale", array_of(&Result::scale))
      .def_property_readonly("dispersion", array_of(&Result::dispersion))
      .def_property_readonly("hazards",
                             [](const Result& self) {
                               std::vector<double> flat;
                               for (const Hazard& step : self.hazards)
                                 flat.insert(flat.end(), {step.stratum, step.time, step.log_cumulative});
                               return as_array(std::move(flat));
                             })
      .def("restated", restated)
      .def_readonly("loss_about_mean", &Result::loss_about_mean)
      .def_readonly("report", &Result::report);
  module.def("column_importance", [](const Source& source, const Result& result, const FitOptions& given) {
    return as_array(on_data(source, given, [&](const Dataset& data, const Options& options) {
      return column_importance(data, result, options);
    }));
  });
  py::class_<Trace>(module, "Trace")
      .def_property_readonly("coefs", array_of(&Trace::coefs))
      .def_property_readonly("intercepts", array_of(&Trace::intercepts))
      .def_property_readonly("losses", array_of(&Trace::losses));
}

}  // namespace bestlin::python
