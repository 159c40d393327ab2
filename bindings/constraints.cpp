#include "bindings.hpp"

namespace bestlin::python {
namespace {

using Handle = std::shared_ptr<Constraint>;
using Pair = std::pair<Index, Index>;

// The Python side makes sure that the function returns as many values as it is given.
class PythonProjection final : public Constraint {
 public:
  PythonProjection(py::function function, bool convex) : function_(std::move(function)), convex_(convex) {}

  void project(Coefficients point) const override {
    with_gil([&] {
      const auto projected = function_(Doubles(point.features, point.data)).cast<Doubles>();
      std::copy_n(projected.data(), std::min<Index>(projected.size(), point.features), point.data);
    });
  }

  bool convex() const override { return convex_; }

 private:
  py::function function_;
  bool convex_;
};

std::vector<double> as_vector(const Doubles& values) {
  return {values.data(), values.data() + values.size()};
}

// The array is columns × rows.
ColumnMatrix from_transposed(const Doubles& values) {
  return {as_vector(values), values.shape(1), values.shape(0)};
}

// The array is targets × features.
py::array projected(const Constraint& constraint, const Doubles& values) {
  std::vector<double> point = as_vector(values);
  const Coefficients view{point.data(), values.shape(1), values.shape(0)};
  released([&] { project(constraint, view, with_threads(1)); });
  return as_array(std::move(point));
}

auto fact(bool ConstraintFacts::* member) {
  return [member](const Constraint& self) { return describe(self).*member; };
}

}  // namespace

void bind_constraints(py::module_& module) {
  py::class_<Constraint, Handle>(module, "Constraint")
      .def("project", projected)
      .def_property_readonly("selects", fact(&ConstraintFacts::selects))
      .def_property_readonly("has_atoms", fact(&ConstraintFacts::has_atoms))
      .def_property_readonly("is_norm", fact(&ConstraintFacts::is_norm));
  module.def("unconstrained", []() -> Handle { return std::make_shared<Unconstrained>(); });
  module.def("sparse", [](Index k, bool positive, const std::optional<Doubles>& atoms) -> Handle {
    return std::make_shared<Sparse>(k, positive, atoms ? from_transposed(*atoms) : ColumnMatrix());
  });
  module.def("conditioned",
             [](Index k, const Doubles& lower, const Doubles& upper, std::optional<double> total,
                const Integers& groups, Index per_group, bool hierarchy) -> Handle {
               return std::make_shared<Sparse>(k, SideConditions{as_vector(lower), as_vector(upper), total,
                                                                 as_indices(groups), per_group, hierarchy});
             });
  module.def("polytope",
             [](const Doubles& below, const Doubles& limits, const Doubles& equal, const Doubles& sums,
                const Doubles& lower, const Doubles& upper) -> Handle {
               return std::make_shared<Polytope>(LinearConstraints{from_transposed(below), as_vector(limits),
                                                                   from_transposed(equal), as_vector(sums),
                                                                   as_vector(lower), as_vector(upper)});
             });
  module.def("l1_ball", [](double radius, const Doubles& weights, bool positive) -> Handle {
    return std::make_shared<L1Ball>(radius, as_vector(weights), positive);
  });
  module.def("l2_ball", [](double radius) -> Handle { return std::make_shared<L2Ball>(radius); });
  module.def("group_sparse", [](Index k, const Integers& groups) -> Handle {
    return std::make_shared<GroupSparse>(k, as_indices(groups));
  });
  module.def("group_ball", [](double radius, const Integers& groups) -> Handle {
    return std::make_shared<GroupBall>(radius, as_indices(groups));
  });
  module.def("l1_penalty", [](double alpha, const Doubles& weights, bool positive) -> Handle {
    return std::make_shared<L1Penalty>(alpha, as_vector(weights), positive);
  });
  module.def("group_penalty", [](double alpha, const Integers& groups) -> Handle {
    return std::make_shared<GroupPenalty>(alpha, as_indices(groups));
  });
  module.def("low_rank", [](Index rank, Pair shape) -> Handle {
    return std::make_shared<LowRank>(rank, Shape{shape.first, shape.second});
  });
  module.def("nuclear_ball", [](double radius, Pair shape) -> Handle {
    return std::make_shared<NuclearBall>(radius, Shape{shape.first, shape.second});
  });
  module.def("subspace", [](const Doubles& directions) -> Handle {
    return std::make_shared<Subspace>(from_transposed(directions));
  });
  module.def("box", [](const Doubles& lower, const Doubles& upper) -> Handle {
    return std::make_shared<Box>(as_vector(lower), as_vector(upper));
  });
  module.def("simplex", [](double total) -> Handle { return std::make_shared<Simplex>(total); });
  module.def("projection", [](const py::function& function, bool convex) -> Handle {
    return std::make_shared<PythonProjection>(function, convex);
  });
}

}  // namespace bestlin::python
