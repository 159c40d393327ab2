// The genotypes of a PLINK file, read in place.
#include "design/calls.hpp"
#include "design/storage.hpp"
#include "linalg/aligned.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

using CodeValues = Eigen::Matrix<double, kernels::kCodes, Eigen::Dynamic>;

// The vectors of a product, moved to their places in a strip. Those of zeros and ones, such as the weights of
// a fold, only count codes, which takes a fraction of the time.
class StripVectors {
 public:
  StripVectors(const Strip& strip, const ConstMatRef& right, Index squared)
      : first_squared_(right.cols() - squared), memory_(ceil_div(strip.length(), 8) * 8, right.cols()) {
    auto vectors = memory_.values();
    first_ = vectors.data();
    stride_ = vectors.outerStride();
    for (Index c = 0; c < right.cols(); ++c) {
      auto vector = vectors.col(count(multiplied_));
      vector.setZero();
      for (Index i = 0; i < right.rows(); ++i) vector[strip.place(i)] += right(i, c);
      if (!(vector.array() == 0 || vector.array() == 1).all()) {
        multiplied_.push_back(c);
        continue;
      }
      std::vector<std::uint8_t> bits = call_mask(vector);
      auto mask = std::find_if(masks_.begin(), masks_.end(), [&](const Mask& m) { return m.bits == bits; });
      if (mask == masks_.end()) mask = masks_.insert(mask, {std::move(bits), vector.sum(), {}});
      mask->columns.push_back(c);
    }
  }

  Index multiplied() const { return count(multiplied_); }

  // out += Xᵀ right, for lines whose codes have these values.
  void correlate(const kernels::CallLines& lines, const CodeValues& values, MatRef out) const {
    const kernels::CallTable& kernel = kernels::active().calls;
    const CodeValues squares = values.cwiseAbs2();
    Indices counts(3 * lines.count);
    for (const Mask& mask : masks_) {
      kernel.tally(lines, mask.bits.data(), counts.data());
      for (const Index c : mask.columns) {
        const CodeValues& of = c < first_squared_ ? values : squares;
        for (Index j = 0; j < lines.count; ++j) {
          const Index* some = &counts[3 * j];
          out(j, c) += of(0, j) * (mask.ones - size_product(some[0] + some[1] + some[2])) +
                       of(1, j) * size_product(some[0]) + of(2, j) * size_product(some[1]) +
                       of(3, j) * size_product(some[2]);
        }
      }
    }
    Mat sums = Mat::Zero(lines.count, multiplied());
    const Index plain = position_in(multiplied_, first_squared_);
    kernel.correlate({lines, values.data(), first_, stride_, plain, sums.data(), lines.count});
    kernel.correlate({lines, squares.data(), first_ + plain * stride_, stride_, multiplied() - plain,
                      sums.data() + plain * lines.count, lines.count});
    for (Index c = 0; c < multiplied(); ++c) out.col(multiplied_[c]) += sums.col(c);
  }

 private:
  struct Mask {
    std::vector<std::uint8_t> bits;
    double ones;
    Indices columns;
  };

  Index first_squared_;
  AlignedMat memory_;
  const double* first_;
  Index stride_;
  Indices multiplied_;  // The columns of `right` that memory_ holds.
  std::vector<Mask> masks_;
};

class PlinkDesign final : public Design {
 public:
  explicit PlinkDesign(std::shared_ptr<const Calls> calls)
      : Design(calls->rows(), calls->columns()), calls_(std::move(calls)) {}

  void gather(const Indices& rows, const Indices& columns, MatRef out) const override {
    constexpr Index kAhead = 8;
    const Indices places = calls_->places(rows);
    const Index height = count(places);
    if (height == 0) return;
    // The kernel takes a run of consecutive samples, from a whole byte on.
    Range run{height, height};
    if (std::adjacent_find(places.begin(), places.end(), [](Index a, Index b) { return b != a + 1; }) ==
        places.end()) {
      run.begin = std::min((4 - places[0] % 4) % 4, height);
      run.end = run.begin + (height - run.begin) / 8 * 8;
    }
    const auto unpack = kernels::active().calls.unpack;
    for (Index j = 0; j < count(columns); ++j) {
      if (j + kAhead < count(columns)) {
        const std::uint8_t* ahead = calls_->line(columns[j + kAhead]);
        __builtin_prefetch(ahead + places[0] / 4);
        __builtin_prefetch(ahead + places.back() / 4);
      }
      const std::uint8_t* line = calls_->line(columns[j]);
      // A look at one row, as for a shift, should not cost a pass to count every variant.
      const bool needs_mean = height > 1 || code_at(line, places[0]) == kMissingCall;
      const Eigen::Vector4d values =
          values_of(columns[j], needs_mean ? calls_->census().mean(columns[j]) : 0);
      double* to = out.col(j).data();
      for (Index i = 0; i < run.begin; ++i) to[i] = values[code_at(line, places[i])];
      if (run.size() > 0) unpack(line + places[run.begin] / 4, run.size(), values.data(), to + run.begin);
      for (Index i = run.end; i < height; ++i) to[i] = values[code_at(line, places[i])];
    }
  }

  void correlate(Range rows, const ConstMatRef& right, Index squared, MatRef out) const override {
    correlate_listed(rows, nullptr, right, squared, out);
  }

  Vec correlate_some(const Indices& columns, const Vec& right) const override {
    Vec sums = Vec::Zero(count(columns));
    if (!columns.empty()) correlate_listed({0, rows()}, &columns, right, 0, sums);
    return sums;
  }

  // The words of a repeated sample would add up to more than a word may hold.
  std::unique_ptr<Sketch> sketch() const override {
    return sketch_pays(rows(), columns()) && !calls_->repeats_a_sample() ? make_call_sketch(calls_) : nullptr;
  }

  // With few columns, the threads need blocks of rows to share.
  Index block_rows(Index right_columns) const override {
    return columns() > 2 * kWidest ? calls_->block_rows(right_columns) : Design::block_rows(right_columns);
  }

  std::unique_ptr<Design> take(const Indices& rows) const override {
    return std::make_unique<PlinkDesign>(std::make_shared<const Calls>(*calls_, rows));
  }

 private:
  static constexpr Index kWidest = 128;  // Of a panel.

  std::unique_ptr<Design> able_to_apply(const Vec& /*shift*/) const override {
    return std::make_unique<PlinkDesign>(calls_);
  }

  Eigen::Vector4d values_of(Index column, double mean) const {
    const double by = shift()[column];
    return {2 - by, mean - by, 1 - by, -by};
  }

  // `out` has a row for each listed column, or for each column if there is no list.
  void correlate_listed(Range rows, const Indices* listed, const ConstMatRef& right, Index squared,
                        MatRef out) const {
    const Index total = listed != nullptr ? count(*listed) : columns();
    const Strip strip(*calls_, rows, size_product(1 + right.cols()));
    const StripVectors vectors(strip, right, squared);
    // A panel is counted and then multiplied, so it should stay in the L2 cache. Many vectors matter more.
    const Index cached = vectors.multiplied() > 2 ? kWidest : (Index{1} << 18) / strip.length() * 4;
    const Index width = std::clamp<Index>(std::min(cached, ceil_div(total, 32) * 4), 16, kWidest);
    parallel_ranges(
        {0, total}, width, size_product(strip.length(), total, 2 + right.cols()), [&](Range part) {
          Indices some = sequence(part.begin, part.end);
          if (listed != nullptr) some = pick(*listed, some);
          calls_->census().prepare(some);
          CodeValues values(kernels::kCodes, part.size());
          for (Index j = 0; j < part.size(); ++j)
            values.col(j) = values_of(some[j], calls_->census().mean(some[j]));
          vectors.correlate(strip.panel(some).lines, values, out.middleRows(part.begin, part.size()));
        });
  }

  std::shared_ptr<const Calls> calls_;
};

}  // namespace

std::unique_ptr<Design> make_plink_design(const MatrixView& X) {
  auto variants = std::make_unique<PlinkDesign>(std::make_shared<const Calls>(X));
  if (X.covariate_columns() == 0) return variants;
  require(X.covariates->rows == X.rows, "X has ", X.rows, " rows but its covariates have ",
          X.covariates->rows, "; give them a row for each selected sample.");
  std::unique_ptr<Design> covariates = make_design(*X.covariates, 1);
  if (variants->columns() == 0) return covariates;
  return make_joined_design(std::move(variants), std::move(covariates));
}

}  // namespace bestlin
