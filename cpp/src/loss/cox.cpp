// Cox's partial likelihood, with Efron's ties. The rows are in risk_order(), so each risk set is a running
// sum. If some enter late, LateEntries takes its place, and no time carries anything over to the next.
#include <cmath>
#include <optional>

#include "linalg/elementary.hpp"
#include "loss/late_entries.hpp"
#include "loss/registry.hpp"
#include "loss/survival.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// The running sums are measured from a level of u, which is raised when a row lies this far above it.
constexpr double kHeadroom = 100;

// A time with events. The rows from `begin` to `end` join the risk set there; those from `tied` on have
// events.
struct EventTime {
  Index begin;
  Index tied;
  Index end;
  bool opens_stratum;
  double mean_weight;

  Index events() const { return end - tied; }
};

// The rows of Expansion::by_event. M has a row for each time, and a second one where events tie.
enum Field { kLevel, kCarry, kHazard, kTiedRelief, kOnRiskSet, kOnTied, kSecondOnTied, kFields };

class CoxLoss final : public RowLoss {
 public:
  explicit CoxLoss(Outcomes given) : RowLoss(std::move(given)) {
    const Outcomes& rows = outcomes();
    require(rows.events.size() == rows.rows() && rows.y.cols() == 1,
            "The Cox loss needs one time for each row, and whether it is that of an event.");
    bool opens = true;
    for (Index i = 0, begin = 0; i < rows.rows(); ++i) {
      if (i > 0 && rows.strata.size() > 0 && rows.strata[i] != rows.strata[i - 1]) {
        opens = true;
        begin = i;
      }
      if (rows.events[i] == 0) continue;
      if (opens || rows.y(i) != rows.y(times_.back().tied)) times_.push_back({begin, i, i, opens, 0});
      begin = times_.back().end = i + 1;
      opens = false;
      ++events_;
    }
    Vec shares(events_);
    Vec weights(events_);
    Index event = 0;
    for (EventTime& time : times_) {
      time.mean_weight = rows.weights.segment(time.tied, time.events()).mean();
      for (Index left = time.events(); left > 0; --left, ++event) {
        weights[event] = time.mean_weight;
        shares[event] = time.mean_weight * size_product(left);
      }
      rank_ += time.events() > 1 ? 2 : 1;
    }
    least_ = 2 * weights.dot(logarithms(shares).col(0));
    event_weights_ = std::move(weights);
    if (rows.entry.size() > 0) find_spans();
  }

  void check() const override {
    require(outcomes().y.minCoeff() >= 0, "y holds the negative time ", outcomes().y.minCoeff(),
            "; times must be 0 or more.");
    require(events_ > 0,
            "There are no events among the rows of positive weight, or among those of a training "
            "fold or a resample; the Cox loss needs at least one.");
  }

  Vec first_constants() const override { return Vec::Zero(1); }
  double ridge_unit(const Expansion& /*constant_fit*/) const override {
    return observations() / outcomes().weights.sum();
  }
  double least() const override { return least_; }
  double observations() const override { return event_weights_.sum(); }

  // The baseline hazard takes up a column that never varies within a risk set.
  bool absorbs(const ConstVecRef& x) const override {
    if (!late_ && outcomes().strata.size() == 0) return false;
    double shared = 0;
    for (Index s = 0, reach = -1; s < count(times_); ++s) {
      if (late_ ? reach < s : times_[s].opens_stratum) shared = x[times_[s].tied];
      for (Index i = times_[s].begin; i < times_[s].end; ++i) {
        if (is_at_risk(i, s) && x[i] != shared) return false;
        if (late_) reach = std::max(reach, late_->span(i).end - 1);
      }
    }
    return true;
  }

  Mat ties(const Expansion& at, const ConstMatRef& x) const override {
    constexpr Index kAbreast = 4;  // Each sum waits for its last term, so several run side by side.
    Mat tied(rank_, x.cols());
    Index first = 0;
    for (; first + kAbreast <= x.cols(); first += kAbreast) add_ties<kAbreast>(at, x, first, tied);
    for (; first < x.cols(); ++first) add_ties<1>(at, x, first, tied);
    return tied;
  }

  // Score residuals: a row's x is measured from the mean of each risk set that it is in.
  Mat scores(const Expansion& at, const ConstMatRef& x) const override {
    Mat all = RowLoss::scores(at, x);
    Mat means(count(times_), x.cols());  // Of each time's risk sets, times their hazards.
    Eigen::RowVectorXd running = Eigen::RowVectorXd::Zero(x.cols());
    double running_risk = 0;
    const Mat staying = late_ ? late_->over_rows(at.by_node, x) : Mat();
    const Mat staying_risk = late_ ? late_->over_rows(at.by_node, Vec::Ones(x.rows())) : Mat();
    for (Index s = 0; s < count(times_); ++s) {
      const EventTime& time = times_[s];
      const auto risks = at.by_row.col(0).segment(time.begin, time.end - time.begin);
      const auto tied_risks = risks.tail(time.events());
      const Eigen::RowVectorXd tied =
          tied_risks.transpose().lazyProduct(x.middleRows(time.tied, time.events()));
      running = at.by_event(kCarry, s) * running +
                risks.transpose().lazyProduct(x.middleRows(time.begin, risks.size()));
      running_risk = at.by_event(kCarry, s) * running_risk + risks.sum();
      if (late_) {
        running += staying.row(s);
        running_risk += staying_risk(s);
      }
      const double tied_risk = tied_risks.sum();
      Mat sums = Mat::Zero(3, x.cols());
      for (Index gone = 0; gone < time.events(); ++gone) {
        const double share = size_product(gone) / size_product(time.events());
        const double risk = running_risk - share * tied_risk;
        const double hazard = time.mean_weight / risk;
        sums.noalias() += Eigen::Vector3d(1 / size_product(time.events()), hazard, hazard * share) *
                          ((running - share * tied) / risk);
      }
      means.row(s) = sums.row(1);
      for (Index i = time.tied; i < time.end; ++i)
        all.row(i) -= outcomes().weights[i] * sums.row(0) + at.by_row(i) * sums.row(2);
    }
    if (late_) all += late_->over_times(at.by_node, means);
    for (Index s = count(times_) - 1; s >= 0; --s) {
      if (s + 1 < count(times_)) means.row(s) += at.by_event(kCarry, s + 1) * means.row(s + 1);
      for (Index i = times_[s].begin; i < times_[s].end; ++i) all.row(i) += at.by_row(i) * means.row(s);
    }
    return all;
  }

  std::vector<Hazard> hazards(const Mat& u) const {
    const Mat by_event = at(u).by_event;
    std::vector<Hazard> all;
    for (Index s = count(times_) - 1; s >= 0; --s) {
      const Index row = times_[s].tied;
      double level = std::log(by_event(kHazard, s)) - by_event(kLevel, s);
      if (late_ && !all.empty() && !times_[s + 1].opens_stratum) {
        const double before = all.back().log_cumulative;
        level = std::max(level, before) + std::log1p(std::exp(-std::abs(level - before)));
      }
      all.push_back({outcomes().strata.size() > 0 ? outcomes().strata[row] : 0.0, outcomes().y(row), level});
    }
    return all;
  }

 private:
  // The event times at which each row is at risk. The running sums will do if all stay to their stratum's
  // first.
  void find_spans() {
    std::vector<Range> spans(outcomes().rows());
    const Vec times = Vec::NullaryExpr(count(times_), [&](Index s) { return outcomes().y(times_[s].tied); });
    bool is_nested = true;
    for (Index s = count(times_) - 1, end = s + 1; s >= 0; --s) {
      for (Index i = times_[s].begin; i < times_[s].end; ++i) {
        const auto is_after = [&](double time) { return time > outcomes().entry[i]; };
        spans[i] = {s,
                    std::partition_point(times.begin() + s, times.begin() + end, is_after) - times.begin()};
        is_nested &= spans[i].end == end;
      }
      if (times_[s].opens_stratum) end = s;
    }
    if (!is_nested) late_.emplace(std::move(spans), count(times_));
  }

  // For a row that joins at that time, unless it has yet to enter.
  bool is_at_risk(Index row, Index time) const { return !late_ || late_->span(row).end > time; }

  // u less each time's level, and what the running sum is to be multiplied by on reaching that time.
  Vec levelled(const Mat& u, Expansion& there) const {
    Mat& by_event = there.by_event;
    Vec below = Vec::Zero(u.rows());
    const Vec levels = late_ ? late_->levels(u.col(0), outcomes().weights, there.by_node) : Vec();
    double level = 0;
    for (Index s = 0; s < count(times_); ++s) {
      const EventTime& time = times_[s];
      const double largest =
          late_ ? levels[s] : *std::max_element(&u.data()[time.begin], &u.data()[time.end]);
      const bool is_fresh = late_ || time.opens_stratum;
      const bool rises = is_fresh || largest > level + kHeadroom;
      by_event(kCarry, s) = is_fresh ? 0.0 : rises ? std::exp(level - largest) : 1.0;
      by_event(kLevel, s) = level = rises ? largest : level;
      for (Index i = time.begin; i < time.end; ++i) below[i] = u(i) - level;
    }
    return below;
  }

  // Fills in each time's own hazard and its rows of M. Returns the risk set's sum as each event meets it.
  Vec sum_risks(Expansion& there) const {
    Mat& by_event = there.by_event;
    const Mat staying = late_ ? late_->over_rows(there.by_node, Vec::Ones(outcomes().rows())) : Mat();
    Vec sums(events_);
    double running = 0;
    for (Index s = 0, event = 0; s < count(times_); ++s) {
      const EventTime& time = times_[s];
      const double* risk = there.by_row.data();
      const double others = std::accumulate(risk + time.begin, risk + time.tied,
                                            late_ ? staying(s) : by_event(kCarry, s) * running);
      const double tied = std::accumulate(risk + time.tied, risk + time.end, 0.0);
      running = others + tied;
      double first[2] = {};  // Sums of powers of the share that has gone, over the sum and over its square.
      double second[3] = {};
      for (Index gone = 0; gone < time.events(); ++gone) {
        const double share = gone == 0 ? 0.0 : size_product(gone) / size_product(time.events());
        const double inverse = 1 / (sums[event++] = others + (1 - share) * tied);
        const double hazard = time.mean_weight * inverse;
        first[0] += hazard;
        first[1] += hazard * share;
        second[0] += hazard * inverse;
        second[1] += hazard * inverse * share;
        second[2] += hazard * inverse * share * share;
      }
      by_event(kHazard, s) = first[0];
      by_event(kTiedRelief, s) = first[1];
      by_event(kOnRiskSet, s) = std::sqrt(second[0]);
      if (time.events() == 1) continue;
      by_event(kOnTied, s) = -second[1] / by_event(kOnRiskSet, s);
      by_event(kSecondOnTied, s) = std::sqrt(std::max(second[2] - std::pow(by_event(kOnTied, s), 2), 0.0));
    }
    return sums;
  }

  Expansion expand(const Mat& u) const override {
    Expansion there;
    Mat& by_event = there.by_event = Mat::Zero(kFields, count(times_));
    const Vec below = levelled(u, there);
    Mat& risks = there.by_row = outcomes().weights.cwiseProduct(exponentials(below));
    for (Index i = 0; late_ && i < u.rows(); ++i) risks(i) *= late_->span(i).size() > 0 ? 1.0 : 0.0;
    const Vec observed = outcomes().weights.cwiseProduct(outcomes().events);
    const double value = 2 * (event_weights_.dot(logarithms(sum_risks(there)).col(0)) - observed.dot(below));
    there.values.setConstant(1, value < least_ ? 0.0 : value - least_);
    there.curvature.setZero(u.rows(), 1);
    for (Index s = count(times_) - 1; s >= 0; --s) {
      if (s + 1 < count(times_)) by_event(kHazard, s) += by_event(kCarry, s + 1) * by_event(kHazard, s + 1);
      for (Index i = times_[s].begin; i < times_[s].end; ++i)
        there.curvature(i) =
            risks(i) * (by_event(kHazard, s) - (i < times_[s].tied ? 0.0 : by_event(kTiedRelief, s)));
    }
    if (late_) there.curvature += late_->over_times(there.by_node, by_event.row(kHazard).transpose());
    there.neg_gradient = observed - there.curvature;
    return there;
  }

  template <int kWidth>
  void add_ties(const Expansion& at, const ConstMatRef& x, Index first, Mat& out) const {
    using Sums = Eigen::Array<double, 1, kWidth>;
    const auto term = [&](Index i) -> Sums {
      return at.by_row(i) * x.template block<1, kWidth>(i, first).array();
    };
    Sums running = Sums::Zero();
    const Mat staying = late_ ? late_->over_rows(at.by_node, x.middleCols(first, kWidth)) : Mat();
    for (Index s = 0, row = 0; s < count(times_); ++s) {
      const EventTime& time = times_[s];
      running *= at.by_event(kCarry, s);
      if (late_) running = staying.row(s);
      for (Index i = time.begin; i < time.tied; ++i) running += term(i);
      Sums tied = term(time.tied);
      for (Index i = time.tied + 1; i < time.end; ++i) tied += term(i);
      running += tied;
      out.template block<1, kWidth>(row++, first) =
          at.by_event(kOnRiskSet, s) * running + at.by_event(kOnTied, s) * tied;
      if (time.events() > 1)
        out.template block<1, kWidth>(row++, first) = at.by_event(kSecondOnTied, s) * tied;
    }
  }

  std::vector<EventTime> times_;
  std::optional<LateEntries> late_;
  Vec event_weights_;
  Index events_ = 0;
  Index rank_ = 0;
  double least_ = 0;
};

}  // namespace

Loss cox_loss() {
  Loss loss{bind_as<CoxLoss>, nullptr, Loss::Minimum::unless_separated};
  loss.ties_rows = loss.is_survival = true;
  return loss;
}

std::vector<Hazard> baseline_hazard(Outcomes outcomes, const Mat& u) {
  return CoxLoss(std::move(outcomes)).hazards(u);
}

}  // namespace bestlin
