#include "api/call.hpp"
#include "api/entry.hpp"
#include "bindings.hpp"

namespace bestlin::python {
namespace {

template <class Work>
auto on_rows(const Source& source, const FitOptions& given, const Work& work) {
  return on_data(source, given, [&](const Dataset& data, const Options& options) {
    return work(Call(data, options).rows(), options);
  });
}

void bind_resampling(py::module_& module) {
  using Pairs = std::vector<std::pair<std::shared_ptr<Constraint>, double>>;
  module.def("choose_on_subsets", [](const Source& source, const Pairs& pairs, Index subsets,
                                     const FitOptions& given) {
    const Choices choices = on_rows(source, given, [&](RowSums& rows, const Options& options) {
      CategoryCounter counted(source.data, options);
      return choose_on_subsets(rows, {counted(*pairs.at(0).first), pairs[0].second}, subsets, options);
    });
    return py::make_tuple(choices.chosen, choices.converged);
  });
  module.def("row_weight", [](const Source& source, const Pairs& pairs, const FitOptions& given) {
    std::vector<Candidate> candidates;
    for (const auto& [constraint, ridge] : pairs) candidates.push_back({*constraint, ridge});
    return on_rows(source, given, [&](RowSums& rows, const Options& options) {
      return weigh_rows(rows, candidates, false, std::nullopt, options)[0].row_weight;
    });
  });
}

// A matrix comes out transposed.
template <class Owner, class Values>
auto copy_of(Values Owner::* member) {
  return [member](const Owner& self) {
    const Values& values = self.*member;
    return Values::IsVectorAtCompileTime ? Doubles(values.size(), values.data())
                                         : Doubles({values.cols(), values.rows()}, values.data());
  };
}

void bind_posterior(py::module_& module) {
  py::class_<CredibleSet>(module, "CredibleSet")
      .def_readonly("columns", &CredibleSet::columns)
      .def_readonly("probability", &CredibleSet::probability)
      .def_readonly("least_correlation", &CredibleSet::least_correlation);
  py::class_<Posterior>(module, "Posterior")
      .def_property_readonly("inclusion", copy_of(&Posterior::inclusion))
      .def_readonly("sets", &Posterior::sets)
      .def_readonly("sampling_error", &Posterior::sampling_error)
      .def_readonly("share_at_limit", &Posterior::share_at_limit)
      .def_readonly("sweeps", &Posterior::sweeps);
  module.def("posterior", [](const Source& source, double level, const FitOptions& given) {
    return on_rows(source, given, [&](RowSums& rows, const Options& options) {
      return posterior_rows(rows, level, options);
    });
  });
}

void bind_inference(py::module_& module) {
  py::enum_<Errors>(module, "Errors")
      .value("auto", Errors::automatic)
      .value("classical", Errors::classical)
      .value("robust", Errors::robust);
  py::class_<Covariance>(module, "Covariance")
      .def_property_readonly("root", copy_of(&Covariance::root))
      .def_property_readonly("unknown", copy_of(&Covariance::unknown))
      .def_readonly("freedom", &Covariance::freedom)
      .def_readonly("dispersion", &Covariance::dispersion)
      .def_readonly("is_robust", &Covariance::is_robust)
      .def_readonly("is_limit", &Covariance::is_limit)
      .def_readonly("is_exact", &Covariance::is_exact);
  module.def("covariance", [](const Source& source, Errors errors, bool counts_weights, Index blocks,
                              const FitOptions& given) {
    return on_rows(source, given, [&](RowSums& rows, const Options& options) {
      return covariance_rows(rows, {errors, {counts_weights}, sequence(1, blocks + 1)}, options);
    });
  });
  py::class_<SplitTest>(module, "SplitTest")
      .def(py::init<Index, Indices, double, double>())
      .def_readonly("separates", &SplitTest::separates)
      .def_readonly("is_robust", &SplitTest::is_robust)
      .def_readonly("rivals", &SplitTest::confounders)
      .def_property_readonly("statistic", copy_of(&SplitTest::statistic))
      .def_property_readonly("lower", copy_of(&SplitTest::lower))
      .def_property_readonly("upper", copy_of(&SplitTest::upper));
  module.def(
      "test_on_subsets",
      [](const Source& source, const std::vector<SplitTest>& tests, const FitOptions& given, Errors errors,
         bool counts_weights) {
        return on_rows(source, given, [&](RowSums& rows, const Options& options) {
          return test_on_subsets(rows, tests, {errors, {counts_weights}}, options);
        });
      },
      py::arg("source"), py::arg("tests"), py::arg("options"), py::arg("errors") = Errors::classical,
      py::arg("counts_weights") = true);
}

}  // namespace

void bind_trust(py::module_& module) {
  bind_resampling(module);
  bind_posterior(module);
  bind_inference(module);
}

}  // namespace bestlin::python
