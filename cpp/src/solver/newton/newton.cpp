#include "solver/newton/newton.hpp"

#include <utility>

#include "solver/newton/newton_search.hpp"
#include "solver/newton/refiner.hpp"

namespace bestlin {
namespace {

// The family's linear fits, as a track for each objective and each set of targets that it couples.
std::vector<Track> linear_tracks(const std::vector<const Objective*>& objectives, const Family& family,
                                 const Settings& settings) {
  const Index targets = objectives[0]->targets();
  const Index width = family.couples_targets() ? targets : 1;
  std::vector<Track> tracks;
  for (const Objective* objective : objectives) {
    for (Index first = 0; first < targets; first += width)
      tracks.push_back({objective, {first, first + width}, &family, std::vector<Fit>(family.members.size())});
  }
  solve_linear(objectives, family.candidates, settings, [&](Index o, Index c, Range some, Fit fit) {
    fit.status = Status::stopped;
    for (Index t = some.begin; t < some.end; t += width)
      tracks[(o * targets + t) / width].fits[c] =
          some.size() == width ? fit : model_of_target(fit, t - some.begin);
  });
  return tracks;
}

// As many at a time as their copies have room for. A track that has too little alone is left as it is.
void search_on_copies(std::vector<Track>& tracks, const Options& options, const Settings& settings) {
  const double room = GatheredSet::room(tracks[0].objective->rows());
  std::vector<std::unique_ptr<Searcher>> searchers;
  double taken = 0;
  for (Track& track : tracks) {
    const double needed = likely_copy(track);
    if (needed > room || track.objective->free_columns().empty()) continue;
    if (taken + needed > room || count(searchers) == kSearchesAtOnce) {
      run_in_lockstep(std::exchange(searchers, {}));
      taken = 0;
    }
    searchers.push_back(make_newton_search(track, options, settings));
    taken += needed;
  }
  run_in_lockstep(std::move(searchers));
}

void refine_on_all_columns(Track& track, const Options& options, const Settings& settings) {
  const auto refiner = make_damped_refiner(track, nullptr, options, settings);
  for (Index i = 0; i < count(track.fits); ++i) refiner->refine(i, track.follows(i) ? i - 1 : -1);
}

}  // namespace

void solve_newton(const std::vector<const Objective*>& objectives, const std::vector<Candidate>& candidates,
                  const Options& options, const Settings& settings, const Sink& sink) {
  for (const Family& family : form_families(candidates)) {
    // Dense fits share no passes, and are too large to hold for many folds.
    parallel_ranges(
        {0, count(objectives)}, family.uses_working_set() ? count(objectives) : 1, 0, [&](Range batch) {
          std::vector<Track> tracks = linear_tracks(
              {objectives.begin() + batch.begin, objectives.begin() + batch.end}, family, settings);
          if (family.uses_working_set()) search_on_copies(tracks, options, settings);
          for (Index t = 0; t < count(tracks); ++t) {
            Track& track = tracks[t];
            if (!track.is_solved) refine_on_all_columns(track, options, settings);
            for (Index m = 0; m < count(track.fits); ++m)
              sink(batch.begin + t * batch.size() / count(tracks), family.members[m], track.targets,
                   std::move(track.fits[m]));
          }
        });
  }
}

}  // namespace bestlin
