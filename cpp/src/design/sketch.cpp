#include "design/sketch.hpp"

#include <cstdlib>
#include <string>

#include "runtime/require.hpp"
#include "runtime/thresholds.hpp"

namespace bestlin {

void Sketch::write(Range /*rows*/, Range /*columns*/, VecRef /*squared_errors*/,
                   const kernels::Product& /*moments*/) {}

void Sketch::decode(const Vec& shift, double sum, VecRef product) const {
  product = product.cwiseProduct(step_) + sum * (base_ - shift);
}

bool sketch_pays(Index rows, Index columns) {
  const char* variable = std::getenv("BESTLIN_SCREEN");
  const std::string forced = variable != nullptr ? variable : "";
  require(forced.empty() || forced == "on" || forced == "off", "BESTLIN_SCREEN is '", forced,
          "'; set it to on or off, or unset it.");
  if (!forced.empty()) return forced == "on";
  // An X that stays in cache is quick enough as it is. Short lines would leave much memory to padding.
  return size_product(rows, columns) >= threshold(2e6, 0) && rows >= threshold(192, 0) &&
         columns >= threshold(256, 0);
}

Words::Words(Index rows, Vec steps)
    : steps_(std::move(steps)),
      stride_((ceil_div(rows, kernels::kWordPadding) | 1) * kernels::kWordPadding),
      memory_(std::make_unique<std::int16_t[]>(stride_ * steps_.size() + kernels::kWordPadding)),
      first_(memory_.get() + -reinterpret_cast<std::uintptr_t>(memory_.get()) % 64 / 2) {}

Words::Words(MatRef values) : Words(values.rows(), Vec(values.cols())) {
  parallel_for(values.cols(), size_product(16, values.size()), [&](Index c) {
    steps_[c] = std::max(values.col(c).cwiseAbs().maxCoeff() / kernels::kLargestWord, 1e-300);
    const double step = steps_[c];
    const double inverse = 1 / step;
    const Index rows = values.rows();
    double* entries = values.col(c).data();
    std::int16_t* words = column(c);
    for (Index i = 0; i < rows; ++i) {
      // Truncating a positive number rounds it, in a form that every compiler vectorises.
      const int word = static_cast<int>(entries[i] * inverse + (kernels::kLargestWord + 1.5)) -
                       (kernels::kLargestWord + 1);
      words[i] = static_cast<std::int16_t>(word);
      entries[i] = word * step;
    }
  });
}

}  // namespace bestlin
