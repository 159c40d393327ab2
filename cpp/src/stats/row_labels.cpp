#include "stats/row_labels.hpp"

#include "loss/loss.hpp"
#include "runtime/require.hpp"

namespace bestlin {

Eigen::Map<const Mat> row_outcomes(const Dataset& data, LossKind loss) {
  const bool has_events = loss == LossKind::cox && data.local() != nullptr;
  const Span values = has_events ? data.local()->events : data.y();
  const Index width = has_events ? 1 : data.targets();
  require(width > 0 && values.size() == data.rows() * width, "X has ", data.rows(), " rows but there are ",
          values.size(), " values for ", has_events ? "the events" : "y",
          "; give one for each row and target.");
  return {values.data(), data.rows(), width};
}

Vec checked_row_weights(const Dataset& data) {
  const Span given = data.weights();
  require(data.rows() > 0, "X has ", data.rows(), " rows; it needs at least one.");
  if (given.size() == 0) return Vec::Ones(data.sums() != nullptr ? 1 : data.rows());
  require(given.size() == data.rows(), "X has ", data.rows(), " rows but there are ", given.size(),
          " sample weights; give one for each row.");
  Vec weights = Eigen::Map<const Vec>(given.data(), given.size());
  require(weights.allFinite() && weights.minCoeff() >= 0,
          "The sample weights contain NaN, infinity or a negative value; give finite weights of 0 or more.");
  return weights;
}

bool has_outcomes(const Dataset& data, const Indices& rows, LossKind loss) {
  CommonOptions options;
  options.loss = loss;
  if (rows.empty()) return false;
  if (loss == LossKind::squared || loss_of(options)->minimum == Loss::Minimum::always) return true;
  const auto outcomes = row_outcomes(data, loss);
  for (Index t = 0; t < outcomes.cols(); ++t) {
    const Index positive =
        std::count_if(rows.begin(), rows.end(), [&](Index i) { return outcomes(i, t) != 0; });
    if (positive == 0 || (loss == LossKind::logistic && positive == count(rows))) return false;
  }
  return true;
}

Indices outcome_classes(const Dataset& data, LossKind loss) {
  require(data.sums() == nullptr, kDrawsNeedRows);
  if (loss != LossKind::logistic && loss != LossKind::multinomial && loss != LossKind::cox)
    return Indices(data.rows());
  const auto outcomes = row_outcomes(data, loss);
  Indices classes(data.rows());
  for (Index i = 0; i < data.rows(); ++i) {
    for (Index t = 0; t < outcomes.cols(); ++t) {
      if (outcomes(i, t) != 0) classes[i] = loss == LossKind::multinomial ? t : 1;
    }
  }
  return classes;
}

}  // namespace bestlin
