#include "fit/worker_pool.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_default_threads = 16;  // Each compiles the model for itself.

}  // namespace

WorkerPool::WorkerPool(const Problem& problem, const FitOptions& options)
    : problem_(problem),
      options_(options),
      threads_(options.threads, max_default_threads),
      objectives_(threads_.size()) {}

Objective& WorkerPool::objective_of(std::size_t thread) {
  auto& objective = objectives_[thread];
  if (!objective) objective = std::make_unique<Objective>(problem_, options_.solver);
  return *objective;
}

void WorkerPool::run(std::string_view stage, std::size_t count,
                     const std::function<void(Objective&, std::size_t)>& task) {
  share(stage, count,
        [&](std::size_t thread, std::size_t index) { task(objective_of(thread), index); });
}

void WorkerPool::share(std::string_view stage, std::size_t count,
                       const std::function<void(std::size_t, std::size_t)>& task) {
  stage_ = stage;
  count_ = count;
  done_ = 0;
  threads_.for_each(count, [&](std::size_t thread, std::size_t index) {
    go_on();  // A task that fails or ends at once would never ask.
    task(thread, index);
    ++done_;
  });
}

bool WorkerPool::go_on(double own) {
  if (!options_.progress) return true;
  const std::lock_guard lock(mutex_);
  const auto running = static_cast<double>(std::min(count_ - done_, threads()));
  const double part =
      count_ == 0 ? 0 : (static_cast<double>(done_) + own * running) / static_cast<double>(count_);
  if (!interrupted_) interrupted_ = !options_.progress(stage_, part);
  return !interrupted_;
}

OptimiserOptions WorkerPool::watched(OptimiserOptions optimiser) {
  optimiser.go_on = [this] { return go_on(); };
  return optimiser;
}

std::int64_t WorkerPool::rhs_evaluations() const {
  std::int64_t sum = other_evaluations_;
  for (const auto& objective : objectives_)
    sum += objective ? objective->predictor().rhs_evaluations() : 0;
  return sum;
}

}  // namespace odesmith
