// Stored models, against the predictions that Python made with them.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>

#include "bed_file.hpp"
#include "bestlin/stored_model.hpp"
#include "bestlin/survival.hpp"
#include "check.hpp"
#include "reference.hpp"

namespace bestlin::test {
namespace {

using Document = nlohmann::json;

constexpr double kGap = std::numeric_limits<double>::quiet_NaN();

Document document_at(const std::string& path) { return Document::parse(std::ifstream(path)); }

// Each has a table of `columns`, and `cases` of a model with what it is `expected` to predict.
// tests/test_cpp.py adds one that the present Python wrote.
std::vector<Document> recorded_predictions() {
  std::vector<Document> all{document_at(BESTLIN_FIXTURES "/format_3.json"),
                            document_at(BESTLIN_FIXTURES "/format_3_levels.json"),
                            document_at(BESTLIN_FIXTURES "/format_4.json")};
  if (const char* path = std::getenv("BESTLIN_STORED_CASES")) all.push_back(document_at(path));
  return all;
}

Table table_for(const StoredModel& model, const Document& columns) {
  Table table;
  for (const std::string& name : model.column_names()) {
    Numbers numbers;
    Texts texts;
    for (const Document& cell : columns.at(name)) {
      if (!cell.is_string()) numbers.push_back(cell.is_null() ? kGap : cell.get<double>());
      texts.push_back(cell.is_string() ? std::optional(cell.get<std::string>()) : std::nullopt);
    }
    table.push_back(numbers.size() == texts.size() ? Table::value_type(numbers) : Table::value_type(texts));
  }
  return table;
}

// From a list of numbers, or of rows.
Mat matrix_in(const Document& rows) {
  const bool is_flat = rows.at(0).is_number();
  return Mat::NullaryExpr(static_cast<Index>(rows.size()), is_flat ? 1 : static_cast<Index>(rows[0].size()),
                          [&](Index i, Index t) { return (is_flat ? rows[i] : rows[i][t]).get<double>(); });
}

Mat matrix_in(const Document& record, const char* key) {
  return record.contains(key) ? matrix_in(record[key]) : Mat();
}

std::string fixture_model(Index number) {
  return document_at(BESTLIN_FIXTURES "/format_3.json")["cases"][number]["json"];
}

void keep_only(Document& object, const std::vector<std::string>& keys) {
  Document kept;
  for (const std::string& key : keys) {
    if (object.contains(key)) kept[key] = object[key];
  }
  object = kept;
}

// Every value of the document in turn, but of a long list only the first few.
void list_places(const Document& value, const Document::json_pointer& place,
                 std::vector<Document::json_pointer>& places) {
  places.push_back(place);
  if (!value.is_structured()) return;
  Index seen = 0;
  for (const auto& item : value.items()) {
    if (value.is_object() || seen++ < 2) list_places(item.value(), place / item.key(), places);
  }
}

}  // namespace

TEST(stored_models_predict_as_python_does) {
  for (const Document& file : recorded_predictions()) {
    Index number = 0;
    for (const Document& record : file["cases"]) {
      const Context context("case ", number++, " of ", file["cases"].size());
      const StoredModel model(record["json"].get<std::string>());
      const Table table = table_for(model, file["columns"]);
      const Mat offset = matrix_in(record, "offset");
      Index unseen = 0;
      const PredictOptions options{offset, 0, {}, [&](Index, Index) { ++unseen; }};
      const std::vector<double> found = model.predict(table, options);
      const Mat expected = matrix_in(record, "expected").rightCols(model.result().targets);
      CHECK(count(found) == expected.size());
      CHECK_CLOSE(from_values(found, expected.rows(), expected.cols()), expected, 1e-12);
      CHECK((unseen > 0) == record.value("warns", false));

      const auto is_numeric = [](const auto& cells) { return std::holds_alternative<Numbers>(cells); };
      if (std::all_of(table.begin(), table.end(), is_numeric)) {
        const Mat X = Mat::NullaryExpr(expected.rows(), count(table),
                                       [&](Index i, Index j) { return std::get<Numbers>(table[j])[i]; });
        const SparseCopy<double, Index> sparse(X, Order::row_major);
        for (const MatrixView& view : {view_of(X), sparse.view()})
          CHECK_CLOSE(from_values(model.predict(view, options), expected.rows(), expected.cols()), expected,
                      1e-12);
      }
      if (!record.contains("survival")) continue;
      std::vector<double> strata;
      for (const Document& label : record.value("strata", Document::array()))
        strata.push_back(
            size_product(std::find(model.strata().begin(), model.strata().end(), label.get<std::string>()) -
                         model.strata().begin()));
      const Mat times = matrix_in(record, "times");
      CHECK_CLOSE(
          from_values(predict_survival(model.result(), found, times, strata), expected.rows(), times.rows()),
          matrix_in(record, "survival"), 1e-12);
    }
  }
}

TEST(many_rows_are_predicted_as_few_are) {
  const StoredModel model(fixture_model(6));
  CHECK(model.classes() == std::vector<std::string>{"0", "1", "2"});
  const Table few = table_for(model, document_at(BESTLIN_FIXTURES "/format_3.json")["columns"]);
  const Index rows = 40;
  const Index copies = 300;  // Enough for two blocks.
  Table many = few;
  for (auto& column : many) {
    std::visit(
        [&](auto& cells) {
          for (Index i = rows; i < rows * copies; ++i) cells.push_back(cells[i - rows]);
        },
        column);
  }
  const Mat offset = noise(rows, 3, 1);
  const Mat long_offset = offset.replicate(copies, 1);
  PredictOptions options;
  options.offset = offset;
  const Mat expected = from_values(model.predict(few, options), rows, 3).replicate(copies, 1);
  options.offset = long_offset;
  CHECK_CLOSE(from_values(model.predict(many, options), rows * copies, 3), expected, 1e-14);
}

TEST(missing_calls_take_the_means_of_the_fit) {
  Document document = Document::parse(fixture_model(0));
  Document& encoding = document["state"]["_fit"]["encoding"];
  encoding["alleles"]["$array"] = {{"shape", {3, 2}}, {"values", {"A", "C", "G", "T", "T", "A"}}};
  encoding["call_means"]["$array"] = {{"shape", {3}}, {"values", {0.25, 0.5, 0.75}}};
  const StoredModel model(document.dump());
  CHECK(model.counted_alleles() == std::vector<std::string>{"A", "G", "T"});
  const BedFile file(30, 3);
  const Mat X = Mat::NullaryExpr(
      30, 3, [&](Index i, Index j) { return file.code(i, j) == 1 ? size_product(j + 1) / 4 : file.X(i, j); });
  CHECK_CLOSE(from_values(model.predict(file.view()), 30),
              product(X, coef_of(model.result())) + Mat::Constant(30, 1, model.result().intercept[0]), 1e-12);
}

TEST(a_stored_model_refuses_other_columns) {
  const StoredModel numeric(fixture_model(1));
  const Numbers one{1};
  CHECK_REFUSED("give it the 3 of the fit", numeric.predict(Table{one, one}));
  CHECK_REFUSED("give them all the same", numeric.predict(Table{one, one, Numbers{1, 2}}));
  CHECK_REFUSED("no rows", numeric.predict(Table(3)));
  CHECK_REFUSED("'a' held numbers", numeric.predict(Table{Texts{"1"}, one, one}));
  CHECK_REFUSED("'a' has missing values", numeric.predict(Table{Numbers{kGap}, one, one}));
  CHECK_REFUSED("'a' contains infinity", numeric.predict(Table{Numbers{kInfinity}, one, one}));
  CHECK_REFUSED("never saw", StoredModel(fixture_model(4)).predict(Table{one, one, one, Texts{"Rome"}, one}));
  CHECK_REFUSED("no baseline hazard", predict_survival(numeric.result(), one, one));
  Document with_offset = Document::parse(fixture_model(1));
  with_offset["state"]["_fit"]["needs_offset"] = true;
  CHECK_REFUSED("fitted with an offset", StoredModel(with_offset.dump()).predict(Table{one, one, one}));
  CHECK(StoredModel(with_offset.dump()).result().has_offset);
}

TEST(text_past_the_limits_is_refused) {
  for (const char* text :
       {"", "{", "[]", "null", "{\"format\": 1}", "{\"format\": NaN}", "[1e999]", "\"\xff\""})
    CHECK_REFUSED("not a bestlin model", StoredModel(text));
  CHECK_REFUSED("limit of 64", StoredModel(std::string(1000000, '[')));
  const std::string text = fixture_model(1);
  for (std::size_t length = 0; length < text.size(); length += 97)
    CHECK_REFUSED("not JSON", StoredModel(text.substr(0, length)));
  Document document = Document::parse(text);
  document["version"] = 5;
  CHECK_REFUSED("upgrade bestlin", StoredModel(document.dump()));
  document["version"] = 4;
  Document& state = document["state"];
  state.erase("feature_names_in_");
  state["_fit"]["degree"] = 1;
  state["n_features_in_"] = Index{1} << 40;
  state["coef_"]["$array"] = {{"shape", {Index{1} << 40}}, {"nonzero", {0}}, {"values", {1.0}}};
  CHECK_REFUSED("limit of 4 GiB", StoredModel(document.dump()));
}

TEST(a_damaged_model_is_refused_or_predicts_numbers) {
  const std::vector<Document> damages{nullptr, -1, 0, 1e300, Index{1} << 40, "x", Document::array()};
  const Document file = recorded_predictions().back();
  Document whole = Document::parse(file["cases"].back()["json"].get<std::string>());
  whole.erase("terms");
  keep_only(whole["state"], {"n_features_in_", "feature_names_in_", "coef_", "intercept_", "_fit"});
  keep_only(whole["state"]["_fit"], {"needs_offset", "degree", "interaction_only", "loss", "activation",
                                     "encoding", "hazards", "strata"});
  const StoredModel intact(whole.dump());
  const Table table = table_for(intact, file["columns"]);
  std::vector<Document::json_pointer> places;
  list_places(whole, Document::json_pointer(), places);
  Index refusals = 0;
  for (const auto& place : places) {
    for (const Document& damage : damages) {
      const Context context(place.to_string(), " = ", damage.dump());
      Document damaged = whole;
      damaged[place] = damage;
      try {
        const StoredModel model(damaged.dump());
        const std::vector<double> risks = model.predict(table);
        const std::vector<double> strata(risks.size());
        for (const auto& values : {risks, predict_survival(model.result(), risks, Numbers{0, 1}, strata)})
          CHECK(std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); }));
      } catch (const std::invalid_argument&) {
        ++refusals;
      }
    }
  }
  CHECK(2 * refusals > count(places) * count(damages));
}

}  // namespace bestlin::test
