#include <map>
#include <utility>

#include "api/call.hpp"
#include "api/entry.hpp"
#include "api/settings.hpp"
#include "api/verified.hpp"
#include "objective/predictors.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

constexpr Index kFoldsAtOnce = 16;  // Enough to fill a pass with vectors.
constexpr Index kProbesAtOnce = 2048;
constexpr Index kBranches = 8;  // Into which a long run of folds is cut, each with its own condensed rows.

// Adds up the held-out errors of a batch of folds, from fits that come in any order.
class Scorer {
 public:
  Scorer(const std::vector<Objective>& objectives, Index first_fold, const Loss* loss,
         std::vector<Score>& scores)
      : objectives_(objectives), first_fold_(first_fold), loss_(loss), scores_(scores) {
    // The "RSS" of the constant 1 is the sum of the weights.
    std::vector<Probe> ones;
    for (const Objective& objective : objectives)
      ones.push_back({objective.row_set() + 1, Probe::kNoTarget, {}, Vec(), 1.0});
    weights_ = objectives[0].rows().rss(ones) *
               size_product(loss != nullptr && loss->ties_targets ? 1 : objectives[0].targets());
    require(weights_.minCoeff() > 0,
            "A fold has no test row of positive weight; use fewer folds, or shuffle them.");
  }

  void take(Index objective, Index candidate, Range targets, const Model& model) {
    if (loss_ != nullptr && loss_->estimates_parameter) {
      waiting_.push_back({objective, candidate, targets.begin, model});
    } else {
      add(objective, candidate, targets.begin, model, nullptr);
    }
  }

  void finish() {
    const Mat scales = waiting_.empty() ? Mat() : typical_scales();
    for (const Waiting& fit : waiting_)
      add(fit.objective, fit.candidate, fit.first_target, fit.model, &scales);
    flush();
  }

 private:
  struct Waiting {
    Index objective;
    Index candidate;
    Index first_target;
    Model model;
  };

  // Candidates compare only at one scale. The intercept-only model's would be far too large to resist
  // outliers, so each fold and target takes the median of its candidates' own, on the training rows.
  Mat typical_scales() const {
    Mat scales(count(objectives_), objectives_[0].targets());
    for (Index o = 0; o < scales.rows(); ++o) {
      std::vector<Probe> probes;
      for (const Waiting& fit : waiting_) {
        if (fit.objective != o) continue;
        for (Probe& probe : fit.model.probes(objectives_[o].row_set(), fit.first_target, loss_))
          probes.push_back(std::move(probe));
      }
      std::vector<std::vector<double>> found(scales.cols());
      for (const Probe& probe : with_parameters(objectives_[o].rows(), std::move(probes)))
        found[probe.target].push_back(probe.parameter);
      for (Index t = 0; t < scales.cols(); ++t) {
        std::sort(found[t].begin(), found[t].end());
        scales(o, t) = found[t][found[t].size() / 2];
      }
    }
    return scales;
  }

  void add(Index objective, Index candidate, Index first_target, const Model& model, const Mat* scales) {
    RowSums* rows = &objectives_[objective].rows();
    if (rows != rows_ || count(probes_) >= kProbesAtOnce || entries_ > rows->room()) flush();
    rows_ = rows;
    const Index training = objectives_[objective].row_set();
    for (Probe& probe : model.probes(training + 1, first_target, loss_)) {
      if (scales != nullptr) probe.parameter = (*scales)(objective, probe.target);
      // The held-out rows alone would leave small risk sets.
      if (loss_ != nullptr && loss_->is_survival) probe.given = training;
      entries_ += count(probe.columns);
      probes_.push_back(std::move(probe));
      owners_.emplace_back(objective, candidate);
    }
  }

  void flush() {
    if (probes_.empty()) return;
    const Vec rss = rows_->rss(std::exchange(probes_, {}));
    for (Index i = 0; i < rss.size(); ++i)
      scores_[owners_[i].second].mse[first_fold_ + owners_[i].first] += rss[i] / weights_[owners_[i].first];
    owners_.clear();
    entries_ = 0;
  }

  const std::vector<Objective>& objectives_;
  Index first_fold_;
  const Loss* loss_;
  std::vector<Score>& scores_;
  Vec weights_;
  RowSums* rows_ = nullptr;
  std::vector<Probe> probes_;
  std::vector<std::pair<Index, Index>> owners_;
  Index entries_ = 0;
  std::vector<Waiting> waiting_;
};

struct Validation {
  // Fold `numbered_from` + f of the scores has the subsets of fold f of the rows.
  void score(RowSums& rows, Range folds, Index numbered_from) {
    const Index at_once =
        std::clamp<Index>(rows.room() / (rows.features() * (rows.targets() + 4)) * 4, 1, kFoldsAtOnce);
    if (folds.size() <= at_once) return score_batch(rows, folds, numbered_from);
    const Index step =
        folds.size() > kBranches * at_once ? ceil_div(folds.size(), kBranches * at_once) * at_once : at_once;
    parallel_ranges(folds, step, 0, [&](Range part) {
      // Other rows with the same means and covariances serve least squares alone.
      const auto fewer =
          settings.loss == nullptr ? rows.condensed(sequence(2 * part.begin + 1, 2 * part.end + 1)) : nullptr;
      if (fewer) return score(*fewer, {0, part.size()}, numbered_from + part.begin);
      score(rows, part, numbered_from);
    });
  }

  void score_batch(RowSums& rows, Range folds, Index numbered_from) {
    Indices training;
    for (Index f = folds.begin; f < folds.end; ++f) training.push_back(2 * f + 1);
    const std::vector<Objective> objectives = objectives_for(rows, training, candidates, options, settings);
    std::vector<UnseenLevels> unseen;
    unseen.reserve(objectives.size());
    for (const Objective& objective : objectives)
      unseen.emplace_back(objective, categories, settings.monomials);
    Scorer scorer(objectives, numbered_from + folds.begin, settings.loss, scores);
    const Sink score = [&](Index o, Index c, Range targets, const Fit& fit) {
      const Model model = unseen[o].averaged(fit.model);
      scores[c].converged &= !fit.fell_short();
      scorer.take(o, c, targets, model);
      if (sums != nullptr) sums[c].add(model, targets.begin, objectives[o].rows().shifts().x);
    };
    solve(objectives, candidates, options, settings, mending(objectives, candidates, settings, score));
    scorer.finish();
  }

  const std::vector<Candidate>& candidates;
  const Options& options;
  const std::vector<Category>& categories;
  ModelSum* sums;
  Settings settings;
  std::vector<Score> scores;
};

}  // namespace

std::vector<Score> cross_validate_rows(RowSums& rows, const std::vector<Candidate>& candidates, Index folds,
                                       const Options& options, const std::vector<Category>& categories,
                                       ModelSum* sums) {
  require(folds > 0, "There are no folds; give at least one.");
  Validation validation{candidates,
                        options,
                        categories,
                        sums,
                        checked_settings(rows, candidates, options),
                        std::vector<Score>(candidates.size(), {std::vector<double>(folds)})};
  validation.settings.effort = Effort::fold;
  rows.report_passes_to(options.progress);
  validation.score(rows, {0, folds}, 0);
  return std::move(validation.scores);
}

std::vector<Score> cross_validate(const Dataset& data, const std::vector<Candidate>& candidates,
                                  const std::vector<Fold>& folds, const Options& options) {
  const Call call(data.with_row_sets(row_sets_of(folds)), options);
  return cross_validate_rows(call.rows(), CategoryCounter(data, options)(candidates), count(folds), options,
                             data.categories());
}

}  // namespace bestlin
