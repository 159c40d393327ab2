// The reader of the format that python/bestlin/_estimators/json_models.py writes. It takes only the parts
// that predictions need. It is the only file that knows of the JSON library.
#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/stored/state.hpp"
#include "bestlin/fit.hpp"
#include "runtime/require.hpp"

namespace bestlin {
namespace {

using Json = nlohmann::json;

constexpr Index kFirstJsonFormat = 3;
constexpr Index kLatestJsonFormat = 4;
// The limits that the manual gives for stored models.
constexpr std::size_t kMostCharacters = std::size_t{1} << 30U;
constexpr int kMostNesting = 64;
constexpr double kMostBytes = 0x1p32;

// A first reading that builds nothing, since a short text can describe a deep or huge tree.
class SizeCheck final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return take(0); }
  bool boolean(bool /*value*/) override { return take(0); }
  bool number_integer(number_integer_t /*value*/) override { return take(0); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return take(0); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return take(0); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool string(string_t& value) override { return take(sizeof(string_t) + value.size()); }
  bool key(string_t& value) override { return take(2 * sizeof(string_t) + value.size()); }
  bool start_object(std::size_t /*size*/) override { return nest(1) && take(sizeof(Json::object_t)); }
  bool start_array(std::size_t /*size*/) override { return nest(1) && take(sizeof(Json::array_t)); }
  bool end_object() override { return nest(-1); }
  bool end_array() override { return nest(-1); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    throw std::invalid_argument(sentence("it is not JSON at byte ", position));
  }

 private:
  bool take(std::size_t bytes) {
    bytes_ += static_cast<double>(sizeof(Json) + bytes);
    require(bytes_ <= kMostBytes, "its values would take more than the limit of 4 GiB");
    return true;
  }
  bool nest(int step) {
    depth_ += step;
    require(depth_ <= kMostNesting, "it is nested deeper than the limit of ", kMostNesting, " levels");
    return true;
  }

  double bytes_ = 0;
  int depth_ = 0;
};

// A value with the name under which it was found, for the message if it is not what it should be.
struct Part {
  const Json& value;
  const char* name;

  void expect(bool holds) const { require(holds, name, " does not fit the rest"); }
  bool has(const char* key) const { return value.contains(key) && !value[key].is_null(); }
  Part operator[](const char* key) const {
    require(value.contains(key), key, " is missing");
    return {value[key], key};
  }
  Part inside(const char* key) const {
    expect(value.contains(key));
    return {value[key], name};
  }

  bool flag() const {
    expect(value.is_boolean());
    return value.get<bool>();
  }
  Index below(Index bound) const {
    expect(value.is_number_unsigned() && value.get<std::uint64_t>() < static_cast<std::uint64_t>(bound));
    return value.get<Index>();
  }
  const std::string& text() const {
    expect(value.is_string());
    return value.get_ref<const std::string&>();
  }
  double number() const {
    if (value.is_number()) return value.get<double>();
    const std::string& spelling = inside("$float").text();
    expect(spelling == "inf" || spelling == "-inf");
    return (spelling == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
  }
  // A level, class or stratum, as Python prints it.
  std::string label() const {
    if (value.is_string()) return text();
    if (value.is_boolean()) return flag() ? "True" : "False";
    if (has("$int") || has("$float")) return inside(has("$int") ? "$int" : "$float").text();
    return value.dump();
  }

  std::vector<Part> items() const {
    expect(value.is_array());
    std::vector<Part> all;
    for (const Json& item : value) all.push_back({item, name});
    return all;
  }
  // Of a mapping whose keys are numbers below `bound`. An absent one is empty.
  std::vector<std::pair<Index, Part>> mapping(const char* key, Index bound) const {
    std::vector<std::pair<Index, Part>> all;
    if (!value.contains(key) || value[key] == Json::object()) return all;
    for (const Part& pair : (*this)[key].inside("$pairs").items()) {
      const std::vector<Part> both = pair.items();
      pair.expect(both.size() == 2);
      all.emplace_back(both[0].below(bound), both[1]);
    }
    return all;
  }

  std::vector<Index> shape() const {
    std::vector<Index> lengths;
    for (const Part& length : inside("$array").inside("shape").items())
      lengths.push_back(length.below(Index{1} << 53));
    return lengths;
  }
  std::vector<std::string> labels() const {
    std::vector<std::string> all;
    for (const Part& item : inside("$array").inside("values").items()) all.push_back(item.label());
    return all;
  }
};

template <class T>
Index length_of(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

template <class Value>
Value named(const Part& part, std::initializer_list<std::pair<const char*, Value>> values) {
  for (const auto& [name, value] : values) {
    if (part.text() == name) return value;
  }
  throw std::invalid_argument(sentence("its ", part.name, " is unknown"));
}

class StateReader {
 public:
  explicit StateReader(const Part& stored) : stored_(stored), fit_(stored["_fit"]) {}

  StoredModel::State read() {
    state_.columns = stored_["n_features_in_"].below(Index{1} << 53);
    state_.result.has_offset = fit_.has("needs_offset") && fit_["needs_offset"].flag();
    if (stored_.has("feature_names_in_")) {
      state_.column_names = stored_["feature_names_in_"].labels();
      stored_["feature_names_in_"].expect(length_of(state_.column_names) == state_.columns);
    }
    read_link();
    read_levels(fit_["encoding"]);
    read_coefficients();
    read_shares(fit_["encoding"]);
    read_fillers(fit_["encoding"]);
    read_classes();
    if (state_.result.loss == LossKind::cox) read_hazards();
    return std::move(state_);
  }

 private:
  // An array of mostly zeros may declare any shape, so that is checked before it gets any memory.
  std::vector<double> array(const Part& part, const std::vector<Index>& shape) {
    part.expect(part.shape() == shape);
    double size = 1;
    for (const Index length : shape) size *= static_cast<double>(length);
    bytes_ += size * sizeof(double);
    require(bytes_ <= kMostBytes, "its arrays would take more than the limit of 4 GiB");
    const Part content = part.inside("$array");
    const std::vector<Part> values = content.inside("values").items();
    const bool is_sparse = content.has("nonzero");
    const std::vector<Part> places = is_sparse ? content.inside("nonzero").items() : std::vector<Part>();
    part.expect(values.size() == (is_sparse ? places.size() : static_cast<std::size_t>(size)));
    std::vector<double> all(static_cast<std::size_t>(size));
    for (Index i = 0, last = -1; i < length_of(values); ++i) {
      const Index place = is_sparse ? places[i].below(length_of(all)) : i;
      part.expect(std::exchange(last, place) < place);
      all[place] = values[i].number();
    }
    return all;
  }

  std::vector<double> array_within(const Part& part, const std::vector<Index>& shape,
                                   double low = std::numeric_limits<double>::lowest(),
                                   double high = std::numeric_limits<double>::max()) {
    std::vector<double> all = array(part, shape);
    part.expect(std::all_of(all.begin(), all.end(), [&](double x) { return low <= x && x <= high; }));
    return all;
  }

  void read_link() {
    Result& result = state_.result;
    result.degree = static_cast<int>(fit_["degree"].below(std::numeric_limits<int>::max()));
    result.interaction_only = fit_["interaction_only"].flag();
    result.loss = named<LossKind>(fit_["loss"], {{"squared", LossKind::squared},
                                                 {"logistic", LossKind::logistic},
                                                 {"multinomial", LossKind::multinomial},
                                                 {"poisson", LossKind::poisson},
                                                 {"gamma", LossKind::gamma},
                                                 {"huber", LossKind::huber},
                                                 {"cox", LossKind::cox},
                                                 {"negative_binomial", LossKind::negative_binomial},
                                                 {"tweedie", LossKind::tweedie},
                                                 {"quantile", LossKind::quantile}});
    if (fit_["activation"].value.is_null()) return;
    fit_["activation"].expect(result.loss == LossKind::squared);
    result.activation = named<Activation>(fit_["activation"], {{"relu", Activation::relu},
                                                               {"leaky_relu", Activation::leaky_relu},
                                                               {"softplus", Activation::softplus},
                                                               {"sigmoid", Activation::sigmoid},
                                                               {"tanh", Activation::tanh}});
  }

  static bool add_level(const Part& level, LevelIndex& levels) {
    if (level.value.is_null()) return levels.add_missing();
    if (level.value.is_string()) return levels.add_text(level.text());
    if (level.value.is_boolean()) return levels.add_number(level.label(), level.flag() ? 1 : 0);
    if (!level.has("$int")) return levels.add_number(level.label(), level.number());
    const std::optional<double> value = parsed_number(level.label());
    return value && levels.add_number(level.label(), *value);
  }

  void read_levels(const Part& encoding) {
    encoding.expect(encoding.value.is_object());
    state_.dropped_levels = !encoding.has("drops_first") || encoding["drops_first"].flag() ? 1 : 0;
    for (const auto& [column, listed] : encoding.mapping("levels", state_.columns)) {
      LevelIndex levels;
      for (const Part& level : listed.items()) listed.expect(add_level(level, levels));
      listed.expect(levels.size() > 0);
      listed.expect(state_.categorical.emplace(column, CategoricalColumn{std::move(levels)}).second);
    }
    Index more_factors = 0;
    for (auto& [column, own] : state_.categorical) {
      own.first_factor = column + more_factors;
      more_factors += own.levels.size() - state_.dropped_levels - 1;
    }
    state_.factors = state_.columns + more_factors;
  }

  void read_coefficients() {
    Result& result = state_.result;
    const Part coef = stored_["coef_"];
    const Part intercept = stored_["intercept_"];
    const std::vector<Index> shape = coef.shape();
    coef.expect(shape.size() == 1 || shape.size() == 2);
    result.features = term_count(state_.factors, result.degree, result.interaction_only);
    result.targets = shape.size() == 2 ? shape[0] : 1;
    coef.expect(shape.back() == result.features && result.features > 0 && result.targets > 0);
    result.intercept =
        shape.size() == 2 ? array_within(intercept, {result.targets}) : std::vector{intercept.number()};
    intercept.expect(std::isfinite(result.intercept[0]));
    result.coef = array_within(coef, shape);
  }

  CategoricalColumn& categorical(Index column, const Part& part) {
    part.expect(state_.categorical.count(column) > 0);
    return state_.categorical.at(column);
  }

  void read_shares(const Part& encoding) {
    for (const auto& [column, shares] : encoding.mapping("shares", state_.columns)) {
      CategoricalColumn& own = categorical(column, shares);
      own.shares = array_within(shares, {own.levels.size()}, 0, 1);
    }
    for (const auto& [column, parent] : encoding.mapping("parents", state_.columns))
      categorical(column, parent).parent = parent.below(state_.columns);
    for (const auto& [column, listed] : encoding.mapping("parent_levels", state_.columns)) {
      CategoricalColumn& own = categorical(column, listed);
      const Index bound = categorical(own.parent, listed).levels.size();
      for (const Part& level : listed.items()) own.parent_levels.push_back(level.below(bound));
    }
    for (const auto& [column, own] : state_.categorical)
      encoding.expect(own.parent < 0 || length_of(own.parent_levels) == own.levels.size());
  }

  void read_fillers(const Part& encoding) {
    if (encoding.has("means")) state_.means = array_within(encoding["means"], {state_.factors});
    if (!encoding.has("alleles")) return;
    const std::vector<std::string> pairs = encoding["alleles"].labels();
    const Index variants = length_of(pairs) / 2;
    encoding["alleles"].expect(pairs.size() % 2 == 0 && variants <= state_.columns);
    for (Index j = 0; j < variants; ++j) state_.counted_alleles.push_back(pairs[2 * j]);
    if (encoding.has("call_means"))
      state_.call_means = array_within(encoding["call_means"], {variants}, 0, 2);
  }

  void read_classes() {
    const Result& result = state_.result;
    const bool is_binary = result.loss == LossKind::logistic;
    if (!is_binary && result.loss != LossKind::multinomial)
      return fit_["loss"].expect(!stored_.has("classes_"));
    state_.classes = stored_["classes_"].labels();
    const Index classes = length_of(state_.classes);
    stored_["classes_"].expect(is_binary ? classes == 2 && result.targets == 1
                                         : classes > 2 && result.targets == classes);
  }

  void read_hazards() {
    if (fit_.has("strata")) state_.strata = fit_["strata"].labels();
    const Part part = fit_["hazards"];
    const std::vector<Index> shape = part.shape();
    // Within a stratum the times rise, so only its first can be a zero that is not listed.
    const Index strata = std::max<Index>(length_of(state_.strata), 1);
    const Index listed = length_of(part.inside("$array").inside("values").items());
    part.expect(shape.size() == 2 && shape[0] > 0 && shape[0] <= listed + strata &&
                state_.result.targets == 1);
    const std::vector<double> values = array(part, {shape[0], 3});
    std::vector<Hazard>& hazards = state_.result.hazards;
    std::vector<bool> has_steps(strata);
    for (Index i = 0; i < shape[0]; ++i) {
      const Hazard step{values[3 * i], values[3 * i + 1], values[3 * i + 2]};
      part.expect(step.stratum >= 0 && step.stratum < static_cast<double>(strata) &&
                  step.stratum == std::floor(step.stratum) && step.time >= 0 && std::isfinite(step.time));
      if (i > 0 && hazards.back().stratum == step.stratum)
        part.expect(hazards.back().time < step.time && hazards.back().log_cumulative <= step.log_cumulative);
      hazards.push_back(step);
      has_steps[static_cast<Index>(step.stratum)] = true;
    }
    // A stratum that had no event is still known, and its survival stays at 1.
    for (Index stratum = 0; stratum < strata; ++stratum) {
      if (!has_steps[stratum])
        hazards.push_back({static_cast<double>(stratum), 0, -std::numeric_limits<double>::infinity()});
    }
  }

  Part stored_;
  Part fit_;
  StoredModel::State state_;
  double bytes_ = 0;
};

Json checked_document(std::string_view text) {
  require(text.size() <= kMostCharacters, "its text has ", text.size(), " bytes, above the limit of ",
          kMostCharacters);
  SizeCheck sizes;
  Json::sax_parse(text.begin(), text.end(), &sizes);
  Json document = Json::parse(text.begin(), text.end());
  const Part whole{document, "the document"};
  require(whole["format"].text() == "bestlin model", "its format is another");
  whole["version"].expect(whole["version"].below(std::numeric_limits<Index>::max()) >= kFirstJsonFormat);
  return document;
}

// Puts the cause of a refusal into a sentence.
template <class Read>
auto explained(const char* fault, const char* cure, const Read& read) {
  try {
    return read();
  } catch (const std::invalid_argument& cause) {
    throw std::invalid_argument(sentence(fault, " (", cause.what(), "); ", cure));
  }
}

}  // namespace

StoredModel::State read_json(std::string_view text) {
  const Json document = explained("This is not a bestlin model", "pass the text that to_json gave.",
                                  [&] { return checked_document(text); });
  const auto version = document["version"].get<Index>();
  require(version <= kLatestJsonFormat, "This model was stored in format ", version,
          ", and this bestlin reads formats up to ", kLatestJsonFormat, "; upgrade bestlin.");
  return explained("This stored model is damaged", "write it again with to_json.",
                   [&] { return StateReader(Part{document, "the document"}["state"]).read(); });
}

}  // namespace bestlin
