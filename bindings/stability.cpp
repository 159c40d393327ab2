#include "resampling.hpp"

namespace bestlin::python {

void bind_stability(py::module_& module) {
  py::class_<RecodingArguments>(module, "Recoding")
      .def(py::init<Source, Indices, py::function, py::function>());
  py::class_<ResamplingArguments>(module, "Resampling")
      .def(py::init<py::function, std::optional<RecodingArguments>>());
  py::class_<Substitute>(module, "Substitute")
      .def_readonly("column", &Substitute::column)
      .def_readonly("loss_increase", &Substitute::loss_increase);
  py::class_<Stability>(module, "Stability")
      .def_property_readonly("frequencies", array_of(&Stability::frequencies))
      .def_property_readonly("column_frequencies", array_of(&Stability::column_frequencies))
      .def_readonly("support", &Stability::support)
      .def_readonly("substitutes", &Stability::substitutes)
      .def_readonly("drawn", &Stability::drawn)
      .def_readonly("available", &Stability::available)
      .def_readonly("converged", &Stability::converged);
  module.def("stability", [](const Source& source, const Constraint& constraint, const FitOptions& given,
                             const ResamplingArguments& resampling, Index resamples, double fraction,
                             const Integers& groups, Index substitutes, const py::function& on_done) {
    StabilityOptions own;
    own.resamples = resamples;
    own.fraction = fraction;
    own.groups = as_indices(groups);
    own.substitutes = substitutes;
    own.on_resamples = [&](Index done) { with_gil([&] { on_done(done); }); };
    return on_resamples(
        source, given, resampling, std::move(own),
        [&](const Dataset& data, const auto& options) { return stability(data, constraint, options); });
  });
}

}  // namespace bestlin::python
