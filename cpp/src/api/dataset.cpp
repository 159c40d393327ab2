#include "bestlin/dataset.hpp"

#include <utility>

#include "api/call.hpp"
#include "api/sums.hpp"
#include "constraints/sparse_groups.hpp"
#include "objective/remote_rows.hpp"
#include "runtime/require.hpp"
#include "stats/row_labels.hpp"

namespace bestlin {
namespace {

LocalRows open_local(const Dataset& data, Monomials monomials, bool shifted) {
  return open_rows(*data.local(), monomials, shifted, data.row_sets());
}

}  // namespace

Dataset::Dataset(const Data& data) : rows_(data) {}

Dataset::Dataset(const MatrixView& X, Span y, Span weights, Index targets)
    : rows_(Data(X, y, weights, targets)) {}

Dataset::Dataset(Chunks chunks) : rows_(std::move(chunks)) {
  require(rows() > 0 && columns() > 0 && targets() > 0 && this->chunks()->connect != nullptr,
          "The chunks need at least one row, column and target, and a function that connects to them.");
  require((y().size() == 0 || y().size() == rows() * targets()) &&
              (weights().size() == 0 || weights().size() == rows()),
          "The copies of y and the weights must be empty, or have values for all ", rows(), " rows.");
}

Dataset::Dataset(const SufficientStatistics& statistics) : rows_(&statistics) {}

Dataset Dataset::with_categories(std::vector<Category> categories) const {
  const Index variants =
      local() != nullptr && local()->X.is_plink ? columns() - local()->X.covariate_columns() : 0;
  Index free_from = variants;
  for (Category& category : categories) {
    require(category.begin >= free_from && category.end >= category.begin && category.end <= columns(),
            "A category has the columns [", category.begin, ", ", category.end,
            "); categories must rise without overlap, within [", variants, ", ", columns(), ").");
    free_from = category.end;
    const Index levels = category.end - category.begin + (category.has_base ? 1 : 0);
    if (category.parents.empty()) category.parents.resize(levels);
    require(count(category.parents) == levels &&
                std::all_of(category.parents.begin(), category.parents.end(),
                            [&](Index parent) { return parent >= 0 && parent < std::max(levels, rows()); }),
            "A category has ", levels,
            " levels; give each the number of its parent, counted from 0, or none.");
  }
  Dataset other = *this;
  other.categories_ = std::make_shared<std::vector<Category>>(std::move(categories));
  return other;
}

Dataset Dataset::with_row_sets(std::vector<RowSet> row_sets) const {
  require(sums() == nullptr || row_sets.empty(), kDrawsNeedRows);
  Dataset other = *this;
  other.row_sets_ = std::make_shared<std::vector<RowSet>>(std::move(row_sets));
  return other;
}

const SufficientStatistics* Dataset::sums() const {
  return local() == nullptr && chunks() == nullptr ? std::get<const SufficientStatistics*>(rows_) : nullptr;
}

Index Dataset::rows() const {
  return local() != nullptr ? local()->X.rows : chunks() != nullptr ? chunks()->rows : sums()->rows;
}

Index Dataset::columns() const {
  return local() != nullptr ? local()->X.columns : chunks() != nullptr ? chunks()->columns : sums()->columns;
}

Index Dataset::targets() const {
  return local() != nullptr ? local()->targets : chunks() != nullptr ? chunks()->targets : sums()->targets;
}

Span Dataset::y() const {
  return local() != nullptr ? local()->y : chunks() != nullptr ? chunks()->y : Span();
}

Span Dataset::weights() const {
  return local() != nullptr ? local()->weights : chunks() != nullptr ? chunks()->weights : Span();
}

bool Dataset::has_offset() const {
  return local() != nullptr ? local()->offset.size() > 0 : chunks() != nullptr && chunks()->has_offset;
}

Message answer(const Dataset& chunk, Span question, const CommonOptions& options) {
  require(chunk.local() != nullptr, "A chunk must be held where it answers; make it from Data.");
  const Session session(options.threads, options.poll);
  LocalRows rows = open_local(chunk, options, false);
  return answer(rows, question);
}

std::unique_ptr<RowSums> open_dataset(const Dataset& data, const CommonOptions& options, bool shifted) {
  if (data.local() != nullptr) return std::make_unique<LocalRows>(open_local(data, options, shifted));
  if (data.sums() != nullptr) return open_sums(*data.sums(), options, shifted);
  const Index features = Terms(data.columns(), options).size();
  return std::make_unique<RemoteRows>(data.chunks()->connect(data.row_sets()), data.rows(), features,
                                      data.targets(), shifted);
}

std::vector<RowSet> row_sets_of(const std::vector<Fold>& folds) {
  std::vector<RowSet> sets;
  for (const Fold& fold : folds) {
    sets.push_back(fold.train.empty() ? RowSet{fold.test, true} : RowSet{fold.train});
    sets.push_back({fold.test});
  }
  return sets;
}

Indices input_columns(const Dataset& data) {
  Indices inputs(data.columns(), 1);
  for (const Category& category : data.categories()) {
    for (Index j = category.begin + 1; j < category.end; ++j) inputs[j] = 0;
  }
  if (!inputs.empty()) inputs[0] = 0;
  std::partial_sum(inputs.begin(), inputs.end(), inputs.begin());
  return inputs;
}

CategoryCounter::CategoryCounter(const Dataset& data, const Options& options)
    : are_levels_(options.degree == 1) {
  const auto is_group = [](const Category& category) { return category.end - category.begin > 1; };
  if (std::none_of(data.categories().begin(), data.categories().end(), is_group)) return;
  groups_ = Terms(data.columns(), options).in_sources(input_columns(data));
  // Any other is refused with the rest of the options.
  kept_ = filtered(options.keep, [&](Index j) { return j >= 0 && j < count(groups_); });
  sort_unique(kept_);
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): no caller passes a temporary.
const Constraint& CategoryCounter::operator()(const Constraint& constraint) {
  if (groups_.empty()) return constraint;
  std::unique_ptr<Constraint> grouped = in_column_groups(constraint, {groups_, are_levels_}, kept_);
  return grouped ? *made_.emplace_back(std::move(grouped)) : constraint;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

std::vector<Candidate> CategoryCounter::operator()(std::vector<Candidate> candidates) {
  for (Candidate& candidate : candidates) candidate.constraint = (*this)(candidate.constraint.get());
  return candidates;
}

}  // namespace bestlin
