#include "bestlin/sufficient_statistics.hpp"

#include "bindings.hpp"

namespace bestlin::python {
namespace {

using Sums = SufficientStatistics;

py::tuple state_of(const Sums& sums) {
  return py::make_tuple(sums.rows, sums.columns, sums.targets, sums.weight, sums.least_weight,
                        sums.largest_weight, as_array(sums.means), as_array(sums.factor),
                        as_array(sums.precision), sums.conflicts);
}

Sums from_state(const py::tuple& state) {
  const auto values = [&](int place) {
    const auto array = state[place].cast<Doubles>();
    return std::vector<double>(array.data(), array.data() + array.size());
  };
  return {state[0].cast<Index>(),
          state[1].cast<Index>(),
          state[2].cast<Index>(),
          state[3].cast<double>(),
          state[4].cast<double>(),
          state[5].cast<double>(),
          values(6),
          values(7),
          values(8),
          state[9].cast<Indices>()};
}

}  // namespace

void bind_sufficient_statistics(py::module_& module) {
  py::class_<Sums>(module, "Sums")
      .def_readonly("rows", &Sums::rows)
      .def_readonly("columns", &Sums::columns)
      .def_readonly("weight", &Sums::weight)
      .def_readonly("least_weight", &Sums::least_weight)
      .def_readonly("largest_weight", &Sums::largest_weight)
      .def_readonly("conflicts", &Sums::conflicts)
      .def_property_readonly("means", array_of(&Sums::means))
      .def("source", [](const py::object& self) { return Source{Dataset(self.cast<const Sums&>()), self}; })
      .def("with_relative_weights", with_relative_weights)
      .def("join",
           [](const Sums& first, const Sums& second) {
             return released([&] { return join(first, second, with_threads(0)); });
           })
      .def(py::pickle(&state_of, &from_state));
  module.def("sums_of_rows", [](const Source& source, int threads, const py::object& update) {
    CommonOptions options = with_threads(threads);
    options.poll = ticking(update);
    return released([&] { return statistics_of(source.data, options); });
  });
  module.def("sums_of_study", [](const Doubles& z, const Doubles& ld, double samples, double reference,
                                 int threads, const py::object& update) {
    const ZScores study{as_span(z), as_span(ld), samples, reference};
    CommonOptions options = with_threads(threads);
    options.poll = ticking(update);
    return released([&] { return statistics_of(study, options); });
  });
}

}  // namespace bestlin::python
