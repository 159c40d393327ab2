// Enums and option classes, so that a misspelt name is an error.
#include "bindings.hpp"

namespace bestlin::python {

void bind_options(py::module_& module) {
  py::enum_<Activation>(module, "Activation")
      .value("identity", Activation::identity)
      .value("relu", Activation::relu)
      .value("leaky_relu", Activation::leaky_relu)
      .value("softplus", Activation::softplus)
      .value("sigmoid", Activation::sigmoid)
      .value("tanh", Activation::tanh);
  py::enum_<LossKind>(module, "Loss")
      .value("squared", LossKind::squared)
      .value("logistic", LossKind::logistic)
      .value("multinomial", LossKind::multinomial)
      .value("poisson", LossKind::poisson)
      .value("gamma", LossKind::gamma)
      .value("huber", LossKind::huber)
      .value("cox", LossKind::cox)
      .value("negative_binomial", LossKind::negative_binomial)
      .value("tweedie", LossKind::tweedie)
      .value("quantile", LossKind::quantile);
  py::enum_<Search>(module, "Search")
      .value("fast", Search::fast)
      .value("auto", Search::automatic)
      .value("deep", Search::deep)
      .value("exact", Search::exact);
  py::enum_<StepRule>(module, "StepRule")
      .value("auto", StepRule::automatic)
      .value("fixed", StepRule::fixed)
      .value("subgaussian", StepRule::subgaussian)
      .value("subexponential", StepRule::subexponential);

  py::class_<CommonOptions>(module, "CommonOptions")
      .def(py::init())
      .def_readwrite("fit_intercept", &CommonOptions::fit_intercept)
      .def_readwrite("degree", &CommonOptions::degree)
      .def_readwrite("interaction_only", &CommonOptions::interaction_only)
      .def_readwrite("activation", &CommonOptions::activation)
      .def_readwrite("loss", &CommonOptions::loss)
      .def_readwrite("power", &CommonOptions::power)
      .def_readwrite("quantile", &CommonOptions::quantile)
      .def_readwrite("seed", &CommonOptions::seed)
      .def_readwrite("threads", &CommonOptions::threads);
  py::class_<FitOptions, CommonOptions>(module, "Options")
      .def(py::init())
      .def(py::init<const FitOptions&>())
      .def_readwrite("standardize", &Options::standardize)
      .def_readwrite("ridge", &Options::ridge)
      .def_readwrite("keep", &Options::keep)
      .def_readwrite("search", &Options::search)
      .def_readwrite("tol", &Options::tol)
      .def_readwrite("max_iter", &Options::max_iter)
      .def_readwrite("time_limit", &Options::time_limit)
      .def_readwrite("on_bound", &FitOptions::on_new_bound)
      .def_readwrite("progress", &FitOptions::on_progress);
  py::class_<PgdOptions, CommonOptions>(module, "PgdOptions")
      .def(py::init())
      .def_readwrite("step_rule", &PgdOptions::step_rule)
      .def_readwrite("step", &PgdOptions::step)
      .def_readwrite("iterations", &PgdOptions::iterations)
      .def_readwrite("batch_size", &PgdOptions::batch_size)
      .def_readwrite("init", &PgdOptions::init);
}

}  // namespace bestlin::python
