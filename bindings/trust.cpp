// The measures of doubt. Python's functions come as arguments beside the options, and are called with the
// GIL.
#include <optional>

#include "bestlin/inference.hpp"
#include "bestlin/posterior.hpp"
#include "bestlin/stability.hpp"
#include "bindings.hpp"

namespace bestlin::python {
namespace {

struct RecodingArguments {
  Source source;
  Indices keep;
  py::function reported_fit;
  py::function reported_features;
};

struct ResamplingArguments {
  py::function draw;
  std::optional<RecodingArguments> recoding;
};

template <class... Arguments>
Indices integers_from(py::handle function, const Arguments&... arguments) {
  return with_gil([&] { return as_indices(function(arguments...).template cast<Integers>()); });
}

// Runs work(data, options) as on_data() does, with `own` completed from Python's arguments.
template <class Own, class Work>
auto on_resamples(const Source& source, const FitOptions& given, const ResamplingArguments& arguments,
                  Own own, const Work& work) {
  own.draw = [&](Index size, Index count) { return integers_from(arguments.draw, size, count); };
  if (const auto& recoding = arguments.recoding) {
    own.recoding =
        Recoding{recoding->source.data, recoding->keep,
                 [&](const Result& fit) {
                   return with_gil([&] { return recoding->reported_fit(fit).template cast<Result>(); });
                 },
                 [&](const Indices& chosen) { return integers_from(recoding->reported_features, chosen); }};
  }
  return on_data(source, given, [&](const Dataset& data, const Options& options) {
    static_cast<Options&>(own) = options;
    return work(data, own);
  });
}

void bind_posterior(py::module_& module) {
  py::class_<CredibleSet>(module, "CredibleSet")
      .def_readonly("columns", &CredibleSet::columns)
      .def_readonly("probability", &CredibleSet::probability)
      .def_readonly("least_correlation", &CredibleSet::least_correlation);
  py::class_<Posterior>(module, "Posterior")
      .def_property_readonly("inclusion", array_of(&Posterior::inclusion))
      .def_readonly("sets", &Posterior::sets)
      .def_readonly("average", &Posterior::average)
      .def_readonly("sampling_error", &Posterior::sampling_error)
      .def_readonly("share_at_limit", &Posterior::share_at_limit)
      .def_readonly("sweeps", &Posterior::sweeps);
  module.def("posterior", [](const Source& source, const FitOptions& given, double level, bool are_counts) {
    return on_data(source, given, [&](const Dataset& data, const Options& options) {
      return posterior(data, {static_cast<const CommonOptions&>(options), options.keep, level, are_counts});
    });
  });
}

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
      .value("loss", Inference::Obstacle::loss);
  py::class_<Covariance>(module, "Covariance")
      .def_property_readonly("standard_errors", array_of(&Covariance::standard_errors))
      .def_property_readonly("root", array_of(&Covariance::root))
      .def_property_readonly("undetermined", array_of(&Covariance::undetermined))
      .def_readonly("freedom", &Covariance::freedom)
      .def_readonly("dispersion", &Covariance::dispersion)
      .def_readonly("is_robust", &Covariance::is_robust)
      .def_readonly("is_limit", &Covariance::is_limit);
  py::class_<Inference::Splits>(module, "Splits")
      .def_readonly("count", &Inference::Splits::count)
      .def_readonly("robust", &Inference::Splits::robust)
      .def_readonly("separated", &Inference::Splits::separated)
      .def_readonly("too_small", &Inference::Splits::too_small);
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
      .def_readonly("splits", &Inference::splits)
      .def_readonly("noise", &Inference::noise);
}

void bind_inference(py::module_& module) {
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
  module.def("inference", [](const Source& source, const Constraint& constraint, const FitOptions& given,
                             const ResamplingArguments& resampling, Errors errors, double level,
                             bool are_counts, const std::optional<py::function>& filled_rows) {
    InferenceOptions own;
    own.errors = errors;
    own.level = level;
    own.weights_are_counts = are_counts;
    if (filled_rows)
      own.filled_rows = [&](const Indices& terms) { return integers_from(*filled_rows, terms); };
    return on_resamples(
        source, given, resampling, std::move(own),
        [&](const Dataset& data, const auto& options) { return inference(data, constraint, options); });
  });
}

}  // namespace

void bind_trust(py::module_& module) {
  bind_posterior(module);
  bind_stability(module);
  bind_figures(module);
  bind_inference(module);
}

}  // namespace bestlin::python
