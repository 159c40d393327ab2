#pragma once

#include <iterator>
#include <map>

#include "linalg/products.hpp"
#include "objective/local_rows.hpp"

namespace bestlin {

// Evaluates a batch of probes on blocks of rows.
class LocalRows::Residuals {
 public:
  Residuals(const LocalRows& rows, const std::vector<Probe>& probes) : rows_(rows), probes_(probes) {
    for (const Probe& probe : probes) {
      Indices merged;
      std::set_union(columns_.begin(), columns_.end(), probe.columns.begin(), probe.columns.end(),
                     std::back_inserter(merged));
      columns_.swap(merged);
      if (probe.row_set != 0 && weights_.count(probe.row_set) == 0)
        weights_[probe.row_set] = rows.weights_of(probe.row_set);
    }
    arrange_values();
  }

  // A loss that ties the rows together meets them all here, before weighted() is asked for their blocks.
  void prepare() {
    const auto needs_all_rows = [](const Probe& probe) {
      return probe.loss != nullptr && probe.loss->ties_rows && probe.parameter == 0 &&
             probe.target != Probe::kNoTarget;
    };
    if (std::none_of(probes_.begin(), probes_.end(), needs_all_rows)) return;
    whole_totals_.setZero(2, count(probes_));
    whole_ = weighted({0, rows_.rows()}, whole_totals_);
  }

  Index width() const { return count(columns_); }

  // Null if all are 1.
  const double* weights_of(const Probe& probe) const {
    return probe.row_set == 0 ? rows_.weights_ : weights_.at(probe.row_set).data();
  }

  bool is_weightless(Range part) const {
    return whole_.size() == 0 && std::all_of(probes_.begin(), probes_.end(), [&](const Probe& probe) {
             return probe.row_set != 0 &&
                    weights_.at(probe.row_set).segment(part.begin, part.size()).isZero(0);
           });
  }

  // Each probe's u, short of its offset.
  Mat products(Range part) const {
    Mat u = Mat::Zero(part.size(), count(probes_));
    if (columns_.empty()) return u;
    if (!is_sparse_) {
      rows_.design_->multiply(part, columns_, values_, u);
      return u;
    }
    Mat block(part.size(), width());
    parallel_ranges(part, 256, size_product(64, block.size()), [&](Range some) {
      rows_.design_->gather(sequence(some.begin, some.end), columns_,
                            block.middleRows(some.begin - part.begin, some.size()));
    });
    for (Index c = 0; c < u.cols(); ++c) {
      const Probe& probe = probes_[c];
      Indices places = probe.columns;
      for (Index& place : places) place = position_in(columns_, place);
      add_columns(block, places, probe.values, u.col(c));
    }
    return u;
  }

  // Returns r, and adds Σr and the RSS to the two rows of `totals`.
  Mat weighted(Range part, MatRef totals) const {
    if (whole_.size() > 0) {
      if (part.begin == 0) totals += whole_totals_;
      return whole_.middleRows(part.begin, part.size());
    }
    Mat r = products(part);
    Indices runs;  // Of probes under a Loss.
    for (Index c = 0; c < count(probes_); ++c) {
      const Probe& probe = probes_[c];
      if (probe.loss != nullptr && probe.target != Probe::kNoTarget) {
        if (!probe.loss->ties_targets || probe.target == 0) runs.push_back(c);
        continue;
      }
      const double* weights = weights_of(probe);
      auto residual = r.col(c);
      if (probe.target == Probe::kNoTarget) {
        residual.array() += probe.offset;
      } else {
        const Eigen::Map<const Vec> y(rows_.y_ + probe.target * rows_.rows() + part.begin, part.size());
        residual.array() = (y.array() - probe.offset) - residual.array();
      }
      if (weights == nullptr) {
        totals(1, c) += residual.squaredNorm();
      } else {
        const Eigen::Map<const Vec> w(weights + part.begin, part.size());
        totals(1, c) += residual.cwiseProduct(w).dot(residual);
        residual.array() *= w.array();
      }
      totals(0, c) += residual.sum();
    }
    parallel_for(count(runs), size_product(64, count(runs), part.size()), [&](Index run) {
      const Index c = runs[run];
      const Index width = probes_[c].loss->width(rows_.targets());
      totals.block(1, c, 1, width) += expand(c, part, r.middleCols(c, width)).transpose();
      totals.block(0, c, 1, width) += r.middleCols(c, width).colwise().sum();
    });
    return r;
  }

  // Turns the products of the run of probes from `first` into its negative gradient, and returns its values.
  Vec expand(Index first, Range part, MatRef u, Mat* curvature = nullptr) const {
    const Probe& probe = probes_[first];
    for (Index t = 0; t < u.cols(); ++t) u.col(t).array() += probes_[first + t].offset;
    const double* own = weights_of(probe);
    Vec weights = Vec::Ones(part.size());
    if (own != nullptr) weights = Eigen::Map<const Vec>(own + part.begin, part.size());
    Vec values = Vec::Zero(u.cols());
    const auto on_rows_of = [&](const Vec& counts, double sign) {
      const Indices used = rows_.counted(counts);
      if (used.empty()) return Mat::Zero(u.rows(), u.cols()).eval();
      Outcomes outcomes =
          rows_.outcomes_of(used, part.begin, counts, {probe.target, probe.target + u.cols()});
      outcomes.parameter = probe.parameter;
      const auto loss = probe.loss->bind(std::move(outcomes));
      const bool is_whole = count(used) == u.rows() && !rows_.risk_order_;
      Expansion there = loss->at(is_whole ? Mat(u) : pick_rows(u, used));
      values += sign * there.values;
      if (probe.given >= 0) values[0] += sign * loss->least();
      if (curvature != nullptr) *curvature = spread_rows(there.curvature, used, u.rows());
      return is_whole ? std::move(there.neg_gradient) : spread_rows(there.neg_gradient, used, u.rows());
    };
    if (probe.given >= 0) {
      const Vec given = rows_.weights_of(probe.given);
      on_rows_of(given, -1);
      weights += given;
    }
    u = on_rows_of(weights, 1);
    return values;
  }

 private:
  void arrange_values() {
    // Probes for Gram columns each use one column, and those of unrelated fits few of the same.
    double entries = 0;
    for (const Probe& probe : probes_) entries += size_product(count(probe.columns));
    is_sparse_ = 6 * entries < size_product(width(), count(probes_)) && width() <= 2 * count(probes_) &&
                 rows_.stored() >= size_product(rows_.rows(), rows_.features());
    if (is_sparse_) return;
    values_ = Mat::Zero(count(columns_), count(probes_));
    for (Index c = 0; c < count(probes_); ++c) {
      Index place = 0;
      for (Index i = 0; i < count(probes_[c].columns); ++i) {
        while (columns_[place] != probes_[c].columns[i]) ++place;
        values_(place, c) = probes_[c].values[i];
      }
    }
  }

  const LocalRows& rows_;
  const std::vector<Probe>& probes_;
  Indices columns_;
  bool is_sparse_ = false;
  Mat values_;
  std::map<Index, Vec> weights_;
  Mat whole_;  // r on all the rows, for a loss that ties them together.
  Mat whole_totals_;
};

}  // namespace bestlin
