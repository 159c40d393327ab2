#include "bindings.hpp"

namespace bestlin::python {
namespace {

struct TermOrder {
  Index columns;
  int degree;
  bool interaction_only;
};

void bind_terms(py::module_& module) {
  py::class_<TermOrder>(module, "Terms")
      .def(py::init<Index, int, bool>())
      .def("__len__",
           [](const TermOrder& self) { return term_count(self.columns, self.degree, self.interaction_only); })
      .def("factors",
           [](const TermOrder& self, Index term) {
             return term_factors(term, self.columns, self.degree, self.interaction_only);
           })
      .def("number",
           [](const TermOrder& self, const Indices& factors) {
             return term_number(factors, self.columns, self.degree, self.interaction_only);
           })
      .def("in_sources", [](const TermOrder& self, const Indices& sources) {
        return term_groups(sources, self.degree, self.interaction_only);
      });
}

void bind_errors(py::module_& module) {
  py::register_local_exception<FeatureCountError>(module, "FeatureCountError", PyExc_ValueError);
  static const py::handle column_error =
      py::exception<ColumnError>(module, "ColumnError", PyExc_ValueError).release();
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          if (thrown) std::rethrow_exception(thrown);
        } catch (const ColumnError& error) {
          py::set_error(column_error, py::make_tuple(error.what(), error.column()));
        } catch (const std::bad_alloc&) {
          py::set_error(PyExc_MemoryError,
                        "bestlin ran out of memory; ask for a smaller model, a lower degree, or fewer "
                        "candidates or iterations.");
        }
      });
}

}  // namespace
}  // namespace bestlin::python

PYBIND11_MODULE(_core, module) {
  using namespace bestlin;
  python::bind_errors(module);
  python::bind_terms(module);
  python::bind_options(module);
  python::bind_data(module);
  python::bind_results(module);
  python::bind_constraints(module);
  python::bind_solvers(module);
  python::bind_choice(module);
  python::bind_posterior(module);
  python::bind_sufficient_statistics(module);
  python::bind_stability(module);
  python::bind_inference(module);
  module.def("simd_levels", simd_levels);
  module.def("simd_level", simd_level);
  module.def("set_simd_level", set_simd_level);
  module.def("thread_limit", default_threads);
}
