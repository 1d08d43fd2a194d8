#include <variant>

#include "bindings/rows.hpp"
#include "network/trainer.hpp"

namespace brisk::bindings {
namespace {

using namespace network;
using Names = std::vector<std::string>;

Architecture architecture_of(const std::vector<Index>& sizes, const Names& activations) {
  Architecture architecture{sizes, {}};
  for (const std::string& name : activations) {
    architecture.activations.push_back(
        choose<simd::Activation>(name, {"identity", "logistic", "tanh", "relu"}));
  }
  return architecture;
}

Slot slot_of(const std::string& name) {
  return choose<Slot>(name, {"weights", "velocity", "second_moment", "gradient"});
}

struct AnyNetwork {
  std::variant<Network<float>, Network<double>> network;
};

AnyNetwork make_network(const std::vector<Index>& sizes, const Names& activations,
                        const py::array& flat) {
  const Architecture architecture = architecture_of(sizes, activations);
  const auto make = [&]<class T>(const Array<T>& weights) {
    return AnyNetwork{Network<T>(architecture, weights.data(), weights.size())};
  };
  return Array<float>::check_(flat) ? make(Array<float>(flat)) : make(Array<double>(flat));
}

py::array forward(const AnyNetwork& self, const py::object& X, Index first, Index last,
                  int threads) {
  return std::visit(
      [&]<class T>(const Network<T>& network) -> py::array {
        require(0 <= first && first < last && last <= network.layout().n_layers(), "no such layer");
        const HeldRows rows(X);
        Array<T> result({rows.rows, network.layout()[last - 1].outputs});
        const Matrix<T> out = mutable_matrix(result);
        run_job(threads, [&](Job& job) { network.forward(job, rows, first, last, out); });
        return result;
      },
      self.network);
}

struct AnyTrainer {
  std::variant<Trainer<float>, Trainer<double>> trainer;
  int threads;
  py::tuple arrays;
  HeldRows X;

  template <class Body>
  double run(Body body) {
    double loss = 0;
    run_job(threads, [&](Job& job) {
      loss = std::visit([&](auto& typed) { return body(job, typed); }, trainer);
    });
    return loss;
  }
};

std::unique_ptr<AnyTrainer> make_trainer(const std::vector<Index>& sizes, const Names& activations,
                                         const std::string& loss_name, const py::object& X,
                                         const py::object& y,
                                         const std::optional<Array<double>>& weights,
                                         const Array<Index>& rows, Index n_frozen, int threads,
                                         double emphasis, double loss_ceiling, double loss_factor,
                                         bool may_halve) {
  const Architecture architecture = architecture_of(sizes, activations);
  const HeldRows inputs(X);
  Examples examples{inputs, nullptr, {}, items(weights, inputs.rows)};
  if (y.is(X)) {
    examples.targets = inputs;
  } else if (Array<std::int32_t>::check_(y)) {
    examples.labels = items(Array<std::int32_t>(y), inputs.rows);
  } else {
    require(py::isinstance<py::array>(y), "expected an array of targets");
    examples.targets = real_matrix(y);
  }
  const auto loss = choose_among<Loss>(loss_name, {{"softmax_entropy", Loss::softmax_entropy},
                                                   {"sigmoid_entropy", Loss::sigmoid_entropy},
                                                   {"sigmoid_squares", Loss::sigmoid_squares},
                                                   {"squares", Loss::squared_error},
                                                   {"poisson", Loss::poisson}});
  const auto make = [&]<class T>(T) {
    return new AnyTrainer{
        Trainer<T>(architecture, loss, examples, {rows.data(), rows.data() + rows.size()}, n_frozen,
                   emphasis, {loss_ceiling, loss_factor}, may_halve),
        threads, py::make_tuple(y, weights), inputs};
  };
  return std::unique_ptr<AnyTrainer>(inputs.is_double() ? make(0.0) : make(0.0f));
}

Optimizer optimizer_of(const py::object& plan, double rate, double l2, double l1) {
  const Optimizer optimizer{
      choose<simd::Solver>(field<std::string>(plan, "rule"), {"", "momentum", "nesterov", "adam"}),
      rate,
      field<double>(plan, "momentum"),
      field<double>(plan, "second_decay"),
      field<double>(plan, "epsilon"),
      l2,
      l1,
      field<double>(plan, "dropout"),
      field<Index>(plan, "batch_size"),
      field<bool>(plan, "shuffles")};
  require(optimizer.solver != simd::Solver::gradient, "an epoch needs a rule");
  return optimizer;
}

double run_in_order(AnyTrainer& self, const py::object& plan, double rate, double l2,
                    const Array<Index>& order, Index steps) {
  const Optimizer optimizer = optimizer_of(plan, rate, l2, 0);
  return self.run([&](Job& job, auto& typed) {
    return typed.run_in_order(job, optimizer, order.data(), order.size(), steps);
  });
}

double run_epoch(AnyTrainer& self, const py::object& plan, double rate, double l2, double l1,
                 std::uint64_t seed, Index epoch, Index steps) {
  const Optimizer optimizer = optimizer_of(plan, rate, l2, l1);
  return self.run(
      [&](Job& job, auto& typed) { return typed.run_epoch(job, optimizer, seed, epoch, steps); });
}

void register_trainer(py::module_& module) {
  py::class_<AnyTrainer>(module, "NetworkTrainer")
      .def(py::init(&make_trainer), py::arg(), py::arg(), py::arg(), py::arg(), py::arg(),
           py::arg(), py::arg(), py::arg(), py::arg(), py::arg("emphasis") = 1.0,
           py::arg("loss_ceiling") = Reckoning{}.ceiling, py::arg("loss_factor") = 1.0,
           py::arg("may_halve") = false)
      .def("run_in_order", &run_in_order)
      .def("run_epoch", &run_epoch)
      .def("evaluate",
           [](AnyTrainer& self, bool wants_gradient) {
             return self.run(
                 [&](Job& job, auto& typed) { return typed.evaluate(job, wants_gradient); });
           })
      .def("write",
           [](AnyTrainer& self, const std::string& slot, const py::array& flat) {
             std::visit(
                 [&]<class T>(Trainer<T>& typed) {
                   const Array<T> values(flat);
                   typed.write(slot_of(slot), items(values, typed.flat_size()));
                 },
                 self.trainer);
           })
      .def("clear",
           [](AnyTrainer& self, const std::string& slot) {
             std::visit([&](auto& typed) { typed.clear(slot_of(slot)); }, self.trainer);
           })
      .def("read", [](AnyTrainer& self, const std::string& slot) {
        return std::visit(
            [&]<class T>(Trainer<T>& typed) -> py::array {
              Array<T> flat(typed.flat_size());
              typed.read(slot_of(slot), flat.mutable_data());
              return flat;
            },
            self.trainer);
      });
}

}  // namespace

void register_network(py::module_& module) {
  py::class_<AnyNetwork>(module, "Network").def(py::init(&make_network)).def("forward", &forward);
  register_trainer(module);
}

}  // namespace brisk::bindings
