#include "solver/subset/group_moves.hpp"

#include <cmath>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "runtime/parallel.hpp"

namespace bestlin {
namespace {

// One group's small system, in memory that is reused. The sizes are too small for Eigen's expressions to pay.
class GroupSystem {
 public:
  GroupSystem(const Groups& groups, const Rivals& rivals) : groups_(groups), rivals_(rivals) {}

  void load(Index group) {
    columns_ = groups_.members.data() + groups_.starts[group];
    size_ = groups_.size(group);
    const double* block = rivals_.blocks.data() + groups_.block_starts[group];
    matrix_.assign(block, block + size_ * size_);
    right_.resize(size_ * targets());
    for (Index t = 0; t < targets(); ++t) {
      for (Index a = 0; a < size_; ++a) right_[t * size_ + a] = rivals_.correlation(columns_[a], t);
    }
  }

  // Gives the columns back what they have along one direction.
  void release(const Departures& departures, Index direction) {
    along_.resize(size_);
    for (Index a = 0; a < size_; ++a) along_[a] = rivals_.leverage(columns_[a], direction);
    for (Index b = 0; b < size_; ++b) {
      for (Index a = b; a < size_; ++a) matrix_[b * size_ + a] += along_[a] * along_[b];
    }
    for (Index t = 0; t < targets(); ++t) {
      for (Index a = 0; a < size_; ++a) right_[t * size_ + a] += along_[a] * departures.lost(direction, t);
    }
  }

  // By elimination, passing over the columns that have too little left.
  double gain() {
    double sum = 0;
    for (Index b = 0; b < size_; ++b) {
      const double* pivot = matrix_.data() + b * size_;
      if (!(pivot[b] > rivals_.floor[columns_[b]])) continue;
      const double inverse = 1 / pivot[b];
      const auto eliminate = [&](double* other, double share, Index from) {
        for (Index a = from; a < size_; ++a) other[a] -= share * pivot[a];
      };
      for (Index c = b + 1; c < size_; ++c) eliminate(matrix_.data() + c * size_, pivot[c] * inverse, c);
      for (Index t = 0; t < targets(); ++t) {
        double* right = right_.data() + t * size_;
        sum += right[b] * right[b] * inverse;
        eliminate(right, right[b] * inverse, b + 1);
      }
    }
    return sum;
  }

 private:
  Index targets() const { return rivals_.correlation.cols(); }

  const Groups& groups_;
  const Rivals& rivals_;
  const Index* columns_ = nullptr;
  Index size_ = 0;
  std::vector<double> matrix_;
  std::vector<double> right_;
  std::vector<double> along_;
};

}  // namespace

Departures::Departures(const Mat& inverse, const Mat& whitened, const Groups& members)
    : directions(inverse.cols(), inverse.rows()) {
  for (Index g = 0; g < members.count(); ++g) {
    Mat own = pick_rows(inverse, members.of(g)).transpose();
    own = own.cols() == 1 ? Mat(own.normalized()) : orthonormal_basis(own, 0);
    directions.middleCols(starts.back(), own.cols()) = own;
    starts.push_back(starts.back() + own.cols());
  }
  directions.conservativeResize(Eigen::NoChange, starts.back());
  lost = transposed_times(directions, whitened);
}

void Rivals::regress(const Groups& groups, const Mat& projections) {
  if (groups.packed_size() == count(groups.members) && groups.count() == count(groups.members)) {
    blocks -= pick_rows(projections.rowwise().squaredNorm(), groups.members);
    return;
  }
  for (Index g = 0; g < groups.count(); ++g) {
    const Mat own = pick_rows(projections, groups.of(g)).transpose();
    add_transposed_times(own, -own, groups.block(blocks, g));
  }
}

Vec addition_gains(const Groups& groups, const Rivals& rivals) {
  Vec gains(groups.count());
  parallel_ranges({0, groups.count()}, 1024, volume(16, groups.packed_size()), [&](Range part) {
    GroupSystem system(groups, rivals);
    for (Index g = part.begin; g < part.end; ++g) {
      if (groups.size(g) > 64) checkpoint();
      system.load(g);
      gains[g] = system.gain();
    }
  });
  return gains;
}

Mat exchange_falls(const Groups& groups, const Rivals& rivals, const Departures& departures) {
  Mat falls(groups.count(), departures.count());
  const double work = volume(16, groups.packed_size(), departures.lost.rows());
  parallel_for(departures.count(), work, [&](Index out) {
    GroupSystem system(groups, rivals);
    const double cost = departures.cost(out);
    for (Index g = 0; g < groups.count(); ++g) {
      if (groups.size(g) > 64) checkpoint();
      system.load(g);
      for (Index d = departures.starts[out]; d < departures.starts[out + 1]; ++d)
        system.release(departures, d);
      falls(g, out) = system.gain() - cost;
    }
  });
  return falls;
}

}  // namespace bestlin
