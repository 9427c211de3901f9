#pragma once

#include <deque>
#include <functional>
#include <map>

#include "base/thread_pool.hpp"
#include "ensemble/device/opencl.hpp"
#include "ensemble/worker.hpp"

namespace odesmith {

/// Solves runs of a sweep on an OpenCL device, in batches. Its arguments must outlive it.
class DeviceWorker {
 public:
  using Receiver = std::function<void(Sweep)>;

  /// Refuses a device that is not there, and a sweep that no device can solve. If `thins`, the
  /// parts of a long sweep hold only what its quantiles need.
  DeviceWorker(const std::shared_ptr<const Equations>& model, const Study& study,
               const SweepDesign& design, const SweepOptions& options, std::uint64_t runs,
               bool thins);

  std::size_t batch_size() const { return stride_; }
  /// `first` counts from 0.
  void solve(std::uint64_t first, std::size_t count, const Receiver& receive);

 private:
  struct Outcome {
    std::int32_t level, true_at_start;
  };

  void require_supported(const Job& job) const;
  void build(const Plan& plan, SystemRequest request);
  void share(const Job& job, const Trajectory& pilot);
  void launch(std::size_t count);
  std::map<std::size_t, Sweep> solve_again(std::uint64_t first);
  Sweep empty_part(std::uint64_t first, std::size_t runs) const;
  void pass_on_runs(std::uint64_t first, const std::map<std::size_t, Sweep>& again,
                    const Receiver& receive);
  void pass_on_ranks(std::uint64_t first, const Receiver& receive);

  const std::shared_ptr<const Equations>& model_;
  const Study& study_;
  const SweepDesign& design_;
  const SimulateOptions& options_;
  ThreadPool pool_;
  std::deque<std::optional<SweepWorker>> workers_;  // One for each thread.
  Sweep heading_;
  std::vector<double> times_;
  std::size_t cells_ = 0, stride_ = 1, weight_ = 1;

  opencl::Device device_;
  opencl::Function solve_, blank_, merge_pass_, thin_;
  opencl::Buffer shared_on_device_, times_on_device_, entries_on_device_, settings_on_device_,
      values_on_device_, outcomes_on_device_, ranks_on_device_;
  std::size_t launch_size_ = 64;
  std::vector<double> settings_, values_;
  std::vector<Outcome> outcomes_;
};

}  // namespace odesmith
