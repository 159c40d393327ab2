#include "objective/predictors.hpp"

#include "runtime/require.hpp"

namespace bestlin {

void check_outcomes(const RowSums& rows, const Loss* loss) {
  require(rows.has_events() == (loss != nullptr && loss->is_survival),
          "The Cox loss needs events, and no other loss takes them; give both or neither.");
}

std::vector<Gathered> gather_predictors(RowSums& rows, const std::vector<Probe>& probes) {
  std::vector<GatherRequest> requests;
  requests.reserve(probes.size());
  for (const Probe& probe : probes) requests.push_back({probe.row_set, probe.columns, probe.values});
  std::vector<Gathered> all = rows.gather(requests);
  for (Index i = 0; i < count(all); ++i) {
    if (probes[i].columns.empty()) all[i].x.setZero(all[i].outcomes.rows(), 1);
    all[i].x.array() += probes[i].offset;
    if (rows.targets() > 1) all[i].outcomes = all[i].outcomes.of({probes[i].target, probes[i].target + 1});
  }
  return all;
}

std::vector<Probe> with_parameters(RowSums& rows, std::vector<Probe> probes) {
  const Indices lacking = where(count(probes), [&](Index i) {
    return probes[i].loss != nullptr && probes[i].loss->estimates_parameter && probes[i].parameter == 0 &&
           probes[i].target != Probe::kNoTarget;
  });
  const Index at_once = std::max<Index>(rows.room() / (rows.rows() * (rows.targets() + 2)), 1);
  parallel_ranges({0, count(lacking)}, at_once, 0, [&](Range part) {
    std::vector<Probe> some;
    for (Index i = part.begin; i < part.end; ++i) some.push_back(probes[lacking[i]]);
    std::vector<Gathered> found = gather_predictors(rows, some);
    parallel_for(count(found), size_product(64, rows.rows(), count(found)), [&](Index i) {
      probes[lacking[part.begin + i]].parameter =
          some[i].loss->bind(std::move(found[i].outcomes))->at(found[i].x).parameters[0];
    });
  });
  return probes;
}

double total_scale(RowSums& rows, std::vector<Probe> probes) {
  double sum = 0;
  for (const Probe& probe : with_parameters(rows, std::move(probes))) sum += probe.parameter;
  return sum;
}

}  // namespace bestlin
