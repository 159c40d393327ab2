#include "stats/posterior/gram_columns.hpp"

#include "linalg/products.hpp"

namespace bestlin {

GramColumns::GramColumns(const Objective& objective) : objective_(objective) {
  // The chains visit about a thousand columns, and each of those costs twice its share of the whole.
  constexpr Index kLargestWhole = 2500;
  if (objective.features() <= kLargestWhole) {
    whole_ = from_rows(sequence(0, objective.features()));
  } else {
    held_.resize(objective.features());
  }
}

Mat GramColumns::from_rows(const Indices& columns) const {
  Mat block = std::move(objective_.rows().grams({{objective_.row_set(), columns, count(columns)}})[0]);
  objective_.standardise_gram(columns, block);
  return block;
}

Mat GramColumns::among(const Indices& columns) const {
  return is_whole() || columns.empty() ? pick_block(whole_, columns, columns) : from_rows(columns);
}

Mat GramColumns::columns(const Indices& wanted) {
  Mat all(objective_.features(), count(wanted));
  Index next = 0;
  visit(wanted, [&](Index, const double* gram) { std::copy_n(gram, all.rows(), all.col(next++).data()); });
  return all;
}

Mat GramColumns::products(const Mat& beta) const {
  if (is_whole()) return transposed_times(whole_, beta);
  const Indices varying = objective_.varying_columns();
  return objective_.products(varying, pick_rows(beta, varying));
}

void GramColumns::fetch(Indices wanted) {
  sort_unique(wanted);
  const Indices missing = filtered(wanted, [&](Index j) { return find(j) == nullptr; });
  for (auto unseen = arrivals_.size();
       unseen > 0 && size_product(arrivals_.size() + missing.size()) > size_product(2, capacity());
       --unseen) {
    const Index oldest = arrivals_.front();
    arrivals_.pop_front();
    if (std::binary_search(wanted.begin(), wanted.end(), oldest)) {
      arrivals_.push_back(oldest);
    } else {
      held_[oldest] = Vec();
    }
  }
  parallel_ranges({0, count(missing)}, capacity(), 0, [&](Range batch) {
    std::vector<Probe> probes;
    for (Index i = batch.begin; i < batch.end; ++i) probes.push_back(objective_.column_probe(missing[i]));
    Mat answers = objective_.rows().gradients(probes, false);
    parallel_for(batch.size(), size_product(16, answers.size()), [&](Index i) {
      objective_.standardise(answers.col(i));
      held_[missing[batch.begin + i]] = answers.col(i).head(objective_.features());
    });
  });
  arrivals_.insert(arrivals_.end(), missing.begin(), missing.end());
}

void GramColumns::visit(const Indices& columns, const std::function<void(Index, const double*)>& use) {
  parallel_ranges({0, count(columns)}, capacity(), 0, [&](Range batch) {
    const Indices some = slice(columns, batch);
    fetch(some);
    for (const Index j : some) use(j, find(j));
  });
}

}  // namespace bestlin
