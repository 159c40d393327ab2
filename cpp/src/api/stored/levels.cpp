#include "api/stored/levels.hpp"

#include <cmath>
#include <iomanip>
#include <iterator>
#include <locale>
#include <sstream>

#include "runtime/require.hpp"

namespace bestlin {
namespace {

std::string without_outer_spaces(const std::string& text) {
  constexpr const char* kSpaces = " \t\n\v\f\r";
  const auto first = text.find_first_not_of(kSpaces);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

// As a file would have it: 501, or 0.25.
std::string usual_spelling(double value) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::setprecision(15) << value;
  return text.str();
}

template <class Key>
Index level_at(const std::map<Key, Index>& levels, const Key& key) {
  const auto found = levels.find(key);
  return found == levels.end() ? LevelIndex::kUnseen : found->second;
}

}  // namespace

std::optional<double> parsed_number(const std::string& text) {
  std::istringstream stream(without_outer_spaces(text));
  stream.imbue(std::locale::classic());
  double value = 0;
  if (!(stream >> value) || !stream.eof() || !std::isfinite(value)) return std::nullopt;
  return value;
}

bool LevelIndex::add_text(const std::string& text) {
  spellings_[without_outer_spaces(text)] = size_;
  if (const auto value = parsed_number(text)) numeric_texts_.emplace(*value, text);
  return texts_.emplace(text, size_++).second;
}

bool LevelIndex::add_number(const std::string& spelling, double value) {
  // Long integers may round to one double, and then only their spellings tell them apart.
  numbers_.emplace(value, size_);
  return spellings_.emplace(spelling, size_++).second || texts_.count(spelling) > 0;
}

bool LevelIndex::add_missing() {
  const bool is_new = missing_ == kUnseen;
  missing_ = size_++;
  return is_new;
}

Index LevelIndex::of(const std::string& text) const {
  if (const Index level = level_at(texts_, text); level != kUnseen) return level;
  if (const Index level = level_at(spellings_, without_outer_spaces(text)); level != kUnseen) return level;
  const auto value = parsed_number(text);
  return value ? level_at(numbers_, *value) : kUnseen;
}

Index LevelIndex::of(double value) const {
  if (const Index level = level_at(numbers_, value); level != kUnseen) return level;
  const auto [first, end] = numeric_texts_.equal_range(value);
  if (first == end) return kUnseen;
  if (std::next(first) == end) return texts_.at(first->second);
  const Index level = level_at(texts_, usual_spelling(value));
  require(level != kUnseen, "The number ", value, " could be the level '", first->second, "' or '",
          std::next(first)->second, "'; give its column as text.");
  return level;
}

}  // namespace bestlin
