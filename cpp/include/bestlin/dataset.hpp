// What every function of the library is given: rows in this process, in chunks elsewhere, or as sums.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "bestlin/data.hpp"
#include "bestlin/export.hpp"
#include "bestlin/options.hpp"

namespace bestlin {

/// Some of the rows, by their numbers. One that is listed twice counts twice.
struct RowSet {
  std::vector<Index> rows;
  bool is_rest = false;  ///< Whether it is all the rows but these, which keeps the list of a large set short.
};

/// A categorical column. X holds an indicator, 0 or 1, for each of its levels, in the columns [begin, end).
struct Category {
  Index begin = 0;
  Index end = 0;
  bool has_base = true;  ///< Whether a first level, with no indicator, has the rows that are left.
  /// Where it is nested in another column, as towns are in counties: the number of each level's parent.
  std::vector<Index> parents{};
};

/// A question to a chunk, or its answer. Both ends must run the same build of the library.
using Message = std::vector<double>;

/// Has every chunk answer() the question, and returns the answers as merge_answers() joins them. With `any`,
/// it returns instead the first answer that is not empty. It is called on the thread that called the library.
using Transport = std::function<Message(const Message& question, bool any)>;

/// Rows that are held in chunks, such as on the machines of a cluster. The Cox loss cannot take them.
struct Chunks {
  Index rows = 0;
  Index columns = 0;
  Index targets = 1;
  /// Gives each chunk its part of these row sets, in its own row numbers, and returns the way to ask them.
  std::function<Transport(const std::vector<RowSet>& row_sets)> connect;
  /// Copies that are held here, as in Data. Only what draws rows at random needs them; they may be empty.
  Span y{};
  Span weights{};
  bool has_offset = false;  ///< Whether their Data has one, so that predict() is to ask for one too.
};

struct SufficientStatistics;

/// A cheap handle. Like Data, which converts to it, it borrows the caller's memory.
class BESTLIN_API Dataset {
 public:
  Dataset(const Data& data);
  Dataset(const MatrixView& X, Span y, Span weights = {}, Index targets = 1);
  explicit Dataset(Chunks chunks);
  Dataset(const SufficientStatistics& statistics);

  /// The same rows, with these columns declared categorical. Sparse then counts each once, and in a fold a
  /// level that the training rows lack gets the average of its column's effects. They must rise.
  Dataset with_categories(std::vector<Category> categories) const;
  /// The same rows, with these sets in place of any others. The functions that read them say so.
  Dataset with_row_sets(std::vector<RowSet> row_sets) const;

  Index rows() const;
  Index columns() const;
  Index targets() const;
  Span y() const;
  Span weights() const;
  bool has_offset() const;
  const std::vector<Category>& categories() const { return *categories_; }
  const std::vector<RowSet>& row_sets() const { return *row_sets_; }

  /// All but one of these are null.
  const Data* local() const { return std::get_if<Data>(&rows_); }
  const Chunks* chunks() const { return std::get_if<Chunks>(&rows_); }
  const SufficientStatistics* sums() const;

 private:
  std::variant<Data, Chunks, const SufficientStatistics*> rows_;
  std::shared_ptr<const std::vector<Category>> categories_ = std::make_shared<std::vector<Category>>();
  std::shared_ptr<const std::vector<RowSet>> row_sets_ = std::make_shared<std::vector<RowSet>>();
};

/// A chunk's answer to a question. The chunk is local, with its part of the row sets, and `options` has the
/// degree and interaction_only of the call that asks.
BESTLIN_API Message answer(const Dataset& chunk, Span question, const CommonOptions& options = {});

/// The answer of two chunks together. Merge in a fixed order, so that the rounding is always the same.
BESTLIN_API Message merge_answers(Span first, Span second);

}  // namespace bestlin
