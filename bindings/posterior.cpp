#include "bestlin/posterior.hpp"

#include "bindings.hpp"

namespace bestlin::python {

void bind_posterior(py::module_& module) {
  py::class_<CredibleSet>(module, "CredibleSet")
      .def_readonly("columns", &CredibleSet::columns)
      .def_readonly("probability", &CredibleSet::probability)
      .def_readonly("least_correlation", &CredibleSet::least_correlation);
  py::class_<Posterior>(module, "Posterior")
      .def_property_readonly("inclusion", array_of(&Posterior::inclusion))
      .def_readonly("category_inclusion", &Posterior::category_inclusion)
      .def_readonly("sets", &Posterior::sets)
      .def_readonly("average", &Posterior::average)
      .def_readonly("sampling_error", &Posterior::sampling_error)
      .def_readonly("share_at_limit", &Posterior::share_at_limit)
      .def_readonly("background", &Posterior::background)
      .def_readonly("sweeps", &Posterior::sweeps);
  module.def("posterior", [](const Source& source, const FitOptions& given, double level, bool are_counts,
                             bool background, const std::optional<Doubles>& kinship) {
    const Span relatedness = as_span(kinship);
    return on_data(source, given, [&](const Dataset& data, const Options& options) {
      return posterior(data, {static_cast<const CommonOptions&>(options), options.keep, level, are_counts,
                              background, relatedness, options.progress});
    });
  });
}

}  // namespace bestlin::python
