#include "bestlin/inference.hpp"

#include "resampling.hpp"

namespace bestlin::python {
namespace {

void bind_figures(py::module_& module) {
  py::enum_<Inference::Method>(module, "TestMethod")
      .value("wald", Inference::Method::wald)
      .value("splits", Inference::Method::splits)
      .value("none", Inference::Method::none);
  py::enum_<Inference::Obstacle>(module, "Obstacle")
      .value("none", Inference::Obstacle::none)
      .value("gaps", Inference::Obstacle::gaps)
      .value("few_rows", Inference::Obstacle::few_rows)
      .value("separation", Inference::Obstacle::separation)
      .value("stopped", Inference::Obstacle::stopped)
      .value("exact_fit", Inference::Obstacle::exact_fit)
      .value("activation", Inference::Obstacle::activation)
      .value("shrinkage", Inference::Obstacle::shrinkage)
      .value("loss", Inference::Obstacle::loss)
      .value("few_outcomes", Inference::Obstacle::few_outcomes)
      .value("few_clusters", Inference::Obstacle::few_clusters)
      .value("small_levels", Inference::Obstacle::small_levels);
  py::class_<Covariance>(module, "Covariance")
      .def_property_readonly("standard_errors", array_of(&Covariance::standard_errors))
      .def_property_readonly("root", array_of(&Covariance::root))
      .def_property_readonly("subtracted", array_of(&Covariance::subtracted))
      .def_property_readonly("undetermined", array_of(&Covariance::undetermined))
      .def_readonly("freedom", &Covariance::freedom)
      .def_readonly("test_freedom", &Covariance::test_freedom)
      .def_readonly("dispersion", &Covariance::dispersion)
      .def_readonly("is_robust", &Covariance::is_robust)
      .def_readonly("is_limit", &Covariance::is_limit);
  py::class_<Inference::Splits>(module, "Splits")
      .def_readonly("count", &Inference::Splits::count)
      .def_readonly("robust", &Inference::Splits::robust)
      .def_readonly("separated", &Inference::Splits::separated)
      .def_readonly("too_small", &Inference::Splits::too_small);
  py::class_<Inference::Kept>(module, "Kept")
      .def_readonly("terms", &Inference::Kept::terms)
      .def_readonly("controls", &Inference::Kept::controls)
      .def_readonly("obstacle", &Inference::Kept::obstacle)
      .def_readonly("complete_rows", &Inference::Kept::complete_rows)
      .def_readonly("freedom", &Inference::Kept::freedom);
  py::class_<Inference::Noise>(module, "Noise")
      .def_readonly("variance", &Inference::Noise::variance)
      .def_readonly("critical_value", &Inference::Noise::critical_value);
  py::class_<Inference>(module, "Inference")
      .def_readonly("method", &Inference::method)
      .def_readonly("obstacle", &Inference::obstacle)
      .def_property_readonly("coef", array_of(&Inference::coef))
      .def_property_readonly("std_error", array_of(&Inference::std_error))
      .def_property_readonly("p_value", array_of(&Inference::p_value))
      .def_property_readonly("lower", array_of(&Inference::lower))
      .def_property_readonly("upper", array_of(&Inference::upper))
      .def_readonly("fit", &Inference::fit)
      .def_readonly("complete_rows", &Inference::complete_rows)
      .def_readonly("counts_rows", &Inference::counts_rows)
      .def_readonly("covariance", &Inference::covariance)
      .def_readonly("dropped_rows", &Inference::dropped_rows)
      .def_readonly("cluster_counts", &Inference::cluster_counts)
      .def_property_readonly("effective_clusters", array_of(&Inference::effective_clusters))
      .def_readonly("kept", &Inference::kept)
      .def_readonly("splits", &Inference::splits)
      .def_readonly("noise", &Inference::noise);
}

}  // namespace

void bind_inference(py::module_& module) {
  bind_figures(module);
  py::enum_<Errors>(module, "Errors")
      .value("auto", Errors::automatic)
      .value("classical", Errors::classical)
      .value("robust", Errors::robust);
  module.def("covariance", [](const Source& source, const FitOptions& given) {
    return on_data(source, given, [&](const Dataset& data, const Options& options) {
      InferenceOptions own;
      static_cast<Options&>(own) = options;
      return covariance(data, own);
    });
  });
  module.def(
      "inference", [](const Source& source, const Constraint& constraint, const FitOptions& given,
                      const ResamplingArguments& resampling, Errors errors, double level, bool are_counts,
                      const std::optional<py::function>& filled_rows, const std::vector<Integers>& clusters,
                      std::optional<Index> lags, const std::vector<Integers>& absorb, std::uint64_t seed) {
        InferenceOptions own;
        own.errors = errors;
        own.level = level;
        own.weights_are_counts = are_counts;
        own.resampling_seed = seed;
        own.lags = lags;
        for (const Integers& labels : clusters) own.clusters.push_back(as_indices(labels));
        for (const Integers& labels : absorb) own.absorb.push_back(as_indices(labels));
        if (filled_rows)
          own.filled_rows = [&](const Indices& terms) { return integers_from(*filled_rows, terms); };
        return on_resamples(
            source, given, resampling, std::move(own),
            [&](const Dataset& data, const auto& options) { return inference(data, constraint, options); });
      });
}

}  // namespace bestlin::python
