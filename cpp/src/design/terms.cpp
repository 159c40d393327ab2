#include "design/terms.hpp"

#include <utility>

#include "bestlin/fit.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

// A fit holds a dozen or so doubles for each term, and more for each chosen one.
constexpr Index kMostTerms = 20'000'000;
constexpr int kHighestDegree = 100;

// The number of rising lists of `length` numbers drawn from `choices`.
double rising_lists(Index choices, int length, bool distinct) {
  double ways = 1;
  for (int i = 1; i <= length; ++i)
    ways = ways * size_product(distinct ? std::max<Index>(choices - i + 1, 0) : choices + i - 1) / i;
  return ways;
}

double count_terms(Index columns, Monomials monomials) {
  double terms = 0;
  for (int length = 1; length <= monomials.degree; ++length)
    terms += rising_lists(columns, length, monomials.interaction_only);
  return terms;
}

}  // namespace

Terms::Terms(Index columns, Monomials monomials) : columns_(columns), monomials_(monomials) {
  const int degree = monomials.degree;
  require(degree >= 1 && degree <= kHighestDegree, "degree is ", degree, "; it must be from 1 to ",
          kHighestDegree, ".");
  const double terms = count_terms(columns, monomials);
  require(degree == 1 || terms <= kMostTerms, "degree=", degree, " on ", columns, " columns gives ", terms,
          " terms, above the limit of ", kMostTerms, "; lower the degree or drop columns.");
  size_ = static_cast<Index>(terms);
}

Terms Terms::numbering(Index terms, Monomials monomials) {
  Index low = 0;
  for (Index high = terms + 1; high - low > 1;) {
    const Index middle = (low + high) / 2;
    (count_terms(middle, monomials) <= size_product(terms) ? low : high) = middle;
  }
  return {low, monomials};
}

Index Terms::up_to(int degree) const {
  return static_cast<Index>(count_terms(columns_, {degree, monomials_.interaction_only}));
}

// How many terms of this length begin with a factor from `first` up to, but not including, `factor`.
Index Terms::passed_over(Index first, Index factor, int length) const {
  return static_cast<Index>(rising_lists(columns_ - first, length, monomials_.interaction_only) -
                            rising_lists(columns_ - factor, length, monomials_.interaction_only));
}

Indices Terms::factors(Index term) const {
  require(term >= 0 && term < size_, "There is no term ", term, "; terms are numbered from 0 to ", size_ - 1,
          ".");
  int length = 1;
  for (; term >= passed_over(0, columns_, length); ++length) term -= passed_over(0, columns_, length);
  Indices found;
  for (Index first = 0; length > 0; --length, first = after(found.back())) {
    Index low = first;
    for (Index high = columns_; high - low > 1;) {
      const Index middle = (low + high) / 2;
      (passed_over(first, middle, length) <= term ? low : high) = middle;
    }
    term -= passed_over(first, low, length);
    found.push_back(low);
  }
  return found;
}

Index Terms::number(Indices factors) const {
  std::sort(factors.begin(), factors.end());
  auto length = static_cast<int>(factors.size());
  Index term = up_to(length - 1);
  Index first = 0;
  for (const Index factor : factors)
    term += passed_over(std::exchange(first, after(factor)), factor, length--);
  return term;
}

Indices Terms::divisors(Index term) const {
  if (term < columns_) return {};
  std::vector<Indices> products{{}};
  for (const Index factor : factors(term)) {
    for (Index i = 0, known = count(products); i < known; ++i)
      products.push_back(joined(products[i], {factor}));
    std::sort(products.begin(), products.end());
    products.erase(std::unique(products.begin(), products.end()), products.end());
  }
  Indices found;
  for (Index i = 1; i < count(products); ++i) found.push_back(number(products[i]));
  return filtered(std::move(found), [&](Index divisor) { return divisor != term; });
}

Indices Terms::in_sources(const Indices& sources) const {
  if (monomials_.degree == 1) return sources;
  const Terms coarse(*std::max_element(sources.begin(), sources.end()) + 1, monomials_);
  Indices numbers(size_);
  for (Index term = 0; term < size_; ++term) {
    if (term % 4096 == 0) checkpoint();
    Indices own = pick(sources, factors(term));
    // Two levels of one column have a product of zero, which may as well count with the column.
    if (monomials_.interaction_only) sort_unique(own);
    numbers[term] = coarse.number(std::move(own));
  }
  return numbers;
}

Index term_count(Index columns, int degree, bool interaction_only) {
  return Terms(columns, {degree, interaction_only}).size();
}

std::vector<Index> term_factors(Index term, Index columns, int degree, bool interaction_only) {
  return Terms(columns, {degree, interaction_only}).factors(term);
}

Index term_number(const std::vector<Index>& factors, Index columns, int degree, bool interaction_only) {
  const Terms terms(columns, {degree, interaction_only});
  Indices distinct = factors;
  sort_unique(distinct);
  require(!factors.empty() && count(factors) <= degree && distinct.front() >= 0 &&
              distinct.back() < columns && (!interaction_only || distinct.size() == factors.size()),
          "These factors make no term; give 1 to ", degree, interaction_only ? " distinct" : "",
          " columns, numbered from 0 to ", columns - 1, ".");
  return terms.number(factors);
}

std::vector<Index> term_groups(const std::vector<Index>& column_groups, int degree, bool interaction_only) {
  require(!column_groups.empty() && *std::min_element(column_groups.begin(), column_groups.end()) >= 0,
          "Give each column the number of its group, 0 or more.");
  return Terms(count(column_groups), {degree, interaction_only}).in_sources(column_groups);
}

}  // namespace bestlin
