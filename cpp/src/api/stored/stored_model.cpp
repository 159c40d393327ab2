// A stored model's predictions: the values of its terms are worked out for a block of rows, and go to
// predict().
#include "bestlin/stored_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "api/stored/state.hpp"
#include "bestlin/fit.hpp"
#include "design/design.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

using StoredState = StoredModel::State;

constexpr Index kEntriesInABlock = 1 << 16;  // 1 MB as a sparse matrix, which stays in cache.

// The values of one column, for all the rows. A Table lends them, and a matrix gives a copy.
using Cells = std::variant<Numbers, Texts>;

std::string column_label(const StoredState& state, Index column) {
  return state.column_names.empty() ? sentence(column) : sentence("'", state.column_names[column], "'");
}

// The model's nonzero terms, as a sparse matrix with a row for each row of the input.
class ModelMatrix {
 public:
  ModelMatrix(const StoredState& state, const PredictOptions& options) : state_(state), options_(options) {
    const Result& model = state.result;
    const Eigen::Map<const Mat> all(model.coef.data(), model.features, model.targets);
    const Terms numbering(state.factors, {model.degree, model.interaction_only});
    for (const auto& [column, own] : state.categorical) column_by_first_factor_[own.first_factor] = column;
    std::map<Index, std::vector<std::pair<Index, Indices>>> by_indicator;
    for (const Index term : nonzero_rows(all)) {
      if (const auto product = simplified(numbering.factors(term)))
        by_indicator[product->indicator].emplace_back(term, product->slots);
    }
    Indices order;
    for (auto& [indicator, terms] : by_indicator) {
      terms_with_[indicator] = {count(order), count(order) + count(terms)};
      for (auto& [term, slots] : terms) {
        order.push_back(term);
        slots_of_term_.push_back(std::move(slots));
      }
    }
    // A last term that is never present, since a matrix needs a column.
    coef_ = spread_rows(pick_rows(all, order), sequence(0, count(order)), count(order) + 1);
    values_.assign(slot_of_factor_.size(), 0.0);
  }

  // Those that the terms read, and the columns that those are nested in.
  Indices needed_columns() const {
    Indices columns;
    for (const auto& [column, factor] : used_) {
      columns.push_back(column);
      const auto own = state_.categorical.find(column);
      if (own != state_.categorical.end() && own->second.parent >= 0) columns.push_back(own->second.parent);
    }
    sort_unique(columns);
    return columns;
  }

  void add_row(const std::map<Index, const Cells*>& table, Index row) {
    Indices indicators{kNoIndicator};
    for (const auto& [column, factor] : used_) {
      if (state_.categorical.count(column) > 0) {
        set_indicators(table, row, column, indicators);
      } else {
        values_[slot_of_factor_.at(factor)] = number_at(*table.at(column), row, column, factor);
      }
    }
    for (const Index indicator : indicators) {
      const auto found = terms_with_.find(indicator);
      if (found == terms_with_.end()) continue;
      for (Index term = found->second.begin; term < found->second.end; ++term) {
        double product = 1;
        for (const Index slot : slots_of_term_[term]) product *= values_[slot];
        require(std::isfinite(product), "A product of the columns overflows in row ", row,
                "; X must be on the scale of the data that the model was fitted to.");
        entries_.push_back(product);
        terms_.push_back(term);
      }
    }
    for (Index i = 1; i < count(indicators); ++i) values_[slot_of_factor_.at(indicators[i])] = 0;
    starts_.push_back(count(entries_));
  }

  // Each block also reads all the coefficients.
  bool is_full() const { return count(entries_) + count(starts_) >= kEntriesInABlock + coef_.size(); }

  // Of the rows that were added since the last call.
  std::vector<double> predictions(const Mat& offset) {
    CommonOptions link;
    link.threads = options_.threads;
    link.activation = state_.result.activation;
    link.loss = state_.result.loss;
    const auto X = MatrixView::csr(entries_.data(), terms_.data(), starts_.data(), count(starts_) - 1,
                                   coef_.rows(), count(entries_));
    std::vector<double> found = predict(X, coef_, state_.result.intercept, link, offset);
    entries_.clear();
    terms_.clear();
    starts_.resize(1);
    return found;
  }

 private:
  static constexpr Index kNoIndicator = -1;

  struct Product {
    Index indicator = kNoIndicator;  // The term is 0 in the rows that lack it.
    Indices slots;
  };

  Index column_of(Index factor) const {
    auto before = column_by_first_factor_.upper_bound(factor);
    if (before == column_by_first_factor_.begin()) return factor;
    const auto [first, column] = *--before;
    const Index end = first + state_.categorical.at(column).levels.size() - state_.dropped_levels;
    return factor < end ? column : column + 1 + factor - end;
  }

  // An indicator is its own square, and no row has two levels of one column. An unseen level is a mixture of
  // the others, for which that would not hold by itself.
  std::optional<Product> simplified(const Indices& factors) {
    Product product;
    Index last = kNoIndicator;
    for (const Index factor : factors) {
      const Index column = column_of(factor);
      if (state_.categorical.count(column) > 0) {
        if (factor == last) continue;
        if (last != kNoIndicator && column_of(last) == column) return std::nullopt;
        product.indicator = last = factor;
      }
      used_[column] = factor;
      product.slots.push_back(slot_of_factor_.emplace(factor, slot_of_factor_.size()).first->second);
    }
    return product;
  }

  void require_filler(Index column) const {
    require(!state_.means.empty(), "Column ", column_label(state_, column),
            " has missing values; drop or fill them, or fit with missing=\"mean\".");
  }

  double number_at(const Cells& cells, Index row, Index column, Index factor) const {
    const Numbers* numbers = std::get_if<Numbers>(&cells);
    if (numbers != nullptr && std::isfinite((*numbers)[row])) return (*numbers)[row];
    require(numbers != nullptr, "Column ", column_label(state_, column),
            " held numbers in the fit, and now holds text; convert it.");
    require(std::isnan((*numbers)[row]), "Column ", column_label(state_, column),
            " contains infinity; drop or replace those values.");
    require_filler(column);
    return state_.means[factor];
  }

  Index level_of(const Cells& cells, Index row, Index column) const {
    const LevelIndex& levels = state_.categorical.at(column).levels;
    if (const Texts* texts = std::get_if<Texts>(&cells)) {
      if (const std::optional<std::string>& text = (*texts)[row]) return levels.of(*text);
    } else if (const double number = std::get<Numbers>(cells)[row]; !std::isnan(number)) {
      return levels.of(number);
    }
    require_filler(column);
    return levels.of_missing();
  }

  // Of the training weight, among the rows with this row's level of the parent if that is known.
  Vec shares_for(const std::map<Index, const Cells*>& table, Index row, Index column) const {
    const CategoricalColumn& own = state_.categorical.at(column);
    require(!own.shares.empty(), "Column ", column_label(state_, column), " has a level in row ", row,
            " that the fit never saw, and this model was stored without the counts of its levels; fit it "
            "again, or drop or recode those rows.");
    const Index parent =
        own.parent < 0 ? LevelIndex::kUnseen : level_of(*table.at(own.parent), row, own.parent);
    const Vec shares = Vec::NullaryExpr(own.levels.size(), [&](Index level) {
      return parent == LevelIndex::kUnseen || own.parent_levels[level] == parent ? own.shares[level] : 0.0;
    });
    require(shares.sum() > 0,
            "This stored model is damaged (its shares are 0); write it again with to_json.");
    return shares / shares.sum();
  }

  void set_indicators(const std::map<Index, const Cells*>& table, Index row, Index column, Indices& present) {
    const auto set = [&](Index level, double value) {
      const Index factor = state_.categorical.at(column).first_factor + level - state_.dropped_levels;
      const auto slot = slot_of_factor_.find(factor);
      if (level < state_.dropped_levels || slot == slot_of_factor_.end()) return;
      values_[slot->second] = value;
      present.push_back(factor);
    };
    if (const Index level = level_of(*table.at(column), row, column); level != LevelIndex::kUnseen)
      return set(level, 1);
    const Vec shares = shares_for(table, row, column);
    for (const Index level : nonzero_rows(shares)) set(level, shares[level]);
    if (options_.on_unseen_level) options_.on_unseen_level(row, column);
  }

  const StoredState& state_;
  const PredictOptions& options_;
  std::map<Index, Index> column_by_first_factor_;
  std::map<Index, Index> used_;            // Each column that a term reads, with a factor of it.
  std::map<Index, Index> slot_of_factor_;  // Its place in values_.
  std::map<Index, Range> terms_with_;      // By their indicator, so that a row visits only its own levels'.
  std::vector<Indices> slots_of_term_;
  Mat coef_;
  std::vector<double> values_;  // Of the factors, in the present row.
  std::vector<double> entries_;
  Indices terms_;
  Indices starts_{0};
};

void require_input_shape(const StoredState& state, Index rows, Index columns) {
  require(columns == state.columns, "X has ", columns, " columns; give it the ", state.columns,
          " of the fit.");
  require(rows > 0, "X has no rows; it needs at least one.");
}

// Rows × targets, or empty.
Mat offset_for(const StoredState& state, Span given, Index rows) {
  const Index targets = state.result.targets;
  require(
      given.size() > 0 || !state.result.has_offset,
      "This model was fitted with an offset, so pass each row's; a single 0 gives the rate, for one unit of "
      "exposure.");
  if (given.size() == 0) return {};
  const Eigen::Map<const Vec> values(given.data(), given.size());
  require(values.allFinite(), "The offset contains NaN or infinity; give finite values.");
  if (given.size() == 1) return Mat::Constant(rows, targets, values[0]);
  const bool serves_all = given.size() == rows && state.result.loss != LossKind::multinomial;
  require(serves_all || given.size() == rows * targets, "There are ", given.size(),
          " values for the offset; give one for each prediction.");
  return Mat::NullaryExpr(rows, targets,
                          [&](Index i, Index t) { return values[serves_all ? i : i + t * rows]; });
}

std::vector<double> predict_in_blocks(ModelMatrix& matrix, const std::map<Index, const Cells*>& table,
                                      Index rows, Index targets, const Mat& offset) {
  std::vector<double> all(rows * targets);
  for (Index first = 0, end = 0; first < rows; first = end) {
    for (; end < rows && !matrix.is_full(); ++end) {
      checkpoint();
      matrix.add_row(table, end);
    }
    const std::vector<double> block =
        matrix.predictions(offset.size() > 0 ? Mat(offset.middleRows(first, end - first)) : Mat());
    for (Index t = 0; t < targets; ++t)
      std::copy_n(block.data() + t * (end - first), end - first, all.data() + t * rows + first);
  }
  return all;
}

}  // namespace

StoredModel::StoredModel(std::string_view json) : state_(std::make_shared<const State>(read_json(json))) {}

const Result& StoredModel::result() const { return state_->result; }
Index StoredModel::columns() const { return state_->columns; }
const std::vector<std::string>& StoredModel::column_names() const { return state_->column_names; }
const std::vector<std::string>& StoredModel::counted_alleles() const { return state_->counted_alleles; }
const std::vector<std::string>& StoredModel::classes() const { return state_->classes; }
const std::vector<std::string>& StoredModel::strata() const { return state_->strata; }

std::vector<double> StoredModel::predict(const Table& X, const PredictOptions& options) const {
  const Session session(options.threads, options.poll);
  const auto rows_in = [](const Cells& cells) {
    return std::visit([](const auto& values) { return count(values); }, cells);
  };
  const Index rows = X.empty() ? 0 : rows_in(X[0]);
  require_input_shape(*state_, rows, count(X));
  std::map<Index, const Cells*> table;
  for (Index column = 0; column < count(X); ++column) {
    require(rows_in(X[column]) == rows, "Column ", column_label(*state_, column), " has ", rows_in(X[column]),
            " rows, and the first has ", rows, "; give them all the same.");
    table[column] = &X[column];
  }
  ModelMatrix matrix(*state_, options);
  return predict_in_blocks(matrix, table, rows, result().targets, offset_for(*state_, options.offset, rows));
}

std::vector<double> StoredModel::predict(const MatrixView& X, const PredictOptions& options) const {
  const Session session(options.threads, options.poll);
  const StoredState& state = *state_;
  require_input_shape(state, X.rows, X.columns);
  const Mat offset = offset_for(state, options.offset, X.rows);
  MatrixView view = X;
  if (X.is_plink && X.bed.missing_as == nullptr && !state.call_means.empty()) {
    require(X.columns - X.covariate_columns() == count(state.call_means), "The fit had ",
            state.call_means.size(), " variants before its covariates; give the same.");
    view = X.with_missing_as(state.call_means.data());
  }
  if (state.categorical.empty() && state.means.empty()) {
    CommonOptions common;
    common.threads = options.threads;
    common.poll = options.poll;
    return bestlin::predict(view, state.result, common, offset);
  }
  ModelMatrix matrix(state, options);
  const std::unique_ptr<Design> design = make_design(view, 1);
  const Indices rows = sequence(0, X.rows);
  const Indices needed = matrix.needed_columns();
  std::vector<Cells> copies(needed.size(), Numbers(X.rows));
  std::map<Index, const Cells*> table;
  for (Index i = 0; i < count(needed); ++i) {
    checkpoint();
    design->gather(rows, {needed[i]}, Eigen::Map<Mat>(std::get<Numbers>(copies[i]).data(), X.rows, 1));
    table[needed[i]] = &copies[i];
  }
  return predict_in_blocks(matrix, table, X.rows, result().targets, offset);
}

}  // namespace bestlin
