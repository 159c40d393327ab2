// The extension bestlin._core: arrays to views, the GIL and signals. It is private to the Python package,
// which validates what it passes here.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "bestlin/bestlin.hpp"

namespace bestlin::python {

namespace py = pybind11;

using Indices = std::vector<Index>;
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;
using Integers = py::array_t<Index, py::array::c_style | py::array::forcecast>;

// A view, with the arrays that it points into.
struct Matrix {
  MatrixView view;
  py::object owner;
};

// Likewise.
struct Source {
  Dataset data;
  py::object owner;
};

struct FitOptions : Options {
  py::object on_progress = py::none();
  py::object on_new_bound = py::none();
};

template <class T>
Index size_of(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

inline Span as_span(const Doubles& values) { return {values.data(), values.size()}; }
inline Span as_span(const std::optional<Doubles>& values) { return values ? as_span(*values) : Span(); }
inline Indices as_indices(const Integers& values) { return {values.data(), values.data() + values.size()}; }

// Hands the vector's memory to NumPy.
inline py::array as_array(std::vector<double> values) {
  auto held = std::make_unique<std::vector<double>>(std::move(values));
  const py::capsule owner(held.get(), [](void* vector) { delete static_cast<std::vector<double>*>(vector); });
  const std::vector<double>& owned = *held.release();
  return py::array_t<double>(size_of(owned), owned.data(), owner);
}

// A property that views a member's memory, and keeps its owner alive.
template <class Owner, class T>
auto array_of(std::vector<T> Owner::* member) {
  return [member](const py::object& self) {
    const std::vector<T>& values = self.cast<const Owner&>().*member;
    return py::array_t<T>(size_of(values), values.data(), self);
  };
}

// While the interpreter shuts down, it ends any other thread that asks for the GIL, by an unwinding that C++
// destructors turn into an abort. Such a thread waits here instead, until the process is gone.
template <class Call>
auto unless_shutting_down(const Call& call) {
  try {
    return call();
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

// Runs call(), from within released().
template <class Call>
auto with_gil(const Call& call) {
  struct Held {
    PyGILState_STATE state = unless_shutting_down(PyGILState_Ensure);
    ~Held() { PyGILState_Release(state); }
  } held;
  return unless_shutting_down(call);
}

// Lets Ctrl-C through.
inline void check_signals() {
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
}

// The same, and tells a progress bar of no new steps, which keeps its clock going.
inline std::function<void()> ticking(const py::object& update) {
  return [&update] {
    check_signals();
    with_gil([&] { update(0); });
  };
}

// Runs work() without the GIL.
template <class Work>
auto released(const Work& work) {
  struct Released {
    PyThreadState* state = PyEval_SaveThread();
    ~Released() {  // NOLINT(bugprone-exception-escape)
      unless_shutting_down([this] { PyEval_RestoreThread(state); });
    }
  } no_gil;
  return work();
}

// Options for a call that needs only these, and that Ctrl-C can stop.
inline CommonOptions with_threads(int threads) {
  CommonOptions options;
  options.threads = threads;
  options.poll = check_signals;
  return options;
}

// Lets a Python object be held, and dropped, where the GIL is not.
inline std::shared_ptr<const py::object> shared(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* held) { with_gil([&] { delete held; }); }};
}

// Runs work(data, options) without the GIL. The options' callbacks take it again.
template <class Work>
auto on_data(const Source& source, const FitOptions& given, const Work& work) {
  Options options = static_cast<const Options&>(given);
  options.poll = check_signals;
  if (!given.on_progress.is_none()) {
    options.progress = [&](Index passes) { with_gil([&] { given.on_progress(passes); }); };
    options.poll = ticking(given.on_progress);
  }
  if (!given.on_new_bound.is_none())
    options.on_bound = [&](double loss, double bound) { with_gil([&] { given.on_new_bound(loss, bound); }); };
  return released([&] { return work(source.data, std::as_const(options)); });
}

void bind_options(py::module_& module);
void bind_results(py::module_& module);
void bind_data(py::module_& module);
void bind_constraints(py::module_& module);
void bind_solvers(py::module_& module);
void bind_choice(py::module_& module);
void bind_posterior(py::module_& module);
void bind_sufficient_statistics(py::module_& module);
void bind_stability(py::module_& module);
void bind_inference(py::module_& module);

}  // namespace bestlin::python
