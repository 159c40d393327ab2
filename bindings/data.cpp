// Views of NumPy and SciPy data, here or on the workers of a cluster.
#include <cstring>

#include "bindings.hpp"
#include "objective/remote_rows.hpp"
#include "runtime/require.hpp"

namespace bestlin::python {
namespace {

Scalar scalar_of(const py::array& values) {
  const py::dtype type = values.dtype();
  if (type.equal(py::dtype::of<double>())) return Scalar::float64;
  if (type.equal(py::dtype::of<float>())) return Scalar::float32;
  if (type.equal(py::dtype::of<std::int8_t>())) return Scalar::int8;
  require(type.equal(py::dtype::of<std::uint8_t>()) || type.kind() == 'b', "X has an unsupported dtype.");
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

// `file` is all of a .bed file. A list that is None means all.
Matrix plink(const py::array_t<std::uint8_t, py::array::c_style>& file, Index samples, Index variants,
             const std::optional<Integers>& rows, const std::optional<Integers>& columns,
             const std::optional<Doubles>& missing_as, const std::optional<Matrix>& covariates) {
  MatrixView view = MatrixView::plink(file.data(), file.size(), samples, variants);
  if (rows) view = view.with_samples(rows->data(), rows->size());
  if (columns) view = view.with_variants(columns->data(), columns->size());
  if (missing_as) {
    require(missing_as->size() == view.columns, "There must be a value for each variant's missing calls.");
    view = view.with_missing_as(missing_as->data());
  }
  if (covariates) view = view.with_covariates(covariates->view);
  return {view, py::make_tuple(file, rows, columns, missing_as, covariates)};
}

// The entries of X, as a fit reads them.
py::array entries(const Matrix& X) {
  py::array_t<double, py::array::f_style> array({X.view.rows, X.view.columns});
  Eigen::Map<Mat> out(array.mutable_data(), X.view.rows, X.view.columns);
  released(0, [&] {
    const std::unique_ptr<Design> design = make_design(X.view, 1);
    const Indices rows = sequence(0, out.rows());
    parallel_ranges({0, out.cols()}, 256, volume(8, out.size()), [&](Range part) {
      design->gather(rows, sequence(part.begin, part.end), out.middleCols(part.begin, part.size()));
    });
    return true;
  });
  return std::move(array);
}

// y and the offset are targets × rows. A subset that is None is the rows that the next one lacks.
Source local(const Matrix& X, const Doubles& y, const std::optional<Doubles>& weights,
             const std::vector<std::optional<Integers>>& subsets, const std::optional<Doubles>& offset,
             const std::optional<Doubles>& events, const std::optional<Doubles>& strata) {
  Data data(X.view, as_span(y), as_span(weights), y.shape(0));
  data.offset = as_span(offset);
  data.events = as_span(events);
  data.strata = as_span(strata);
  std::vector<Subset> lists;
  lists.reserve(subsets.size());
  for (Index s = 0; s < count(subsets); ++s)
    lists.push_back({as_indices(subsets[s] ? *subsets[s] : subsets.at(s + 1).value()), !subsets[s]});
  return {[data, lists = std::move(lists)](Monomials monomials, bool shifted) {
            return std::make_unique<LocalRows>(open_rows(data, monomials, shifted, lists));
          },
          py::make_tuple(X.owner, y, weights, offset, events, strata)};
}

Source remote(const py::function& ask, Index rows, Index columns, Index targets) {
  const Transport transport = [function = py::handle(ask)](const Message& question, bool any) {
    return with_gil([&] {
      const auto reply = function(as_array(question), any).cast<Doubles>();
      return Message(reply.data(), reply.data() + reply.size());
    });
  };
  return {[=](Monomials monomials, bool shifted) {
            return std::make_unique<RemoteRows>(transport, rows, Terms(columns, monomials).size(), targets,
                                                shifted);
          },
          ask};
}

py::array answer_on(const Source& chunk, int degree, bool interaction_only, int threads,
                    const Doubles& question) {
  return as_array(released(threads, [&] {
    return answer(dynamic_cast<LocalRows&>(*chunk.open({degree, interaction_only}, false)),
                  as_span(question));
  }));
}

// Xᵀ right, for the benchmarks and the kernel tests. `right` and the result are column-major.
py::array correlate(const Matrix& X,
                    const py::array_t<double, py::array::f_style | py::array::forcecast>& right) {
  require(right.ndim() == 2 && right.shape(0) == X.view.rows && right.shape(1) > 0,
          "R must be 2-d, with a row for each row of X.");
  const Eigen::Map<const Mat> vectors(right.data(), right.shape(0), right.shape(1));
  auto sums =
      std::make_unique<Mat>(released(0, [&] { return make_design(X.view, 1)->transposed_times(vectors); }));
  const py::capsule owner(sums.get(), [](void* matrix) { delete static_cast<Mat*>(matrix); });
  const Mat& owned = *sums.release();
  return py::array_t<double, py::array::f_style>({owned.rows(), owned.cols()}, owned.data(), owner);
}

// It depends on the place of every byte, and runs at the speed of memory.
std::uint64_t checksum(const py::array& contiguous, std::uint64_t seed) {
  const auto* bytes = static_cast<const char*>(contiguous.data());
  const Index size = contiguous.nbytes();
  return released(1, [&] {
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
    return as_array(released(1, [&] { return merge_answers(as_span(first), as_span(second)); }));
  });
  module.def("correlate", correlate);
  module.def("correlate", [](const py::array& X,
                             const py::array_t<double, py::array::f_style | py::array::forcecast>& right) {
    require(X.ndim() == 2 && (X.flags() & (py::array::f_style | py::array::c_style)) != 0,
            "X must be 2-d and contiguous.");
    return correlate(dense(X, false), right);
  });
}

}  // namespace bestlin::python
