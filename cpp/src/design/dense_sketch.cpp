// The sketch of a dense X: a copy with each column's error measured, or X itself if it holds bytes.
#include "design/storage.hpp"

namespace bestlin {
namespace {

// The bytes span this many standard deviations. What lies beyond is clipped, and counts as error.
constexpr double kSketchSpan = 10;

// A few short runs of rows, which cost few cache lines in either order.
Indices sample_rows(Index rows) {
  constexpr Index kRun = 8;
  const Index runs = std::clamp<Index>(rows / 512, 4, 32);
  if (rows <= runs * kRun) return sequence(0, rows);
  Indices sample;
  for (Index run = 0; run < runs; ++run) {
    const Index first = rows * run / runs / kRun * kRun;
    sample = joined(std::move(sample), sequence(first, first + kRun));
  }
  return sample;
}

class DenseSketch final : public Sketch {
 public:
  DenseSketch(const MatrixView& view, const Design& design);

  bool is_by_rows() const override { return view_.order == Order::row_major; }
  void write(Range rows, Range columns, VecRef squared_errors, const kernels::Product& moments) override;
  void finish(const ConstVecRef& squared_errors) override;
  Vec correlate(Range rows, MatRef right, MatRef out) const override;

  // Tall blocks of many vectors would not stay in cache between their rounding and their product.
  Index block_rows(Index right_columns) const override {
    return view_.rows > 8192 ? std::clamp<Index>(32768 / right_columns / 128 * 128, 1024, 4096) : view_.rows;
  }

 private:
  MatrixView view_;
  std::unique_ptr<std::uint8_t[]> copy_;
  const std::uint8_t* bytes_;
  Index stride_;
  Vec inverse_step_;
};

DenseSketch::DenseSketch(const MatrixView& view, const Design& design)
    : view_(view), bytes_(static_cast<const std::uint8_t*>(view.values)), stride_(view.stride) {
  const Index p = view.columns;
  if (view.scalar == Scalar::int8 || view.scalar == Scalar::uint8) {
    base_.setConstant(p, view.scalar == Scalar::int8 ? -128.0 : 0.0);
    step_.setOnes(p);
    errors_.setZero(p);
    return;
  }
  const Indices sample = sample_rows(view.rows);
  base_.resize(p);
  step_.resize(p);
  parallel_ranges({0, p}, 256, size_product(16, count(sample), p), [&](Range part) {
    Mat values(count(sample), part.size());
    design.gather(sample, sequence(part.begin, part.end), values);
    for (Index j = 0; j < part.size(); ++j) {
      const double mean = values.col(j).mean();
      base_[part.begin + j] = design.shift()[part.begin + j] + mean;
      step_[part.begin + j] = kSketchSpan / 255 * std::sqrt((values.col(j).array() - mean).square().mean());
    }
  });
  // A column that has not varied yet is most likely on its neighbour's scale.
  for (Index j = 0; j < p; ++j) {
    if (!(step_[j] > 1e-140 && step_[j] < 1e140)) step_[j] = j > 0 ? step_[j - 1] : kSketchSpan / 255;
  }
  base_ -= 128 * step_;
  inverse_step_ = step_.cwiseInverse();
  stride_ = (ceil_div(is_by_rows() ? p : view.rows, 16) | 1) * 16;  // Lines must not compete for cache sets.
  const Index size = stride_ * (is_by_rows() ? view.rows : p);
  copy_.reset(new std::uint8_t[size]);
  prefer_huge_pages(copy_.get(), size);
  bytes_ = copy_.get();
}

void DenseSketch::write(Range rows, Range columns, VecRef squared_errors, const kernels::Product& moments) {
  const Range lines = is_by_rows() ? rows : columns;
  const Range run = is_by_rows() ? columns : rows;
  const void* first = with_scalar(view_.scalar, [&](auto* type) -> const void* {
    return static_cast<decltype(type)>(view_.values) + lines.begin * view_.stride + run.begin;
  });
  kernels::active().encode[static_cast<int>(view_.order)][static_cast<int>(view_.scalar)](
      {first, view_.stride, lines.size(), run.size(), &base_[columns.begin], &inverse_step_[columns.begin],
       &copy_[lines.begin * stride_ + run.begin], stride_, &squared_errors[columns.begin], moments});
}

void DenseSketch::finish(const ConstVecRef& squared_errors) {
  // The margin covers the rounding in measuring them.
  errors_ = step_.array() *
            (squared_errors.array().sqrt() * (1 + 1e-6) + 1e-9 * std::sqrt(size_product(view_.rows)));
}

Vec DenseSketch::correlate(Range rows, MatRef right, MatRef out) const {
  const Words words(right);
  const auto kernel = kernels::active_for_bytes().correlate[static_cast<int>(view_.order)];
  // Few vectors stream best in long runs. With many, the panel's sums must stay in cache.
  const Index widest = !is_by_rows() ? 256 : right.cols() <= 4 ? 4096 : 512;
  const Index width = ceil_div(view_.columns, 2 * ceil_div(view_.columns, 2 * widest) * 64) * 64;
  parallel_ranges({0, view_.columns}, width, size_product(rows.size(), view_.columns, 2 + right.cols()) / 4,
                  [&](Range panel) {
                    const Range lines = is_by_rows() ? rows : panel;
                    const Range run = is_by_rows() ? panel : rows;
                    constexpr Index kVectors = 64;  // They stay in the L2 cache.
                    for (Index c = 0; c < right.cols(); c += kVectors) {
                      kernel({bytes_ + lines.begin * stride_ + run.begin, stride_, lines.size(), run.size(),
                              view_.scalar == Scalar::int8, words.column(c), words.stride(),
                              std::min(kVectors, right.cols() - c), &words.steps()[c], &out(panel.begin, c),
                              out.outerStride()});
                    }
                  });
  return words.steps();
}

}  // namespace

std::unique_ptr<Sketch> make_dense_sketch(const MatrixView& X, const Design& design) {
  return std::make_unique<DenseSketch>(X, design);
}

}  // namespace bestlin
