// Views of NumPy and SciPy data, here or on the workers of a cluster.
#include <cstring>

#include "bindings.hpp"

namespace bestlin::python {
namespace {

void refuse_unless(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

Scalar scalar_of(const py::array& values) {
  const py::dtype type = values.dtype();
  if (type.equal(py::dtype::of<double>())) return Scalar::float64;
  if (type.equal(py::dtype::of<float>())) return Scalar::float32;
  if (type.equal(py::dtype::of<std::int8_t>())) return Scalar::int8;
  refuse_unless(type.equal(py::dtype::of<std::uint8_t>()) || type.kind() == 'b',
                "X has an unsupported dtype.");
  return Scalar::uint8;
}

// One axis must be contiguous.
Matrix dense(const py::array& values, bool is_mapped) {
  MatrixView view;
  view.is_mapped = is_mapped;
  view.values = values.data();
  view.scalar = scalar_of(values);
  view.rows = values.shape(0);
  view.columns = values.shape(1);
  const bool by_columns =
      (values.flags() & py::array::f_style) != 0 ||
      ((values.flags() & py::array::c_style) == 0 && values.strides(0) == values.itemsize());
  view.order = by_columns ? Order::column_major : Order::row_major;
  const bool packed = (values.flags() & (py::array::f_style | py::array::c_style)) != 0;
  view.stride =
      packed ? values.shape(by_columns ? 0 : 1) : values.strides(by_columns ? 1 : 0) / values.itemsize();
  return {view, values};
}

Matrix compressed(const py::array& values, const py::array& indices, const py::array& starts, Index rows,
                  Index columns, bool by_rows) {
  MatrixView view;
  view.sparse = true;
  view.values = values.data();
  view.scalar = scalar_of(values);
  view.rows = rows;
  view.columns = columns;
  view.order = by_rows ? Order::row_major : Order::column_major;
  view.indices = indices.data();
  view.starts = starts.data();
  view.wide_indices = indices.itemsize() == 8;
  view.stored = std::min(values.size(), indices.size());
  return {view, py::make_tuple(values, indices, starts)};
}

// Each file is all of a .bed, with its number of variants. A list that is None means all.
Matrix plink(const std::vector<std::pair<py::array_t<std::uint8_t, py::array::c_style>, Index>>& files,
             Index samples, const std::optional<Integers>& rows, const std::optional<Integers>& columns,
             const std::optional<Doubles>& missing_as, const std::optional<Matrix>& covariates) {
  std::vector<BedFile> beds;
  beds.reserve(files.size());
  for (const auto& [bytes, variants] : files) beds.push_back({bytes.data(), bytes.size(), variants});
  MatrixView view = MatrixView::plink(std::move(beds), samples);
  if (rows) view = view.with_samples(rows->data(), rows->size());
  if (columns) view = view.with_variants(columns->data(), columns->size());
  if (missing_as) {
    refuse_unless(missing_as->size() == view.columns,
                  "There must be a value for each variant's missing calls.");
    view = view.with_missing_as(missing_as->data());
  }
  if (covariates) view = view.with_covariates(covariates->view);
  return {view, py::make_tuple(files, rows, columns, missing_as, covariates)};
}

// The entries of X, as a fit reads them.
py::array entries(const Matrix& X) {
  py::array_t<double, py::array::f_style> array({X.view.rows, X.view.columns});
  double* const out = array.mutable_data();
  released([&] { copy_entries(X.view, out, with_threads(0)); });
  return std::move(array);
}

// Each is some rows, and whether it stands for all the others.
using RowLists = std::vector<std::pair<Integers, bool>>;

std::vector<RowSet> as_row_sets(const RowLists& lists) {
  std::vector<RowSet> sets;
  sets.reserve(lists.size());
  for (const auto& [rows, is_rest] : lists) sets.push_back({as_indices(rows), is_rest});
  return sets;
}

// y and the offset are targets × rows.
Source local(const Matrix& X, const Doubles& y, const std::optional<Doubles>& weights, const RowLists& lists,
             const std::optional<Doubles>& offset, const std::optional<Doubles>& events,
             const std::optional<Doubles>& strata, std::vector<Category> categories,
             const std::optional<Doubles>& entry) {
  Data data(X.view, as_span(y), as_span(weights), y.shape(0));
  data.offset = as_span(offset);
  data.events = as_span(events);
  data.strata = as_span(strata);
  data.entry = as_span(entry);
  return {Dataset(data).with_categories(std::move(categories)).with_row_sets(as_row_sets(lists)),
          py::make_tuple(X.owner, y, weights, offset, events, strata, entry)};
}

// connect(row sets) returns ask(question, any).
Source remote(const py::function& connect, Index rows, Index columns, Index targets,
              const std::optional<Doubles>& y, const std::optional<Doubles>& weights) {
  const auto transport_to = [function = py::handle(connect)](const std::vector<RowSet>& sets) -> Transport {
    const auto ask = with_gil([&] {
      py::list pairs;
      for (const RowSet& set : sets)
        pairs.append(py::make_tuple(Integers(size_of(set.rows), set.rows.data()), set.is_rest));
      return shared(function(pairs));
    });
    return [ask](const Message& question, bool any) {
      return with_gil([&] {
        const auto reply = (*ask)(as_array(question), any).cast<Doubles>();
        return Message(reply.data(), reply.data() + reply.size());
      });
    };
  };
  const Dataset data(Chunks{rows, columns, targets, transport_to, as_span(y), as_span(weights)});
  return {data, py::make_tuple(connect, y, weights)};
}

py::array answer_on(const Source& chunk, int degree, bool interaction_only, int threads,
                    const Doubles& question) {
  CommonOptions options = with_threads(threads);
  options.degree = degree;
  options.interaction_only = interaction_only;
  return as_array(released([&] { return answer(chunk.data, as_span(question), options); }));
}

// Xᵀ right. `right` and the result are column-major.
py::array correlate(const Matrix& X,
                    const py::array_t<double, py::array::f_style | py::array::forcecast>& right) {
  refuse_unless(right.ndim() == 2 && right.shape(0) == X.view.rows && right.shape(1) > 0,
                "R must be 2-d, with a row for each row of X.");
  const Span vectors(right.data(), right.size());
  py::array sums = as_array(released([&] { return transposed_product(X.view, vectors, with_threads(0)); }));
  return sums.reshape({right.shape(1), X.view.columns}).attr("T");
}

// It depends on the place of every byte, and runs at the speed of memory.
std::uint64_t checksum(const py::array& contiguous, std::uint64_t seed) {
  const auto* bytes = static_cast<const char*>(contiguous.data());
  const Index size = contiguous.nbytes();
  return released([&] {
    std::uint64_t sum = seed;
    const auto add = [&](Index at, Index length) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes + at, length);
      sum += (word ^ (word >> 32U)) * (2 * (seed + at) + 1);
    };
    for (Index at = 0; at + 8 <= size; at += 8) add(at, 8);
    if (size % 8 != 0) add(size - size % 8, size % 8);
    return sum;
  });
}

}  // namespace

void bind_data(py::module_& module) {
  py::class_<Category>(module, "Category").def(py::init<Index, Index, bool, Indices>());
  const py::class_<Matrix> matrix(module, "Matrix");
  const py::class_<Source> source(module, "Source");
  module.def("dense", dense);
  module.def("compressed", compressed);
  module.def("plink", plink);
  module.def("entries", entries);
  module.def("local", local);
  module.def("remote", remote);
  module.def("answer", answer_on);
  module.def("checksum", checksum);
  module.def("merge_answers", [](const Doubles& first, const Doubles& second) {
    return as_array(released([&] { return merge_answers(as_span(first), as_span(second)); }));
  });
  module.def("correlate", correlate);
  module.def("correlate", [](const py::array& X,
                             const py::array_t<double, py::array::f_style | py::array::forcecast>& right) {
    refuse_unless(X.ndim() == 2 && (X.flags() & (py::array::f_style | py::array::c_style)) != 0,
                  "X must be 2-d and contiguous.");
    return correlate(dense(X, false), right);
  });
}

}  // namespace bestlin::python
