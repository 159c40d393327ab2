// The choice of a model.
#include "bindings.hpp"

namespace bestlin::python {
namespace {

// Each constraint, and whether it stands for a grid.
using Families = std::vector<std::pair<std::shared_ptr<Constraint>, bool>>;
// Each fold's training rows, or None for all the rest, and then its test rows.
using FoldLists = std::vector<std::optional<Integers>>;

// prepare_fold(number) returns a Source, or is None.
Comparison compare_families(const Source& source, const Families& families, Rule rule,
                            const std::vector<double>& ridges, Index max_k, bool weights_are_counts,
                            const FoldLists& folds, const py::object& prepare_fold, const FitOptions& given) {
  ChoiceOptions choice;
  for (const auto& [constraint, has_grid] : families) choice.families.push_back({constraint, has_grid});
  choice.rule = rule;
  choice.ridges = ridges;
  choice.max_k = max_k;
  choice.weights_are_counts = weights_are_counts;
  for (Index f = 0; f < size_of(folds); f += 2)
    choice.folds.push_back(
        {folds[f] ? as_indices(*folds[f]) : Indices(), as_indices(folds.at(f + 1).value())});
  if (!prepare_fold.is_none()) {
    choice.prepare_fold = [&](Index fold) {
      return with_gil([&] {
        const std::shared_ptr<const py::object> prepared = shared(prepare_fold(fold));
        return std::shared_ptr<const Dataset>(prepared, &prepared->cast<const Source&>().data);
      });
    };
  }
  return on_data(source, given, [&](const Dataset& data, const Options& options) {
    static_cast<Options&>(choice) = options;
    return compare(data, choice);
  });
}

// The test rows of each. permutation(size) draws the order.
py::list draw_folds(const Source& source, LossKind loss, Index fold_count,
                    const std::optional<Integers>& groups, const py::function& permutation) {
  ChoiceOptions options;
  options.loss = loss;
  options.fold_count = fold_count;
  if (groups) options.groups = as_indices(*groups);
  options.permutation = [&](Index size) { return as_indices(permutation(size).cast<Integers>()); };
  py::list tests;
  for (const Fold& fold : random_folds(source.data, options))
    tests.append(Integers(size_of(fold.test), fold.test.data()));
  return tests;
}

}  // namespace

void bind_choice(py::module_& module) {
  py::enum_<Rule>(module, "Rule")
      .value("least_error", Rule::least_error)
      .value("one_standard_error", Rule::one_standard_error)
      .value("average", Rule::average)
      .value("evidence", Rule::evidence)
      .value("bic", Rule::bic)
      .value("ebic", Rule::ebic);
  py::class_<CandidateScore>(module, "CandidateScore")
      .def_readonly("family", &CandidateScore::family)
      .def_readonly("size", &CandidateScore::size)
      .def_readonly("ridge", &CandidateScore::ridge)
      .def_readonly("mean_loss", &CandidateScore::mean_loss)
      .def_readonly("sem_loss", &CandidateScore::sem_loss)
      .def_property_readonly("fold_losses", array_of(&CandidateScore::fold_losses))
      .def_readonly("criterion", &CandidateScore::criterion)
      .def_readonly("weight", &CandidateScore::weight)
      .def_readonly("converged", &CandidateScore::converged);
  py::class_<Comparison>(module, "Comparison")
      .def_readonly("scores", &Comparison::scores)
      .def_readonly("best", &Comparison::best)
      .def_readonly("is_at_grid_end", &Comparison::is_at_grid_end)
      .def_readonly("left_out", &Comparison::left_out);
  module.def("compare", compare_families);
  module.def("refit", [](const Source& source, const Constraint& winner, const Comparison& comparison,
                         const FitOptions& given) {
    return on_data(source, given, [&](const Dataset& data, const Options& options) {
      return refit(data, winner, comparison, options);
    });
  });
  module.def("random_folds", draw_folds);
  module.def("size_grid",
             [](const Source& source, const Constraint& family, Index max_k, const FitOptions& given) {
               return on_data(source, given, [&](const Dataset& data, const Options& options) {
                 return size_grid(data, family, max_k, options);
               });
             });
}

}  // namespace bestlin::python
