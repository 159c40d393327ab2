// Requests and answers as flat arrays of doubles, which any transport can carry. Both ends run the same
// build, so the format has no version.
#pragma once

#include <stdexcept>
#include <type_traits>
#include <utility>

#include "bestlin/dataset.hpp"
#include "objective/row_sums.hpp"

namespace bestlin {

// The fields of each structure, listed once for both directions.
template <class Stream, class T>
void visit_fields(Stream& stream, T& value) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, Probe>) {
    stream(value.row_set, value.target, value.columns, value.values, value.offset, value.loss,
           value.parameter);
  } else if constexpr (std::is_same_v<Plain, GatherRequest>) {
    stream(value.row_set, value.columns, value.values, value.stride);
  } else if constexpr (std::is_same_v<Plain, GramRequest>) {
    stream(value.row_set, value.columns, value.fresh);
  } else if constexpr (std::is_same_v<Plain, FactorRequest>) {
    stream(value.row_set, value.columns, value.targets, value.fitted_columns, value.fitted);
  } else if constexpr (std::is_same_v<Plain, Groups>) {
    stream(value.members, value.starts, value.block_starts);
  } else if constexpr (std::is_same_v<Plain, Range>) {
    stream(value.begin, value.end);
  } else if constexpr (std::is_same_v<Plain, Linearization>) {
    stream(value.probes, value.damping);
  } else {
    stream(value.x, value.y);
  }
}

class Writer {
 public:
  template <class... Values>
  Writer& operator()(const Values&... values) {
    (put(values), ...);
    return *this;
  }

  Message message;

 private:
  template <class T>
  void put(const std::vector<T>& values) {
    put(count(values));
    for (const T& value : values) put(value);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      message.push_back(static_cast<double>(value));
    } else if constexpr (std::is_same_v<T, const Loss*>) {
      (*this)(number_of(value), value != nullptr ? value->shape : 0.0);
    } else if constexpr (std::is_same_v<T, Mat> || std::is_same_v<T, Vec>) {
      (*this)(value.rows(), value.cols());
      message.insert(message.end(), value.data(), value.data() + value.size());
    } else {
      visit_fields(*this, value);
    }
  }
};

class Reader {
 public:
  explicit Reader(Span message) : next_(message.data()), end_(message.data() + message.size()) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }

 private:
  const double* advance(Index size) {
    if (size < 0 || size > end_ - next_) {
      throw std::runtime_error("A worker's message is cut short; install the same bestlin on every worker.");
    }
    return std::exchange(next_, next_ + size);
  }

  template <class T>
  void get(std::vector<T>& values) {
    values.resize(read<Index>());
    for (T& value : values) get(value);
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(read<int>());
    } else if constexpr (std::is_arithmetic_v<T>) {
      value = static_cast<T>(*advance(1));
    } else if constexpr (std::is_same_v<T, const Loss*>) {
      value = loss_numbered(read<int>());
      const auto shape = read<double>();
      if (value != nullptr && shape > 0) value = with_shape(*value, shape);
    } else if constexpr (std::is_same_v<T, Mat> || std::is_same_v<T, Vec>) {
      const auto rows = read<Index>();
      const auto columns = read<Index>();
      value = Eigen::Map<const Mat>(advance(rows * columns), rows, columns);
    } else {
      visit_fields(*this, value);
    }
  }

  const double* next_;
  const double* end_;
};

}  // namespace bestlin
