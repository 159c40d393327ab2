#include "api/fewer_columns.hpp"

#include <array>
#include <utility>

#include "api/scoring.hpp"
#include "constraints/traits.hpp"
#include "design/design.hpp"
#include "design/picked_columns.hpp"

namespace bestlin {

std::shared_ptr<const Dataset> on_columns(const Dataset& data, const Indices& columns, const Indices& blank) {
  Indices sources = columns;
  std::vector<Category> categories;
  for (Index c = 0; c < count(data.categories()); ++c) {
    const Category& category = data.categories()[c];
    const Index begin = position_in(columns, category.begin);
    const Index end = position_in(columns, category.end);
    if (begin == end) continue;
    const bool is_blank = holds(blank, c);
    if (is_blank) sources[begin] = kZeroColumn;
    categories.push_back(is_blank ? Category{begin, end, false}
                                  : Category{begin, end, category.has_base, category.parents});
  }
  const OwnedMatrix copy = copy_columns(data.local()->X, sources);
  Data fewer = *data.local();
  fewer.X = copy.view;
  const auto both = std::make_shared<const std::pair<Dataset, OwnedMatrix>>(
      Dataset(fewer).with_categories(std::move(categories)), copy);
  return {both, &both->first};
}

WithoutCategories::WithoutCategories(const Dataset& whole, Indices left_out, const Options& options)
    : whole_(whole), left_out_(std::move(left_out)), data_(std::make_shared<const Dataset>(whole)) {
  if (left_out_.empty()) return;
  Indices dropped;
  for (const Index c : left_out_)
    dropped =
        joined(std::move(dropped), sequence(whole.categories()[c].begin, whole.categories()[c].end - 1));
  columns_ = complement(dropped, whole.columns());
  terms_ = Terms(count(columns_), options).in_sources(columns_);
  whole_terms_ = Terms(whole.columns(), options).size();
  data_ = on_columns(whole, columns_, left_out_);
}

std::shared_ptr<const Constraint> WithoutCategories::restated(
    std::shared_ptr<const Constraint> constraint) const {
  if (left_out_.empty()) return constraint;
  const Traits traits = traits_of(*constraint);
  return traits.restricted ? traits.restricted(terms_) : constraint;
}

Indices WithoutCategories::restated_keep(const Indices& keep) const {
  if (left_out_.empty()) return keep;
  Indices kept = keep;
  sort_unique(kept);
  return where(count(terms_),
               [&](Index j) { return std::binary_search(kept.begin(), kept.end(), terms_[j]); });
}

ChoiceOptions WithoutCategories::restated(const ChoiceOptions& options) const {
  ChoiceOptions own = options;
  own.keep = restated_keep(options.keep);
  for (ModelFamily& family : own.families) family.constraint = restated(family.constraint);
  if (left_out_.empty() || !options.prepare_fold) return own;
  own.prepare_fold = [this, &options](Index fold) {
    const std::shared_ptr<const Dataset> prepared = prepared_fold(whole_, options, fold);
    make_design(prepared->local()->X, 1);  // It checks the view.
    const auto both = std::make_shared<const std::array<std::shared_ptr<const Dataset>, 2>>(std::array{
        on_columns(prepared->with_categories(whole_.categories()), columns_, left_out_), prepared});
    return std::shared_ptr<const Dataset>(both, (*both)[0].get());
  };
  return own;
}

Result WithoutCategories::on_all_terms(Result result) const {
  if (left_out_.empty()) return result;
  const auto spread = [&](const std::vector<double>& values, Index runs) {
    std::vector<double> all(whole_terms_ * runs);
    for (Index i = 0; i < count(values); ++i)
      all[terms_[i % result.features] + i / result.features * whole_terms_] = values[i];
    return all;
  };
  result.coef = spread(result.coef, result.targets);
  result.feature_sd = spread(result.feature_sd, 1);
  result.standard_errors.clear();
  result.features = whole_terms_;
  return result;
}

}  // namespace bestlin
