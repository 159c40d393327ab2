// Genotypes are their own sketch: a byte is kCallStep for each copy of allele 2. Only a missing call is
// rounded.
#include <cmath>

#include "design/calls.hpp"

namespace bestlin {
namespace {

class CallSketch final : public Sketch {
 public:
  explicit CallSketch(std::shared_ptr<const Calls> calls) : calls_(std::move(calls)) {
    base_.setConstant(calls_->columns(), 2);
    step_.setConstant(calls_->columns(), -1.0 / kernels::kCallStep);
  }

  // The pass has counted every variant. The rows have no more missing calls than the file.
  void finish(const ConstVecRef& /*squared_errors*/) override {
    errors_.resize(calls_->columns());
    missing_.resize(calls_->columns());
    for (Index j = 0; j < calls_->columns(); ++j) {
      const double steps = (2 - calls_->census().mean(j)) * kernels::kCallStep;
      missing_[j] = static_cast<std::uint8_t>(std::lround(steps));
      const Index rounded = std::min(calls_->census().missing(j), calls_->rows());
      errors_[j] =
          (std::abs(steps - missing_[j]) + 1e-9) / kernels::kCallStep * std::sqrt(size_product(rounded));
    }
  }

  Index block_rows(Index right_columns) const override { return calls_->block_rows(right_columns); }

  Vec correlate(Range rows, MatRef right, MatRef out) const override {
    const Strip strip(*calls_, rows, 1 + size_product(right.cols()) / 4);
    const Words words = arranged(Words(right), rows.size(), strip);
    const double work = size_product(strip.length(), calls_->columns(), 2 + right.cols()) / 4;
    parallel_ranges({0, calls_->columns()}, 256, work, [&](Range part) {
      const Strip::Panel panel = strip.panel(sequence(part.begin, part.end));
      constexpr Index kVectors = 64;  // They stay in the L2 cache.
      for (Index c = 0; c < right.cols(); c += kVectors) {
        kernels::active_for_bytes().correlate_calls({panel.lines, &missing_[part.begin], words.column(c),
                                                     words.stride(), std::min(kVectors, right.cols() - c),
                                                     &words.steps()[c], &out(part.begin, c),
                                                     out.outerStride()});
      }
    });
    return words.steps();
  }

 private:
  // In the order of a CallByteProduct.
  static Words arranged(const Words& plain, Index rows, const Strip& strip) {
    constexpr Index kGroup = kernels::kCallGroup;
    Indices places(rows);
    for (Index i = 0; i < rows; ++i) {
      const Index place = strip.place(i);
      places[i] = place / kGroup * kGroup + place % 8 * (kGroup / 8) + place % kGroup / 8;
    }
    Words words(ceil_div(strip.length(), kGroup) * kGroup, plain.steps());
    for (Index c = 0; c < plain.steps().size(); ++c) {
      for (Index i = 0; i < rows; ++i) words.column(c)[places[i]] = plain.column(c)[i];
    }
    return words;
  }

  std::shared_ptr<const Calls> calls_;
  std::vector<std::uint8_t> missing_;
};

}  // namespace

std::unique_ptr<Sketch> make_call_sketch(std::shared_ptr<const Calls> calls) {
  return std::make_unique<CallSketch>(std::move(calls));
}

}  // namespace bestlin
