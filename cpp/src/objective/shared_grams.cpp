#include "objective/shared_grams.hpp"

#include <iterator>
#include <unordered_map>

namespace bestlin {
namespace {

// Rows whose weights in the row sets stand in the same proportions.
struct RowClass {
  std::map<Index, double> shares;
  Indices rows;
  std::vector<double> weights;
};

// Empty if there would be more than `limit`.
std::vector<RowClass> classify(const std::map<Index, Vec>& weights, Index rows, Index limit) {
  std::map<std::vector<double>, Index> places;
  std::vector<RowClass> classes;
  std::vector<double> shares;
  for (Index i = 0; i < rows; ++i) {
    shares.clear();
    for (const auto& entry : weights) shares.push_back(entry.second[i]);
    const double largest = *std::max_element(shares.begin(), shares.end());
    if (largest == 0) continue;
    for (double& share : shares) share /= largest;
    const auto [place, is_new] = places.try_emplace(shares, count(classes));
    if (is_new) {
      if (count(classes) == limit) return {};
      classes.emplace_back();
      for (const auto& entry : weights) classes.back().shares[entry.first] = entry.second[i] / largest;
    }
    classes[place->second].rows.push_back(i);
    classes[place->second].weights.push_back(largest);
  }
  return classes;
}

// One request that covers all the others.
GramRequest cover(const std::vector<GramRequest>& requests) {
  Indices all;
  Indices fresh;
  for (const GramRequest& request : requests) {
    all.insert(all.end(), request.columns.begin(), request.columns.end());
    fresh.insert(fresh.end(), request.columns.end() - request.fresh, request.columns.end());
  }
  sort_unique(all);
  sort_unique(fresh);
  GramRequest whole{0, {}, count(fresh)};
  std::set_difference(all.begin(), all.end(), fresh.begin(), fresh.end(), std::back_inserter(whole.columns));
  whole.columns.insert(whole.columns.end(), fresh.begin(), fresh.end());
  return whole;
}

// Work for each row, with the cost of gathering it.
double row_cost(const GramRequest& request) {
  return size_product(count(request.columns), 32 + request.fresh) -
         size_product(request.fresh, request.fresh) / 2;
}

std::vector<Mat> sum_by_class(const Design& design, const std::vector<GramRequest>& requests,
                              const GramRequest& whole, const std::vector<RowClass>& classes) {
  std::unordered_map<Index, Index> place;
  for (Index i = 0; i < count(whole.columns); ++i) place[whole.columns[i]] = i;
  const Index head = count(whole.columns) - whole.fresh;
  std::vector<Mat> blocks(requests.size());
  for (const RowClass& part : classes) {
    const Mat sum = design.gram(part.rows, Eigen::Map<const Vec>(part.weights.data(), count(part.weights)),
                                whole.columns, whole.fresh);
    parallel_for(count(requests), size_product(8, sum.size(), count(requests)), [&](Index r) {
      const GramRequest& request = requests[r];
      if (blocks[r].size() == 0) blocks[r].setZero(count(request.columns), request.fresh);
      const double share = part.shares.at(request.row_set);
      if (share == 0) return;
      Indices rows;
      for (const Index column : request.columns) rows.push_back(place.at(column));
      Indices columns(rows.end() - request.fresh, rows.end());
      for (Index& column : columns) column -= head;
      blocks[r] += share * pick_block(sum, rows, columns);
    });
  }
  return blocks;
}

}  // namespace

std::vector<Mat> shared_grams(const Design& design, const std::vector<GramRequest>& requests,
                              const std::map<Index, Vec>& weights) {
  std::map<Index, Indices> rows;
  for (const auto& [row_set, values] : weights) rows[row_set] = nonzero_rows(values);
  double separate_cost = 0;
  for (const GramRequest& request : requests)
    separate_cost += size_product(count(rows[request.row_set]), row_cost(request));
  if (requests.size() > 1) {
    const GramRequest whole = cover(requests);
    if (size_product(design.rows(), row_cost(whole)) < 0.7 * separate_cost) {
      // Handing a class's sum out costs about as much as adding 32 rows to it.
      const Index limit = std::min(4 * static_cast<Index>(weights.size()), 1 + design.rows() / 32);
      const std::vector<RowClass> classes = classify(weights, design.rows(), limit);
      if (!classes.empty()) return sum_by_class(design, requests, whole, classes);
    }
  }
  std::vector<Mat> blocks;
  for (const GramRequest& request : requests) {
    const Indices& used = rows[request.row_set];
    blocks.push_back(
        design.gram(used, pick_rows(weights.at(request.row_set), used), request.columns, request.fresh));
  }
  return blocks;
}

}  // namespace bestlin
