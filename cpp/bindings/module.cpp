// The sampler and prediction. The GIL is released for all real work.
#include "bindings/arrays.hpp"
#include "predict/partition.hpp"
#include "predict/predictor.hpp"
#include "sampler/chain.hpp"

namespace mdplm {
namespace {

using namespace pybind11::literals;

struct BoundChain {
  BoundChain(const std::vector<py::dict>& blocks, TableArrays table,
             const std::vector<int>& group_starts, const ChainOptions& options)
      : arrays(std::move(table)),
        chain(to_settings(blocks), arrays.view(), group_starts, options) {}
  TableArrays arrays;
  Chain chain;
};

// Keeps the arrays of a posterior alive. They come in a dict, under the names of take_draws().
class PosteriorArrays {
 public:
  explicit PosteriorArrays(const py::dict& source) {
    posterior.clusters = components(source, "");
    posterior.margins = span<double>(source, "margins");
    if (!source.contains("shares")) return;
    posterior.cells = components(source, "cell_");
    posterior.shares = span<double>(source, "shares");
    if (!source.contains("effects")) return;
    posterior.effects = span<float>(source, "effects");
    posterior.effect_covariances = span<double>(source, "effect_covariances");
  }

  Posterior posterior;

 private:
  template <class T>
  Span<T> span(const py::dict& source, const std::string& name) {
    const auto array = source[name.c_str()].cast<Array<T>>();
    arrays_.push_back(array);
    return {array.data(), array.size()};
  }

  Components components(const py::dict& source, const std::string& prefix) {
    const auto weights = span<double>(source, prefix + "weights"),
               parameters = span<double>(source, prefix + "parameters");
    const auto starts = span<Index>(source, prefix + "starts");
    require(weights.size > 0 && parameters.size % weights.size == 0, "the shape of the parameters");
    return {parameters.data,
            weights.data,
            weights.size,
            parameters.size / weights.size,
            {starts.data, starts.data + starts.size}};
  }

  std::vector<py::array> arrays_;
};

struct BoundPredictor {
  BoundPredictor(const std::vector<py::dict>& blocks, TableArrays table, const py::dict& source,
                 std::optional<Array<std::int64_t>> groups_in, Array<std::uint16_t> labels_in)
      : arrays(std::move(table)),
        draws(source),
        groups(std::move(groups_in)),
        labels(std::move(labels_in)) {
    KnownGroups known;
    if (groups) {
      require(groups->size() == n_rows() && labels.ndim() == 2 &&
                  labels.shape(0) == draws.posterior.clusters.n_draws(),
              "the groups' labels");
      known = {groups->data(), labels.data(), labels.shape(1)};
    }
    predictor.emplace(to_settings(blocks), arrays.view(), draws.posterior, known);
  }

  Index n_rows() const { return arrays.view().n_rows; }

  TableArrays arrays;
  PosteriorArrays draws;
  std::optional<Array<std::int64_t>> groups;
  Array<std::uint16_t> labels;
  std::optional<Predictor> predictor;
};

void bind_chain(py::module_& module) {
  py::class_<PopulationPrior>(module, "PopulationPrior", py::module_local())
      .def(py::init<double, double, double>(), "odds"_a, "log_mixing_mean"_a, "log_mixing_sd"_a);

  py::class_<ChainOptions>(module, "ChainOptions", py::module_local())
      .def(py::init<>())
      .def_readwrite("seed", &ChainOptions::seed)
      .def_readwrite("start_clusters", &ChainOptions::start_clusters)
      .def_readwrite("start_parameters", &ChainOptions::start_parameters)
      .def_readwrite("start_weights", &ChainOptions::start_weights)
      .def_readwrite("concentration", &ChainOptions::concentration)
      .def_readwrite("concentration_limit", &ChainOptions::concentration_limit)
      .def_readwrite("start_cell_parameters", &ChainOptions::start_cell_parameters)
      .def_readwrite("start_cell_weights", &ChainOptions::start_cell_weights)
      .def_readwrite("start_shares", &ChainOptions::start_shares)
      .def_readwrite("has_populations", &ChainOptions::has_populations)
      .def_readwrite("population_prior", &ChainOptions::population_prior)
      .def_readwrite("fixed_count", &ChainOptions::fixed_count)
      .def_readwrite("group_columns", &ChainOptions::group_columns)
      .def_readwrite("keeps_cell_labels", &ChainOptions::keeps_cell_labels)
      .def_readwrite("gibbs", &ChainOptions::gibbs)
      .def_readwrite("split_merge_rate", &ChainOptions::split_merge_rate)
      .def_readwrite("warmup_work", &ChainOptions::warmup_work)
      .def_readwrite("label_stride", &ChainOptions::label_stride)
      .def_readwrite("memory_limit", &ChainOptions::memory_limit);

  py::class_<BoundChain>(module, "Chain", py::module_local())
      .def(py::init<const std::vector<py::dict>&, TableArrays, std::vector<int>,
                    const ChainOptions&>())
      .def(
          "run",
          [](BoundChain& self, Index warmup, Index draws, Index thin, const py::object& poll) {
            const py::gil_scoped_release released;
            return self.chain.run(warmup, draws, thin, [&](Index done) {
              const py::gil_scoped_acquire acquired;
              if (!poll.is_none()) poll(done);
            });
          },
          "warmup"_a, "draws"_a, "thin"_a = 1, "poll"_a = py::none())
      .def_property_readonly(
          "places", [](const BoundChain& self) { return self.chain.cell_model().places(); })
      .def_property(
          "effort", [](const BoundChain& self) { return self.chain.effort; },
          [](BoundChain& self, double effort) { self.chain.effort = effort; })
      .def_property_readonly("work", [](const BoundChain& self) { return self.chain.work(); })
      .def_property_readonly("cell_width",
                             [](const BoundChain& self) { return self.chain.cell_model().size(); })
      .def_property_readonly("width",
                             [](const BoundChain& self) { return self.chain.model().size(); })
      .def_property(
          "values",
          [](const BoundChain& self) {
            const Table& table = self.chain.table();
            return Array<double>({table.n_rows, table.n_columns}, table.values);
          },
          [](BoundChain& self, const Array<double>& values) {
            require(values.size() == self.arrays.values.size(), "the shape of the table");
            self.chain.set_values(values.data());
          })
      .def("take_draws", [](BoundChain& self) {
        Draws draws = self.chain.take_draws();
        return py::dict("parameters"_a = to_array(std::move(draws.parameters)),
                        "weights"_a = to_array(std::move(draws.weights)),
                        "concentration"_a = to_array(std::move(draws.concentration)),
                        "log_likelihood"_a = to_array(std::move(draws.log_likelihood)),
                        "hyperparameters"_a = to_array(std::move(draws.hyperparameters)),
                        "n_clusters"_a = to_array(std::move(draws.n_clusters)),
                        "n_components"_a = to_array(std::move(draws.n_components)),
                        "cell_parameters"_a = to_array(std::move(draws.cell_parameters)),
                        "cell_weights"_a = to_array(std::move(draws.cell_weights)),
                        "mixing"_a = to_array(std::move(draws.mixing)),
                        "shares"_a = to_array(std::move(draws.shares)),
                        "n_cells"_a = to_array(std::move(draws.n_cells)),
                        "cell_labels"_a = to_array(std::move(draws.cell_labels)),
                        "effects"_a = to_array(std::move(draws.effects)),
                        "effect_covariances"_a = to_array(std::move(draws.effect_covariances)),
                        "labels"_a = to_array(std::move(draws.labels)));
      });
}

void bind_predictor(py::module_& module) {
  py::class_<BoundPredictor>(module, "Predictor", py::module_local())
      .def(py::init<const std::vector<py::dict>&, TableArrays, const py::dict&,
                    std::optional<Array<std::int64_t>>, Array<std::uint16_t>>())
      .def_property_readonly("n_means",
                             [](const BoundPredictor& self) { return self.predictor->n_means(); })
      .def("means",
           [](BoundPredictor& self, bool by_draw) {
             return to_array(without_gil([&] { return self.predictor->means(by_draw); }));
           })
      .def("log_density",
           [](BoundPredictor& self, bool by_draw) {
             return to_array(without_gil([&] { return self.predictor->log_density(by_draw); }));
           })
      .def("mixture",
           [](BoundPredictor& self, bool given_response) {
             SparseMixture mixture =
                 without_gil([&] { return self.predictor->mixture(given_response); });
             return py::make_tuple(
                 to_array(std::move(mixture.row_starts)), to_array(std::move(mixture.components)),
                 to_array(std::move(mixture.weights)), to_array(std::move(mixture.predictors)),
                 to_array(std::move(mixture.variances)));
           })
      .def(
          "log_likelihoods",
          [](BoundPredictor& self, bool is_rough, bool by_row) {
            return to_array(
                without_gil([&] { return self.predictor->log_likelihoods(is_rough, by_row); }));
          },
          "is_rough"_a = false, "by_row"_a = false)
      .def("simulate",
           [](BoundPredictor& self, const Array<std::int64_t>& components, std::uint64_t seed) {
             require(components.size() == self.n_rows(), "the number of components");
             return to_array(
                 without_gil([&] { return self.predictor->simulate(components.data(), seed); }));
           })
      .def("centred_smoother",
           [](BoundPredictor& self, const TableArrays& centres, const Array<double>& residuals) {
             const Table table = centres.view();
             require(residuals.size() == table.n_rows, "the number of centres");
             return to_array(without_gil(
                 [&] { return self.predictor->centred_smoother(table, residuals.data()); }));
           });
}

py::tuple search_partition(const Array<std::uint16_t>& labels, bool is_binder, Index start,
                           Index most) {
  require(labels.ndim() == 2, "the shape of the labels");
  PartitionSearch search(labels.data(), labels.shape(0), labels.shape(1), is_binder, start, most);
  without_gil([&] { search.improve(); });
  return py::make_tuple(search.loss(), to_array(search.partition()));
}

}  // namespace
}  // namespace mdplm

PYBIND11_MODULE(MDPLM_MODULE, module) {
  using namespace mdplm;
  py::class_<TableArrays>(module, "Table", py::module_local())
      .def(py::init<Array<double>, std::optional<Array<std::uint8_t>>>());
  bind_chain(module);
  bind_predictor(module);
  bind_quantiles(module);
  bind_ridge(module);
  bind_trees(module);
  bind_variates(module);
  module.def("search_partition", &search_partition);
}
