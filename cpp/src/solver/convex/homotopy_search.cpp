// A long lasso path under least squares. Each round follows the exact path on the working set for as far as
// that is likely to suffice, and checks every fit on the way against all the columns. If one fails, the next
// round goes back to the one before.
#include "linalg/ranking.hpp"
#include "runtime/thresholds.hpp"
#include "solver/convex/homotopy.hpp"
#include "solver/convex/look_ahead.hpp"
#include "solver/convex/searches.hpp"

namespace bestlin {
namespace {

constexpr double kDeepestLevel = 1e-6;  // As a share of the first. Below it, the fits interpolate.
constexpr double kLongestFall = 0.3;    // The level keeps at least this share of itself in a round.

class HomotopySearch final : public Searcher {
 public:
  HomotopySearch(const Objective& objective, Index target, std::vector<Task*> tasks, const Settings& settings)
      : tasks_(std::move(tasks)),
        target_(target),
        slack_(settings.tol / 10),
        prices_(Vec::NullaryExpr(
            objective.features(),
            [&](Index j) { return tasks_[0]->traits->faces->weights[j] / objective.scale(j); })),
        units_(prices_.cwiseInverse()),
        path_(objective, target, tasks_[0]->ridge, prices_, slack_) {
    for (const Index j : objective.kept()) units_[j] = 0;
    const Vec slopes = objective.correlation().col(target).cwiseProduct(units_);
    top_ = slopes.cwiseAbs().maxCoeff();
    for (; next_ < count(tasks_) && (level_of(next_) >= top_ || radius_of(next_) == 0); ++next_) {
      tasks_[next_]->solution = path_.solution_at(0);
      tasks_[next_]->solution.status = Status::optimal;
    }
    if (next_ == count(tasks_)) return;
    ahead_.observe(top_, slopes);
    if (takes_all_columns(objective.row_count(), objective.features(), count(tasks_))) {
      admit(objective.free_columns());
    } else {
      look_ahead();
    }
  }

  const Objective& objective() const override { return path_.objective(); }

  double enlist(Roster& roster) override {
    roster.grams.push_back(&path_);
    if (!path_.is_whole()) roster.held = joined(std::move(roster.held), path_.columns());
    return size_product(64, path_.size(), path_.size());
  }

  std::vector<Probe> solve() override {
    stops_.clear();
    if (path_.is_whole()) lowest_ = 0;
    is_lost_ = !violators_.empty() && !path_.go_back_to(checked_signs_);
    violators_.clear();
    for (Index t = next_; t < count(tasks_) && !is_lost_; ++t) {
      if (!is_ball() && level_of(t) < lowest_ && !stops_.empty()) break;
      const std::optional<double> level = path_.follow(std::max(level_of(t), lowest_), radius_of(t));
      is_lost_ = !level;
      if (is_lost_) break;
      const bool is_task = level_of(t) >= lowest_ || *level > lowest_;
      stops_.push_back({*level, is_task ? t : -1, path_.signs(), path_.solution_at(*level)});
      if (!is_task) break;
    }
    passed_ = count(stops_);
    if (path_.is_whole()) return {};
    std::vector<Probe> probes(stops_.size());
    const RowSums& rows = objective().rows();
    parallel_for(passed_, size_product(64, passed_, path_.size()), [&](Index i) {
      probes[i] = objective().gradient_probe(stops_[i].solution.columns, stops_[i].solution.beta, target_);
      probes[i].is_rough = objective().has_sketch() && rows.rows() * passed_ <= rows.room() / 4;
    });
    return probes;
  }

  void review(Index i, const Answer& answer) override {
    const double level = stops_[i].level;
    if (i + 2 >= count(stops_)) ahead_.observe(level, answer.values().cwiseProduct(units_));
    const Indices found = violators_in(answer, level * (1 + slack_));
    if (found.empty()) return;
    passed_ = std::min(passed_, i);
    violators_ = joined(std::move(violators_), found);
  }

  bool conclude() override {
    for (Index i = 0; i < passed_; ++i) accept(stops_[i]);
    if (next_ == count(tasks_) || ahead_.level() < kDeepestLevel * top_) return false;
    if (is_lost_ && violators_.empty()) return false;
    admit(violators_);
    // Rounds that pass nothing must not go ever further, since each is done again.
    failures_ = passed_ > 0 ? 0 : failures_ + 1;
    if (failures_ < 2) look_ahead();
    return true;
  }

 private:
  // A point of the path: a task's, or one on the way to a task that is too far for one round.
  struct Stop {
    double level;
    Index task;
    Vec signs;
    Solution solution;
  };

  bool is_ball() const { return tasks_[0]->traits->penalty == nullptr; }
  double level_of(Index t) const {
    return is_ball() ? 0.0 : -tasks_[t]->traits->size * objective().penalty_unit();
  }
  double radius_of(Index t) const { return is_ball() ? tasks_[t]->traits->size : kInfinity; }
  Index quota() const { return threshold(std::max<Index>(64, path_.size() / 16), 2); }

  Indices violators_in(const Answer& answer, double level) const {
    const auto sizes = answer.values().array().abs();
    const auto above = [&](const auto& bounds) {
      const Vec scores = bounds * units_.array();
      return scores.maxCoeff() > level ? highest(scores, 2 * quota(), level) : Indices();
    };
    if (answer.is_exact()) return above(sizes - path_.noise());
    // The bound on an estimate's error takes the sketch's errors to line up with r. They are as good as
    // random, but for following the column's own values. The verifier does not rely on this.
    const double chance = std::min(1.0, 8 / std::sqrt(size_product(objective().row_count())));
    const auto doubt = chance * answer.errors(objective()) + objective().sketch_errors().array() * sizes;
    Indices suspects = above(sizes + doubt);
    if (suspects.empty()) return {};
    Indices sure = filtered(suspects, [&](Index j) { return (sizes[j] - doubt[j]) * units_[j] > level; });
    if (!sure.empty() || count(suspects) == 2 * quota()) return suspects;
    const Vec exact = objective().gradient_at(suspects, answer.batch->residuals[answer.column]);
    return pick(suspects, where(exact.size(), [&](Index i) {
                  return (std::abs(exact[i]) - path_.noise()) * units_[suspects[i]] > level;
                }));
  }

  void accept(Stop& stop) {
    checked_signs_ = std::move(stop.signs);
    if (stop.task < 0) return;
    next_ = stop.task + 1;
    Solution& solution = tasks_[stop.task]->solution = std::move(stop.solution);
    const double norm = pick_rows(prices_, solution.columns).cwiseProduct(solution.beta).cwiseAbs().sum();
    if (norm > radius_of(stop.task)) solution.beta *= radius_of(stop.task) / norm;  // By rounding.
    solution.penalty = level_of(stop.task) * norm;
    solution.value += 2 * solution.penalty;
    solution.status = Status::optimal;
  }

  void admit(const Indices& columns) {
    path_.add(columns);
    for (const Index j : columns) units_[j] = 0;
  }

  void look_ahead() {
    const LookAhead::Plan plan =
        ahead_.plan(units_, quota(), std::max(kLongestFall * ahead_.level(), level_of(count(tasks_) - 1)));
    admit(plan.columns);
    lowest_ = plan.level;
    // The few that are left cost less than the passes that would check them.
    const double share = objective().row_count() > 2 * objective().features() ? 0.4 : 0.8;
    if (size_product(path_.size()) > share * size_product(objective().features()))
      admit(objective().free_columns());
  }

  std::vector<Task*> tasks_;
  Index target_;
  double slack_;
  Vec prices_;
  Vec units_;  // One over the prices, and 0 for a column that is in the set or kept.
  Homotopy path_;
  LookAhead ahead_;
  double top_ = 0;
  Index next_ = 0;     // The first task that is not solved.
  double lowest_ = 0;  // The level at which this round ends.
  std::vector<Stop> stops_;
  Index passed_ = 0;  // Those before the first that some column violates.
  Indices violators_;
  Vec checked_signs_;  // Of the last stop that passed.
  Index failures_ = 0;
  bool is_lost_ = false;
};

}  // namespace

bool suits_homotopy(const Traits& traits, Index tasks, const Settings& settings) {
  return traits.is_lasso() && tasks >= threshold(8, 2) && settings.max_iter == 0 && traits.unpriced().empty();
}

// A Gram matrix takes p / 2 products with each column, and a path about four for each fit.
bool takes_all_columns(Index rows, Index columns, Index tasks) {
  return columns <= threshold(rows >= columns ? std::clamp<Index>(8 * tasks, 256, 1000) : 256, 4);
}

std::unique_ptr<Searcher> make_homotopy_search(const Objective& objective, Index target,
                                               std::vector<Task*> tasks, const Settings& settings) {
  return std::make_unique<HomotopySearch>(objective, target, std::move(tasks), settings);
}

}  // namespace bestlin
