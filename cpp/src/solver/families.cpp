#include "solver/families.hpp"

namespace bestlin {

std::vector<Task> Family::tasks(const Solution& start) const {
  std::vector<Task> all;
  all.reserve(members.size());
  for (Index m = 0; m < count(members); ++m) all.push_back({&traits(m), candidates[m].ridge, start});
  return all;
}

std::vector<Family> form_families(const Candidates& candidates) {
  Indices order = sequence(0, candidates.size());
  const auto key = [&](Index c) { return std::pair(candidates[c].ridge, candidates.traits(c).size); };
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  std::vector<Family> families;
  for (const Index c : order) {
    auto family = std::find_if(families.begin(), families.end(), [&](const Family& other) {
      return is_same_family(other.traits(0), candidates.traits(c));
    });
    if (family == families.end()) family = families.emplace(family);
    family->members.push_back(c);
    family->candidates.add(candidates.traits(c), candidates[c].ridge);
  }
  return families;
}

std::vector<Task*> Job::pointers() {
  std::vector<Task*> all;
  all.reserve(tasks.size());
  for (Task& task : tasks) all.push_back(&task);
  return all;
}

}  // namespace bestlin
