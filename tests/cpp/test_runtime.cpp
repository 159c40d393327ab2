// Threads, interruption, and what differs between platforms.
#include <thread>

#include "check.hpp"
#include "linalg/wide.hpp"
#include "reference.hpp"
#include "runtime/parallel.hpp"

namespace bestlin::test {
namespace {

constexpr double kMuchWork = 1e12;

struct Interrupted {};

bool is_interrupted(const std::function<void()>& call) {
  try {
    call();
  } catch (const Interrupted&) {
    return true;
  }
  return false;
}

// Lets the next checkpoint poll.
void outlast_the_poll_interval() { std::this_thread::sleep_for(std::chrono::milliseconds(110)); }

}  // namespace

TEST(a_parallel_loop_runs_each_task_once) {
  const Session session(3, {});
  std::vector<int> runs(1000);
  parallel_ranges({0, 1000}, 30, kMuchWork, [&](Range range) {
    parallel_for(range.size(), kMuchWork, [&](Index i) { ++runs[range.begin + i]; });
  });
  CHECK(runs == std::vector<int>(1000, 1));
}

TEST(a_thread_that_has_no_task_left_helps_with_an_inner_loop_and_its_exception_gets_out) {
  const Session session(2, {});
  if (session_threads() < 2) return;
  std::atomic<int> phase{0};
  std::atomic<int> arrived{0};
  CHECK(is_interrupted([&] {
    parallel_for(2, kMuchWork, [&](Index outer) {
      while (outer == 1 && phase == 0) std::this_thread::yield();
      if (outer == 1) return;
      // Each task waits for the other, so one thread alone would never end.
      parallel_for(2, kMuchWork, [&](Index inner) {
        phase = 1;
        for (++arrived; arrived < 2;) std::this_thread::yield();
        if (inner == 1) throw Interrupted();
      });
    });
  }));
}

TEST(an_exception_leaves_a_parallel_loop_intact) {
  const Session session(3, {});
  for (const Index failing : {0, 17, 49}) {
    CHECK(is_interrupted([&] {
      parallel_for(50, kMuchWork, [&](Index i) {
        if (i == failing) throw Interrupted();
      });
    }));
  }
}

TEST(a_poll_stops_endless_tasks_from_the_calling_thread) {
  std::thread::id polled_on;
  const Session session(3, [&] {
    polled_on = std::this_thread::get_id();
    throw Interrupted();
  });
  CHECK(is_interrupted([] {
    parallel_for(2, kMuchWork, [](Index) {
      for (;; std::this_thread::yield()) checkpoint();
    });
  }));
  CHECK(polled_on == std::this_thread::get_id());
}

TEST(a_throwing_poll_stops_a_fit_and_the_next_one_works) {
  const Problem problem(20, 30);
  const Result before = fit(problem.data(), Sparse(3));
  Options options;
  options.progress = [](Index) { outlast_the_poll_interval(); };
  options.poll = [] { throw Interrupted(); };
  CHECK(is_interrupted([&] { fit(problem.data(), Sparse(3), options); }));
  CHECK(is_interrupted([&] { fit(problem.data(), L1Ball(1), options); }));
  CHECK(fit(problem.data(), Sparse(3)).coef == before.coef);
}

// Both shapes are large enough for the passes to be split between threads.
TEST(results_have_the_same_bits_on_any_number_of_threads) {
  const Sparse sparse(3);
  const L1Ball ball(1);
  for (const Problem& problem : {Problem(9000, 16), Problem(100, 1500)}) {
    for (const Order order : {Order::row_major, Order::column_major}) {
      const DenseCopy<double> copy(problem.X, order, 0);
      Options options;
      options.search = Search::fast;
      const auto fit_on = [&](int threads) {
        options.threads = threads;
        return fit_path({copy.view, problem.y, problem.weights}, {sparse, ball}, options);
      };
      const std::vector<Result> one = fit_on(1);
      const std::vector<Result> three = fit_on(3);
      for (const Index i : {0, 1})
        CHECK(one[i].coef == three[i].coef && one[i].intercept == three[i].intercept);
    }
  }
}

TEST(a_pair_of_doubles_keeps_the_digits_that_cancel) {
  const DoublePair above(1 + 0x1p-40);
  const DoublePair small = above * (1 - 0x1p-40) - 1;
  CHECK(static_cast<double>(small) == -0x1p-80);
  CHECK(static_cast<double>(small * small) == 0x1p-160);
  CHECK(static_cast<double>(above + 1e30 - 1e30) == 1 + 0x1p-40);
  CHECK(static_cast<double>(above + kInfinity) == kInfinity);
}

#if defined(__x86_64__) && defined(__linux__)
TEST(the_levels_are_those_that_the_compiler_detects) {
  std::vector<std::string> levels;
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    levels.emplace_back("avx512");
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) levels.emplace_back("avx2");
  levels.emplace_back("baseline");
  CHECK(simd_levels() == levels);
}
#endif

}  // namespace bestlin::test
