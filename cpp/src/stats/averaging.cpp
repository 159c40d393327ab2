#include "stats/averaging.hpp"

#include <utility>

#include "linalg/wide.hpp"
#include "loss/loss.hpp"

namespace bestlin {
namespace {

// The likelihood itself would give nearly all the weight to one candidate, though the folds measure it with
// much noise. Powers from 0.1 to 0.3 predict about equally well.
constexpr double kLikelihoodPower = 0.25;
// Under the other losses, one held-out row far from the rest can cost a candidate tens of units, and many
// rows hold more such. So beyond this many, rows count by their square root.
constexpr double kFullyCountedRows = 100;
// As a share of the largest. Less would change no prediction, and only fill the model with tiny coefficients.
constexpr double kLeastWeight = 1e-6;

// How many rows were held out. Unless weights are counts, that is Kish's effective number.
double held_out_rows(const Dataset& data, const ChoiceOptions& options) {
  Vec weights = Vec::Zero(data.rows());
  for (const Fold& fold : options.folds) {
    for (const Index row : fold.test)
      weights[row] = data.weights().size() > 0 ? data.weights().data()[row] : 1.0;
  }
  if (options.weights_are_counts) return weights.sum();
  weights /= weights.maxCoeff();
  return std::pow(weights.sum(), 2) / weights.squaredNorm();
}

// Minus the log likelihood of one row, less that under the least loss.
double misfit_of(double mean_loss, double least, const Loss* loss) {
  if (!(mean_loss > least)) return 0;
  if (loss == nullptr || !loss->is_convex()) return std::log(mean_loss / least) / 2;
  if (loss->log_power > 0) return loss->log_power * std::log(mean_loss / least) / 2;
  // The deviance of a row measures by how much counts vary more than they should.
  const bool has_counts = !loss->can_separate() && !loss->is_survival && !loss->estimates_parameter;
  return (mean_loss - least) / (has_counts ? std::max(2 * least, 1.0) : 1.0);
}

}  // namespace

void ModelSum::Target::add(const Indices& more, const ConstVecRef& values, double weight) {
  Target sum;
  Index i = 0;
  const auto copy_before = [&](Index column) {
    for (; i < count(columns) && columns[i] < column; ++i) {
      sum.columns.push_back(columns[i]);
      sum.coef.push_back(coef[i]);
    }
  };
  for (Index m = 0; m < count(more); ++m) {
    if (values[m] == 0) continue;
    copy_before(more[m] + 1);
    if (sum.columns.empty() || sum.columns.back() != more[m]) {
      sum.columns.push_back(more[m]);
      sum.coef.push_back(0);
    }
    sum.coef.back() += weight * values[m];
  }
  copy_before(std::numeric_limits<Index>::max());
  columns = std::move(sum.columns);
  coef = std::move(sum.coef);
}

void ModelSum::add(const Model& model, Index first_target, const Vec& shifts) {
  targets_.resize(std::max(count(targets_), first_target + model.offset.size()));
  for (Index t = 0; t < model.offset.size(); ++t) {
    targets_[first_target + t].intercept += model.intercept(t, shifts);
    if (!model.columns.empty()) targets_[first_target + t].add(model.columns, model.coef.col(t), 1);
  }
}

void ModelSum::add(const ModelSum& other, double weight) {
  targets_.resize(std::max(targets_.size(), other.targets_.size()));
  for (Index t = 0; t < count(other.targets_); ++t) {
    const Target& more = other.targets_[t];
    targets_[t].add(more.columns, Eigen::Map<const Vec>(more.coef.data(), count(more.coef)), weight);
    targets_[t].intercept += weight * more.intercept;
  }
}

Model ModelSum::shifted_by(const Vec& shifts) const {
  Model model;
  for (const Target& target : targets_) model.columns = joined(std::move(model.columns), target.columns);
  sort_unique(model.columns);
  model.coef.setZero(count(model.columns), count(targets_));
  model.offset.resize(count(targets_));
  for (Index t = 0; t < count(targets_); ++t) {
    const Target& target = targets_[t];
    Wide offset = target.intercept;
    for (Index i = 0; i < count(target.columns); ++i) {
      model.coef(position_in(model.columns, target.columns[i]), t) = target.coef[i];
      offset += Wide{target.coef[i]} * shifts[target.columns[i]];
    }
    model.offset[t] = static_cast<double>(offset);
  }
  return model;
}

void note_weights(const Dataset& data, const ChoiceOptions& options, double rounding,
                  std::vector<CandidateScore>& scores) {
  const Vec losses = Vec::NullaryExpr(count(scores), [&](Index c) {
    return std::isnan(scores[c].mean_loss) ? kInfinity : scores[c].mean_loss + rounding;
  });
  const double least = losses.minCoeff();
  const Loss* loss = loss_of(options);
  const double rows = held_out_rows(data, options);
  const double sharpness =
      kLikelihoodPower * (loss == nullptr ? rows : std::min(rows, std::sqrt(kFullyCountedRows * rows)));
  Vec weights =
      losses.unaryExpr([&](double own) { return std::exp(-sharpness * misfit_of(own, least, loss)); });
  weights = (weights.array() >= kLeastWeight).select(weights, 0.0);
  const double total = weights.sum();
  for (Index c = 0; c < count(scores); ++c) scores[c].weight = weights[c] / total;
}

}  // namespace bestlin
