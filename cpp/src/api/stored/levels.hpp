// The levels of one categorical column, and which of them a cell is.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "bestlin/data.hpp"

namespace bestlin {

// A file that is read again may give 501 for "00501", or "1" for 1. So a cell that matches no level of its
// own kind is tried as the other kind.
class LevelIndex {
 public:
  static constexpr Index kUnseen = -1;

  // Each returns false for a level that is there already.
  bool add_text(const std::string& text);
  bool add_number(const std::string& spelling, double value);
  bool add_missing();

  Index size() const { return size_; }
  Index of_missing() const { return missing_; }
  Index of(const std::string& text) const;
  Index of(double value) const;  // Throws if it could be either of two texts.

 private:
  Index size_ = 0;
  Index missing_ = kUnseen;
  std::map<std::string, Index> texts_;
  std::map<std::string, Index> spellings_;  // Of all the levels, without outer spaces.
  std::map<double, Index> numbers_;
  std::multimap<double, std::string> numeric_texts_;
};

// Nothing unless all of the text is a finite number, in the C locale.
std::optional<double> parsed_number(const std::string& text);

}  // namespace bestlin
