#pragma once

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
      if (probe.subset != 0 && weights_.count(probe.subset) == 0)
        weights_[probe.subset] = rows.weights_of(probe.subset);
    }
    // Probes for Gram columns each use one column, and those of unrelated fits few of the same.
    double entries = 0;
    for (const Probe& probe : probes) entries += volume(count(probe.columns));
    is_sparse_ = 6 * entries < volume(width(), count(probes)) && width() <= 2 * count(probes) &&
                 rows.stored() >= volume(rows.rows(), rows.features());
    if (is_sparse_) return;
    values_ = Mat::Zero(count(columns_), count(probes));
    for (Index c = 0; c < count(probes); ++c) {
      Index place = 0;
      for (Index i = 0; i < count(probes[c].columns); ++i) {
        while (columns_[place] != probes[c].columns[i]) ++place;
        values_(place, c) = probes[c].values[i];
      }
    }
  }

  Index width() const { return count(columns_); }

  // Null if all are 1.
  const double* weights_of(const Probe& probe) const {
    return probe.subset == 0 ? rows_.weights_ : weights_.at(probe.subset).data();
  }

  bool is_weightless(Range part) const {
    return std::all_of(probes_.begin(), probes_.end(), [&](const Probe& probe) {
      return probe.subset != 0 && weights_.at(probe.subset).segment(part.begin, part.size()).isZero(0);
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
    parallel_ranges(part, 256, volume(64, block.size()), [&](Range some) {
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
    Mat r = products(part);
    for (Index c = 0; c < count(probes_); ++c) {
      const Probe& probe = probes_[c];
      const double* weights = weights_of(probe);
      auto residual = r.col(c);
      if (probe.target == Probe::kNoTarget) {
        residual.array() += probe.offset;
      } else {
        const Eigen::Map<const Vec> y(rows_.y_ + probe.target * rows_.rows() + part.begin, part.size());
        if (probe.loss != nullptr) {
          residual.array() += probe.offset;
          const Expansion there =
              probe.loss->expand({y, weights != nullptr ? weights + part.begin : nullptr}, residual);
          residual = there.descent;
          totals.col(c) += Eigen::Vector2d(residual.sum(), there.value);
          continue;
        }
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
    return r;
  }

 private:
  const LocalRows& rows_;
  const std::vector<Probe>& probes_;
  Indices columns_;
  bool is_sparse_ = false;
  Mat values_;
  std::map<Index, Vec> weights_;
};

}  // namespace bestlin
