#include "runtime/parallel.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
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

class Team;

thread_local Session* session = nullptr;
thread_local Team* team = nullptr;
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

struct Loop {
  Index count;
  const std::function<void(Index)>& task;
  std::atomic<Index> next{0};
  std::atomic<Index> finished{0};
  std::atomic<int> helpers{0};
};

// The threads of one outermost loop, and the loops inside it that they can help with.
class Team {
 public:
  explicit Team(std::atomic<bool>& abandoned) : abandoned_(abandoned) {}

  bool serves(const std::atomic<bool>& abandoned) const { return &abandoned == &abandoned_; }

  void run_outermost(Loop& loop) {
    work_on(loop);
    // In OpenMP's barrier the caller could not poll, nor any thread help with another's long task.
    auto idle_since = Clock::now();
    while (loop.finished < loop.count && !abandoned_) {
      if (help()) idle_since = Clock::now();
      pause(idle_since);
    }
  }

  void run_inner(Loop& loop) {
    with_lock([&] { open_.push_back(&loop); });
    work_on(loop);
    with_lock([&] { open_.erase(std::find(open_.begin(), open_.end(), &loop)); });
    for (const auto idle_since = Clock::now(); loop.helpers > 0;) pause(idle_since);
    if (abandoned_) throw Abandoned();
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  template <class Step>
  void with_lock(const Step& step) {
    const std::scoped_lock lock(mutex_);
    step();
    open_count_ = open_.size();
  }

  template <class Step>
  void guarded(const Step& step) {
    try {
      step();
    } catch (...) {
      if (!abandoned_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void work_on(Loop& loop) {
    guarded([&] {
      for (Index i = loop.next++; i < loop.count; i = loop.next++, ++loop.finished) {
        checkpoint();
        loop.task(i);
      }
    });
  }

  bool help() {
    if (open_count_ == 0) return false;
    Loop* found = nullptr;
    with_lock([&] {
      for (Loop* loop : open_) found = found == nullptr && loop->next < loop->count ? loop : found;
      if (found != nullptr) ++found->helpers;
    });
    if (found == nullptr) return false;
    work_on(*found);
    --found->helpers;
    return true;
  }

  void pause(Clock::time_point idle_since) {
    if (!abandoned_) guarded(checkpoint);
    if (Clock::now() - idle_since > kSlowHandover) std::this_thread::sleep_for(kSlowHandover / 10);
  }

  std::atomic<bool>& abandoned_;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::vector<Loop*> open_;
  std::atomic<std::size_t> open_count_{0};  // So that idle threads need not take the lock to look.
};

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
  // A user's callback may have opened a session of its own on a thread of another's team.
  const bool is_foreign = team != nullptr && current != nullptr && !team->serves(current->abandoned_);
  if (current == nullptr || current->threads_ == 1 || is_foreign || count < 2 || !repays_threads(work)) {
    for (Index i = 0; i < count; ++i) {
      checkpoint();
      task(i);
    }
    return;
  }
  Loop loop{count, task};
  if (team != nullptr) return team->run_inner(loop);
  Team threads(current->abandoned_);
  const auto caller = std::this_thread::get_id();
  const auto start = Clock::now();
  Clock::duration busy{};
#ifdef _OPENMP
#pragma omp parallel num_threads(current->threads_)
#endif
  {
    const auto entered = Clock::now();
    session = current;
    team = &threads;
    is_worker = std::this_thread::get_id() != caller;
    threads.run_outermost(loop);
    if (is_worker) {
      session = nullptr;
    } else {
      busy = Clock::now() - entered;
    }
    team = nullptr;
    is_worker = false;
  }
  const auto end = Clock::now();
  if (end - start - busy > kSlowHandover)
    crowded_until = end + std::min<Clock::duration>(8 * (end - start - busy), kPollInterval);
  current->abandoned_ = false;
  threads.rethrow();
}

void parallel_ranges(Range whole, Index step, double work, const std::function<void(Range)>& task) {
  parallel_for(ceil_div(whole.size(), step), work, [&](Index i) {
    const Index begin = whole.begin + i * step;
    task({begin, std::min(begin + step, whole.end)});
  });
}

}  // namespace bestlin
