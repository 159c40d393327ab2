#include "runtime/parallel.hpp"

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>

#include "runtime/fork.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace bestlin {
namespace {

using Clock = std::chrono::steady_clock;

// A poll may have to take Python's GIL, which is slow beside a busy thread.
constexpr std::chrono::milliseconds kPollInterval{100};
constexpr std::chrono::microseconds kSlowHandover{1000};

// Unwinds the other tasks of a loop once one has failed. It never leaves parallel_for().
struct Abandoned : std::exception {};

thread_local Session* session = nullptr;
thread_local bool in_region = false;
thread_local bool is_worker = false;

// Where other programs hold the cores, each region waits a time slice for its threads. After such a wait,
// small loops stay on the calling thread for a while. That changes no result.
thread_local Clock::time_point crowded_until;

bool repays_threads(double work) { return work >= 1e8 || (work >= 4e5 && Clock::now() >= crowded_until); }

int thread_count([[maybe_unused]] int requested) {
#ifdef _OPENMP
  if (threads_may_be_lost()) return 1;
  return requested > 0 ? std::min(requested, 4 * omp_get_num_procs()) : omp_get_max_threads();
#else
  return 1;
#endif
}

}  // namespace

int thread_limit() { return thread_count(0); }

Session::Session(int threads, std::function<void()> poll)
    : threads_(thread_count(threads)),
      poll_(std::move(poll)),
      next_poll_(Clock::now() + kPollInterval),
      outer_(std::exchange(session, this)) {}

Session::~Session() { session = outer_; }

Deadline::Deadline(double seconds) {
  session->deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                          std::chrono::duration<double>(std::min(seconds, 1e9)));
}

Deadline::~Deadline() { session->deadline_.reset(); }

double seconds_now() { return std::chrono::duration<double>(Clock::now().time_since_epoch()).count(); }

int session_threads() { return session->threads_; }

void checkpoint() {
  Session* const current = session;
  if (current == nullptr) return;
  if (current->abandoned_.load(std::memory_order_relaxed)) throw Abandoned();
  if (current->deadline_ && Clock::now() > *current->deadline_) throw Deadline::Passed();
  if (is_worker || !current->poll_ || Clock::now() < current->next_poll_) return;
  current->poll_();
  current->next_poll_ = Clock::now() + kPollInterval;
}

void parallel_for(Index count, double work, const std::function<void(Index)>& task) {
  Session* const current = session;
  if (current == nullptr || current->threads_ == 1 || in_region || count < 2 || !repays_threads(work)) {
    for (Index i = 0; i < count; ++i) {
      checkpoint();
      task(i);
    }
    return;
  }
  std::atomic<Index> next{0};
  std::atomic<Index> finished{0};
  std::exception_ptr failure;
  const auto caller = std::this_thread::get_id();
  const auto start = Clock::now();
  Clock::duration busy{};
#ifdef _OPENMP
#pragma omp parallel num_threads(current->threads_)
#endif
  {
    const auto entered = Clock::now();
    session = current;
    in_region = true;
    is_worker = std::this_thread::get_id() != caller;
    try {
      for (Index i = next++; i < count; i = next++, ++finished) {
        checkpoint();
        task(i);
      }
      // Only the caller can poll, so it must not wait in OpenMP's barrier for another thread's long task.
      for (const auto idle = Clock::now(); !is_worker && finished < count;) {
        checkpoint();
        if (Clock::now() - idle > kSlowHandover) std::this_thread::sleep_for(kSlowHandover / 10);
      }
    } catch (...) {
      if (!current->abandoned_.exchange(true)) failure = std::current_exception();
    }
    if (is_worker) {
      session = nullptr;
    } else {
      busy = Clock::now() - entered;
    }
    in_region = is_worker = false;
  }
  const auto end = Clock::now();
  if (end - start - busy > kSlowHandover)
    crowded_until = end + std::min<Clock::duration>(8 * (end - start - busy), kPollInterval);
  current->abandoned_ = false;
  if (failure) std::rethrow_exception(failure);
}

void parallel_ranges(Range whole, Index step, double work, const std::function<void(Range)>& task) {
  parallel_for(ceil_div(whole.size(), step), work, [&](Index i) {
    const Index begin = whole.begin + i * step;
    task({begin, std::min(begin + step, whole.end)});
  });
}

}  // namespace bestlin
