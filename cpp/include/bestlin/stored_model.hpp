// Predictions from a model that an estimator's to_json() wrote in Python.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bestlin/result.hpp"

namespace bestlin {

/// A missing value is NaN among numbers, and nullopt among texts.
using Numbers = std::vector<double>;
using Texts = std::vector<std::optional<std::string>>;
/// The columns of the fit, in its order. A categorical one holds the levels themselves, in either form.
using Table = std::vector<std::variant<Numbers, Texts>>;

struct PredictOptions {
  /// One number, one for each row, or one for each prediction. A model that was fitted with one needs one.
  Span offset;
  int threads = 0;
  std::function<void()> poll;
  /// Told of each level that the fit never saw, where Python would warn. It gets its column's average effect.
  std::function<void(Index row, Index column)> on_unseen_level;
};

class BESTLIN_API StoredModel {
 public:
  /// From UTF-8 text in format 3 or 4. Throws std::invalid_argument if that is damaged, too large or later.
  explicit StoredModel(std::string_view json);

  /// The coefficients on the terms, the intercepts, the loss and any baseline hazards. It has no report.
  const Result& result() const;

  Index columns() const;
  /// Empty if the columns had no names.
  const std::vector<std::string>& column_names() const;
  /// For genotypes, the allele that each variant must count.
  const std::vector<std::string>& counted_alleles() const;
  /// In the order of the probabilities. Of two classes, only the second has one.
  const std::vector<std::string>& classes() const;
  /// In the order of their numbers in Result::hazards.
  const std::vector<std::string>& strata() const;

  /// As bestlin::predict(), with levels encoded and gaps filled as in the fit.
  std::vector<double> predict(const Table& X, const PredictOptions& options = {}) const;
  std::vector<double> predict(const MatrixView& X, const PredictOptions& options = {}) const;

  struct State;

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace bestlin
