// A number with more digits than a double, for sums that cancel.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

namespace bestlin {

// The sum of two doubles, of which the second gathers what rounding takes from the first.
class DoublePair {
 public:
  DoublePair(double high = 0, double low = 0) : high_(high), low_(low) {}

  // The error of an infinite sum is NaN.
  explicit operator double() const { return std::isfinite(high_) ? high_ + low_ : high_; }

  friend DoublePair operator+(DoublePair a, DoublePair b) {
    const double sum = a.high_ + b.high_;
    const double from_b = sum - a.high_;
    return {sum, (a.high_ - (sum - from_b)) + (b.high_ - from_b) + (a.low_ + b.low_)};
  }
  friend DoublePair operator-(DoublePair a, DoublePair b) { return a + DoublePair(-b.high_, -b.low_); }
  friend DoublePair operator*(DoublePair a, DoublePair b) {
    const double product = a.high_ * b.high_;
    return {product, std::fma(a.high_, b.high_, -product) + a.high_ * b.low_ + a.low_ * (b.high_ + b.low_)};
  }
  DoublePair& operator+=(DoublePair other) { return *this = *this + other; }
  DoublePair& operator-=(DoublePair other) { return *this = *this - other; }
  DoublePair& operator*=(DoublePair other) { return *this = *this * other; }

 private:
  double high_;
  double low_;
};

// On Apple's processors, and with Microsoft's libraries, a long double is only a double.
using Wide = std::conditional_t<(std::numeric_limits<long double>::digits > 53), long double, DoublePair>;

}  // namespace bestlin
