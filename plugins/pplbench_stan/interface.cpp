// A C interface to one Stan program, on Stan's own autodiff. `model.py` calls it.
//
// The bs_ functions are a part of BridgeStan's interface, which stanli's library has too. Here they
// return REJECTED where Stan's samplers would reject the point, and FAILED where they would stop.
#include "model.hpp"

#include <stan/io/json/json_data.hpp>
#include <stan/services/util/create_rng.hpp>

#include <cstring>
#include <iostream>
#include <mutex>
#include <sstream>

#define EXPORT extern "C" __attribute__((visibility("default")))

// Without threads, this is all that Stan asks of oneTBB. Its library may not even load: conda's
// wants a newer C++ library than the one that Python has already loaded.
#if defined(TBB_INTERFACE_NEW) && !defined(STAN_THREADS)
namespace tbb::detail::r1 {
void* allocate_memory(std::size_t size) { return ::operator new(size); }
void deallocate_memory(void* memory) { ::operator delete(memory); }
void observe(d1::task_scheduler_observer&, bool) {}
void throw_exception(d0::exception_id) { throw std::runtime_error("A profile block failed."); }
}  // namespace tbb::detail::r1
#endif

namespace {

constexpr int REJECTED = -1, FAILED = -2;

using Rng = decltype(stan::services::util::create_rng(0, 0));
using Point = Eigen::Map<const Eigen::VectorXd>;
using Output = Eigen::Map<Eigen::VectorXd>;

struct Model {
  std::unique_ptr<stan::model::model_base> program;
  std::string names;
};

// Without STAN_THREADS, which slows every gradient, all threads share one autodiff tape.
std::mutex turn;

template <typename Work>
int guarded(char** error, const Work& work) {
  std::lock_guard<std::mutex> lock(turn);
#ifdef STAN_THREADS
  thread_local stan::math::ChainableStack tape;
#endif
  try {
    work();
    return 0;
  } catch (const std::exception& cause) {
    stan::math::recover_memory();
    if (error) *error = strdup(cause.what());
    return dynamic_cast<const std::domain_error*>(&cause) ? REJECTED : FAILED;
  }
}

const char* joined(Model* model, const std::vector<std::string>& names) {
  model->names.clear();
  for (const auto& name : names) model->names += (model->names.empty() ? "" : ",") + name;
  return model->names.c_str();
}

}  // namespace

EXPORT Model* bs_model_construct(const char* json, unsigned seed, char** error) {
  Model* model = nullptr;
  guarded(error, [&] {
    std::istringstream text(json);
    stan::json::json_data data(text);
    model = new Model{std::make_unique<stan_model>(data, seed, &std::cout), ""};
  });
  return model;
}

EXPORT void bs_model_destruct(Model* model) { delete model; }

EXPORT void bs_free_error_msg(char* error) { free(error); }

EXPORT Rng* bs_rng_construct(unsigned seed, char**) {
  return new Rng(stan::services::util::create_rng(seed, 0));
}

EXPORT void bs_rng_destruct(Rng* rng) { delete rng; }

EXPORT const char* bs_param_names(Model* model, bool transformed, bool generated) {
  std::vector<std::string> names;
  model->program->constrained_param_names(names, transformed, generated);
  return joined(model, names);
}

EXPORT const char* bs_param_unc_names(Model* model) {
  std::vector<std::string> names;
  model->program->unconstrained_param_names(names, false, false);
  return joined(model, names);
}

EXPORT int bs_param_constrain(const Model* model, bool transformed, bool generated, const double* x,
                              double* row, Rng* rng, char** error) {
  return guarded(error, [&] {
    Eigen::VectorXd point = Point(x, model->program->num_params_r()), values;
    model->program->write_array(*rng, point, values, transformed, generated, &std::cout);
    Output(row, values.size()) = values;
  });
}

EXPORT int bs_param_unconstrain(const Model* model, const double* row, double* x, char** error) {
  return guarded(error, [&] {
    std::vector<std::string> names;
    model->program->constrained_param_names(names, false, false);
    Eigen::VectorXd point;
    model->program->unconstrain_array(Point(row, names.size()), point, &std::cout);
    Output(x, point.size()) = point;
  });
}

// Constants are always dropped, and Stan can tell them from other terms only on the tape.
EXPORT int bs_log_density_gradient(const Model* model, bool, bool jacobian, const double* x,
                                   double* value, double* gradient, char** error) {
  return guarded(error, [&] {
    const auto& program = *model->program;
    Eigen::Matrix<stan::math::var, -1, 1> point = Point(x, program.num_params_r());
    stan::math::var density = jacobian ? program.log_prob_propto_jacobian(point, &std::cout)
                                       : program.log_prob_propto(point, &std::cout);
    *value = density.val();
    if (gradient) {
      density.grad();
      Output(gradient, point.size()) = point.adj();
    }
    stan::math::recover_memory();
  });
}

EXPORT int bs_log_density(const Model* model, bool propto, bool jacobian, const double* x,
                          double* value, char** error) {
  return bs_log_density_gradient(model, propto, jacobian, x, value, nullptr, error);
}

// A pplbench.worker.CGradient.
EXPORT int pplbench_gradient(size_t dim, const double* x, double* gradient, double* value,
                             void* model) {
  int status =
      bs_log_density_gradient(static_cast<Model*>(model), true, true, x, value, gradient, nullptr);
  if (status == 0) return 0;
  *value = stan::math::NEGATIVE_INFTY;
  Output(gradient, dim).setZero();
  return status == FAILED;
}
