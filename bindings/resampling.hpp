// What stability and inference take from Python. Its functions come beside the options, and are called with
// the GIL.
#pragma once

#include <optional>

#include "bestlin/stability.hpp"
#include "bindings.hpp"

namespace bestlin::python {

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

}  // namespace bestlin::python
