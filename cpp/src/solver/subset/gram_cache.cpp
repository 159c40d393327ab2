#include "solver/subset/gram_cache.hpp"

namespace bestlin {

void GramCache::ask(const Objective& objective, Indices columns, std::vector<Probe>& probes) {
  sort_unique(columns);
  // A column that has just left often comes back, so some are kept for nothing.
  if (!columns.empty() && held_.size() > 2 * columns.size()) {
    for (auto entry = held_.begin(); entry != held_.end();) {
      entry = std::binary_search(columns.begin(), columns.end(), entry->first) ? std::next(entry)
                                                                               : held_.erase(entry);
    }
  }
  asked_ = filtered(std::move(columns), [&](Index column) { return held_.count(column) == 0; });
  for (const Index column : asked_) {
    Probe& probe = probes.emplace_back(objective.column_probe(column));
    probe.is_rough = is_rough_;
    if (is_rough_) objective.centre(probe);  // The bounds on its errors are for a unit vector.
  }
}

std::vector<const double*> GramCache::columns(const Indices& support) const {
  std::vector<const double*> found;
  for (const Index column : support) found.push_back(held_.at(column).values().data());
  return found;
}

std::vector<Answer> GramCache::answers(const Indices& support) const {
  std::vector<Answer> found;
  for (const Index column : support) found.push_back(held_.at(column));
  return found;
}

Mat cross_block(const std::vector<const double*>& gram_columns, const Indices& rows) {
  Mat cross(count(rows), count(gram_columns));
  for (Index i = 0; i < cross.cols(); ++i) {
    for (Index j = 0; j < cross.rows(); ++j) cross(j, i) = gram_columns[i][rows[j]];
  }
  return cross;
}

}  // namespace bestlin
