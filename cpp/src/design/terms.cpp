#include "design/terms.hpp"

#include <utility>

#include "bestlin/fit.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// A fit holds a dozen or so doubles for each term, and more for each chosen one.
constexpr Index kMostTerms = 20'000'000;
constexpr int kHighestDegree = 100;

// The number of rising lists of `length` numbers drawn from `choices`.
double multisets(Index choices, int length) {
  double ways = 1;
  for (int i = 1; i <= length; ++i) ways = ways * volume(choices + i - 1) / i;
  return ways;
}

Index ways(Index choices, int length) { return static_cast<Index>(multisets(choices, length)); }

// How many terms of this length begin with a factor from `first` up to, but not including, `factor`.
Index passed_over(Index columns, Index first, Index factor, int length) {
  return ways(columns - first, length) - ways(columns - factor, length);
}

}  // namespace

Index term_count(Index columns, int degree) {
  require(degree >= 1 && degree <= kHighestDegree, "degree is ", degree, "; it must be from 1 to ",
          kHighestDegree, ".");
  if (degree == 1) return columns;
  const double terms = multisets(columns + 1, degree) - 1;
  require(terms <= kMostTerms, "degree=", degree, " on ", columns, " columns gives ", terms,
          " terms, above the limit of ", kMostTerms, "; lower the degree or drop columns.");
  return static_cast<Index>(terms);
}

std::vector<Index> term_factors(Index term, Index columns, int degree) {
  const Index terms = term_count(columns, degree);
  require(term >= 0 && term < terms, "There is no term ", term, "; terms are numbered from 0 to ", terms - 1,
          ".");
  int length = 1;
  for (; term >= ways(columns, length); ++length) term -= ways(columns, length);
  Indices factors;
  for (Index first = 0; length > 0; --length, first = factors.back()) {
    Index low = first;
    for (Index high = columns; high - low > 1;) {
      const Index middle = (low + high) / 2;
      (passed_over(columns, first, middle, length) <= term ? low : high) = middle;
    }
    term -= passed_over(columns, first, low, length);
    factors.push_back(low);
  }
  return factors;
}

Index term_of(Indices factors, Index columns) {
  std::sort(factors.begin(), factors.end());
  auto length = static_cast<int>(factors.size());
  Index term = length > 1 ? term_count(columns, length - 1) : 0;
  Index first = 0;
  for (const Index factor : factors)
    term += passed_over(columns, std::exchange(first, factor), factor, length--);
  return term;
}

}  // namespace bestlin
