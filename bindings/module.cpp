#include "bindings.hpp"
#include "design/terms.hpp"

namespace bestlin::python {
namespace {

void bind_errors(py::module_& module) {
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
  python::bind_options(module);
  python::bind_results(module);
  python::bind_data(module);
  python::bind_constraints(module);
  python::bind_solvers(module);
  python::bind_trust(module);
  module.def("simd_levels", simd_levels);
  module.def("simd_level", simd_level);
  module.def("set_simd_level", set_simd_level);
  module.def("thread_limit", thread_limit);
  pybind11::class_<Terms>(module, "Terms")
      .def(pybind11::init([](Index columns, int degree, bool interaction_only) {
        return Terms(columns, {degree, interaction_only});
      }))
      .def("__len__", &Terms::size)
      .def("factors", &Terms::factors)
      .def("number", &Terms::number)
      .def("in_sources", &Terms::in_sources);
}
