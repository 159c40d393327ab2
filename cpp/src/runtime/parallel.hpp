// Threads and interruption: the only code that knows of OpenMP.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <vector>

#include "bestlin/data.hpp"

namespace bestlin {

// Sets the thread count and the interrupt hook for one call into the library, on the calling thread.
class Session {
 public:
  Session(int threads, std::function<void()> poll);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

 private:
  friend void checkpoint();
  friend class Deadline;
  friend int session_threads();
  friend void parallel_for(Index, double, const std::function<void(Index)>&);

  int threads_;
  std::function<void()> poll_;
  std::chrono::steady_clock::time_point next_poll_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  std::atomic<bool> abandoned_{false};
  Session* outer_;  // A user's callback may itself call the library.
};

// While one lives, checkpoint() throws Passed after so many seconds.
class Deadline {
 public:
  struct Passed : std::exception {};

  explicit Deadline(double seconds);
  ~Deadline();
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
};

// From some fixed moment.
double seconds_now();

// Those of the present Session.
int session_threads();

// The threads that OpenMP allows now. It is read at each call and never set, so threadpoolctl works.
int thread_limit();

// Throws if the work should stop. Long loops call it, from any thread.
void checkpoint();

// Runs task(0) … task(count − 1), in parallel if `work`, a rough count of multiply-adds, repays it. Inside
// another parallel loop, it shares the threads that have run out of that one's tasks. Callers split work by
// its shape alone, never by the thread count, so that results are the same to the bit. The first exception
// ends all the loops, and the outermost rethrows it.
void parallel_for(Index count, double work, const std::function<void(Index)>& task);

// The numbers [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
};

template <class T>
std::vector<T> slice(const std::vector<T>& values, Range part) {
  return {values.begin() + part.begin, values.begin() + part.end};
}

inline Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

// parallel_for() over consecutive ranges of at most `step` numbers.
void parallel_ranges(Range whole, Index step, double work, const std::function<void(Range)>& task);

}  // namespace bestlin
