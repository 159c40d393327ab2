#include "objective/moments.hpp"

#include <cmath>

#include "bestlin/result.hpp"
#include "design/design.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// Sums of squares must leave room for the products and ratios that the solvers form from them.
constexpr double kLargestSquares = 1e250;
constexpr double kSmallestSquares = 1e-250;
constexpr double kMostCancellation = 1e3;  // Three digits.

double last_digits(double value, double weight) { return std::pow(4 * kEpsilon * value, 2) * weight; }

// Returns whether it moved the shift.
bool recentre(double sum, double squares, double weight, double& shift) {
  const double mean = sum / weight;
  if (squares <= kMostCancellation * (squares - sum * mean) || squares <= last_digits(shift, weight))
    return false;
  // What a huge shift leaves of a small mean is noise, and zero is the better guess.
  shift = std::abs(shift + mean) < 1e-12 * std::abs(shift) ? 0.0 : shift + mean;
  return true;
}

}  // namespace

void check_moments(const Moments& moments) {
  const double weight = moments.weight;
  require(weight > 0,
          "The rows to fit, or those of a training fold, are none or have weights that are all zero; "
          "give at least one row a positive weight.");
  require(weight > 1e-100 && weight < 1e100, "The sample weights sum to ", weight,
          "; rescale them to be nearer 1.");
  for (Index t = 0; t < moments.target_sums.size(); ++t) {
    const double squares = moments.target_squares[t];
    require(
        squares < kLargestSquares &&
            (squares > kSmallestSquares || (squares == 0 && moments.target_sums[t] == 0)),
        "The values of y are too large or too small to square; rescale them to between 1e-100 and 1e100.");
  }
  for (Index j = 0; j < moments.sums().size(); ++j) {
    const double squares = moments.squares()[j];
    if (squares > kSmallestSquares && squares < kLargestSquares) continue;
    if (!std::isfinite(moments.sums()[j])) throw ColumnError(j, kNotFinite);
    if (squares != 0 || !moments.by_column.row(j).isZero(0)) {
      throw ColumnError(
          j, "has values too large or too small to square; rescale it to between 1e-100 and 1e100.");
    }
  }
}

double spread(double sum, double squares, double shift, double weight) {
  const double mean = sum / weight;
  const double centred = squares - sum * mean;
  return centred > std::max(1e-12 * squares, last_digits(shift + mean, weight)) ? centred : 0.0;
}

std::optional<Shifts> better_shifts(const Moments& moments, const Shifts& shifts) {
  const double weight = moments.weight;
  std::optional<Shifts> better;
  for (Index j = 0; j < shifts.x.size(); ++j) {
    double shift = shifts.x[j];
    if (!recentre(moments.sums()[j], moments.squares()[j], weight, shift)) continue;
    (better ? *better : better.emplace(shifts)).x[j] = shift;
  }
  for (Index t = 0; t < moments.target_sums.size(); ++t) {
    double shift = shifts.y[t];
    if (recentre(moments.target_sums[t], moments.target_squares[t], weight, shift))
      (better ? *better : better.emplace(shifts)).y[t] = shift;
  }
  return better;
}

}  // namespace bestlin
