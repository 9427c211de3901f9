#include "ensemble/device/worker.hpp"

#include <algorithm>
#include <bit>

#include "base/option_names.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "ensemble/device/source.hpp"
#include "integrate/methods/rosenbrock.hpp"
#include "integrate/methods/runge_kutta.hpp"
#include "odesmith/interruption.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_gpu_batch = 1 << 18, max_other_batch = 1 << 15;
constexpr std::size_t max_fetched_bytes = 1 << 27, max_passed_values = 1 << 17;
// So many ranks stand for a batch. Their error is far below that of drawing the runs.
constexpr std::size_t kept_ranks = 1 << 13, max_unthinned_runs = 1 << 16;
constexpr std::size_t max_runs_again = 256;  // For one thread at a time.
constexpr double launch_seconds = 0.1;       // Launches grow to this, and leave room for Ctrl-C.
// A member may take so many times the steps of the model's own run, and some more. A display's
// driver ends a kernel that runs for seconds.
constexpr double attempts_per_pilot_step = 100, spare_attempts = 2000, most_attempts = 500'000;
constexpr double first_scale_share = 0.01;  // Of the peak in the model's own run.
constexpr double level_ratio = 100;

[[noreturn]] void refuse_device(const std::string& obstacle) {
  refuse(option("device") + ": a device cannot solve a sweep with " + obstacle,
         "leave out " + option("device"));
}

Plan device_plan(const std::string& method, const Trajectory& pilot) {
  if (method == "rodas" || (method == "auto" && pilot.counts.factorizations > 0))
    return rodas_plan();
  if (method == "tsit5") return runge_kutta_plan(tsit5_tableau());
  return runge_kutta_plan(method == "vern9" ? vern9_tableau() : vern7_tableau());
}

// As the kernel's `Entry`: a time, a slot, its value, and an event. That is -1 for an input, and -2
// for the rest of a dose's row. At each time, the doses come last.
std::vector<std::array<double, 4>> entries_of(const Equations& model, const Forcing& forcing) {
  std::vector<std::array<double, 4>> entries;
  const auto add = [&](double time, std::size_t slot, double value, double event = -1) {
    entries.push_back({time, static_cast<double>(slot), value, event});
  };
  for (std::size_t k = 0; k < model.inputs.size(); ++k) {
    const auto& [times, values, held] = forcing.inputs[k];
    for (std::size_t i = 0; i < times.size(); ++i) {
      const bool slopes = !held && i + 1 < times.size() && times[i + 1] > times[i];
      add(times[i], model.inputs[k].level, values[i]);
      add(times[i], model.inputs[k].since, times[i]);
      add(times[i], model.inputs[k].slope,
          slopes ? (values[i + 1] - values[i]) / (times[i + 1] - times[i]) : 0);
    }
  }
  for (const Forcing::Dose& dose : forcing.doses) {
    for (const auto& [slot, value] : dose.row) add(dose.time, slot, value, -2);
    add(dose.time, std::get<Event::On>(model.events[dose.event].trigger).amount, dose.amount,
        static_cast<double>(dose.event));
  }
  std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry[0]; });
  return entries;
}

}  // namespace

DeviceWorker::DeviceWorker(const std::shared_ptr<const Equations>& model, const Study& study,
                           const SweepDesign& design, const SweepOptions& options,
                           std::uint64_t runs, bool thins)
    : model_(model),
      study_(study),
      design_(design),
      options_(options.simulate),
      pool_(options.threads),
      workers_(pool_.size()),
      device_(options.device) {
  heading_ = workers_[0].emplace(model, study, design, options_).solve(0, 0);
  heading_.device = device_.name();

  // A run with the model's own values shows the states' sizes, and whether the model is stiff.
  std::vector<Output> states = variables(*model);
  states.resize(model->states.size());
  Simulation simulation(model, study, options_, states);
  Experiment experiment = study.experiments[0];
  Job job = simulation.job(experiment);
  require_supported(job);
  for (const std::size_t parameter : design.parameters())
    experiment.settings[parameter] = job.parameters[parameter];
  Solver& solver = simulation.solver(experiment);
  Trajectory pilot;
  job.survey = true;
  job.max_steps = static_cast<std::int64_t>(most_attempts);
  solver.run(job, pilot);

  times_ = job.times;
  cells_ = times_.size() * heading_.names.size();
  thins = thins && runs > max_unthinned_runs;
  const std::size_t bytes =
      std::min(device_.largest_buffer(), thins ? SIZE_MAX : max_fetched_bytes);
  stride_ = std::min({std::bit_floor(std::max<std::size_t>(bytes / (cells_ * sizeof(double)), 1)),
                      std::bit_ceil<std::size_t>(runs),
                      device_.is_gpu() ? max_gpu_batch : max_other_batch});
  weight_ = thins ? std::max<std::size_t>(stride_ / kept_ranks, 1) : 1;
  build(device_plan(options_.solver.method, pilot),
        {.given = solver.system().request.given,
         .outputs = choose_columns(*model, options_.columns)});
  share(job, pilot);
}

void DeviceWorker::require_supported(const Job& job) const {
  const Equations& model = *model_;
  const std::string& method = options_.solver.method;
  const auto is_number = [&](std::optional<Id> id) {
    return !id || model.graph.constant_value(*id).has_value();
  };
  if (!has_lanes(method)) refuse_device("the method " + quote(method));
  if (!model.steady_start.empty() || job.ends_at_rest()) refuse_device("a steady state");
  if (job.from < job.experiment->start) refuse_device("rows before the start");
  if (job.experiment->forcing.needs_plan) refuse_device("'dose' statements");
  if (options_.at.empty() && !(is_number(model.from) && (options_.to || is_number(model.to))))
    refuse_device("a span that follows parameters");
  if (!model.requirements.empty() || !model.overruled.empty())
    refuse_device("conditions on its initial values");
}

// Corners are located like switches where that can be done. Else a member that meets one is given
// up.
void DeviceWorker::build(const Plan& plan, SystemRequest request) {
  request.locate_kinks = true;
  auto compiled = std::make_unique<CompiledSystem>(System(model_, request));
  request.locate_kinks = false;
  if (device_obstacle(*compiled))
    compiled = std::make_unique<CompiledSystem>(System(model_, request));
  if (const auto obstacle = device_obstacle(*compiled)) refuse_device(*obstacle);
  device_.build(device_source(*compiled, plan, design_.parameters()));
  solve_ = device_.function("solve_members", true);
  blank_ = device_.function("blank");
  merge_pass_ = device_.function("merge_pass");
  thin_ = device_.function("thin");
  times_on_device_ = device_.buffer_of<double>(times_);
  settings_on_device_ = device_.buffer(stride_ * heading_.varied.size() * sizeof(double));
  values_on_device_ = device_.buffer(stride_ * cells_ * sizeof(double));
  outcomes_on_device_ = device_.buffer(stride_ * sizeof(Outcome));
  ranks_on_device_ = device_.buffer(weight_ > 1 ? kept_ranks * cells_ * sizeof(double) : 0);
}

// Fills the kernel's `Sweep`. If the model's own run needs a third solve, members skip their first.
void DeviceWorker::share(const Job& job, const Trajectory& pilot) {
  constexpr std::size_t first_level = 4;
  const auto entries = entries_of(*model_, job.experiment->forcing);
  entries_on_device_ = device_.buffer_of<std::array<double, 4>>(entries);
  const double rtol = job.tolerance.rtol;
  const double levels = std::floor(std::log(1.01 * rtol / tightest_rtol) / std::log(level_ratio));
  if (options_.solver.verify && levels < 1) refuse_device("so tight an " + option("rtol"));
  const double attempts =
      attempts_per_pilot_step * static_cast<double>(pilot.counts.steps) + spare_attempts;
  std::vector<double> shared{job.experiment->start,
                             job.to,
                             rtol,
                             options_.solver.atol.value_or(0),
                             0,
                             options_.solver.verify ? levels : 0,
                             std::min(attempts, most_attempts),
                             static_cast<double>(times_.size()),
                             static_cast<double>(entries.size())};
  shared.insert(shared.end(), job.parameters.begin(), job.parameters.end());
  shared.push_back(0);
  for (std::size_t i = 0; i < model_->states.size(); ++i)
    shared.push_back(i < pilot.sizes.size() ? first_scale_share * pilot.sizes[i] : 0);
  shared_on_device_ = device_.buffer_of<double>(shared);
  for (const std::size_t parameter : design_.parameters())
    settings_.push_back(job.parameters[parameter]);
  launch(1);
  shared[first_level] = std::max(outcomes_[0].level - 1, 0);
  shared_on_device_ = device_.buffer_of<double>(shared);
}

void DeviceWorker::launch(std::size_t count) {
  device_.write(settings_on_device_, settings_.data(), settings_.size() * sizeof(double));
  for (std::size_t done = 0; done < count;) {
    Interruption::poll();
    const Stopwatch stopwatch;
    const std::size_t size = std::min(launch_size_, count - done);
    device_.run(solve_, done, size, shared_on_device_, times_on_device_, entries_on_device_,
                settings_on_device_, values_on_device_, outcomes_on_device_, cl_ulong{done + size},
                cl_ulong{stride_});
    device_.wait();
    done += size;
    // A GPU takes as long for a few members as for thousands.
    if (size == launch_size_ && stopwatch.seconds() < launch_seconds * (device_.is_gpu() ? 5 : 1))
      launch_size_ *= 2;
  }
  outcomes_.resize(count);
  device_.read(outcomes_on_device_, outcomes_.data(), count * sizeof(Outcome));
}

// The members that the device gave up, in stretches of neighbours, by their place in the batch.
std::map<std::size_t, Sweep> DeviceWorker::solve_again(std::uint64_t first) {
  std::vector<std::pair<std::size_t, Sweep>> stretches;
  for (std::size_t member = 0; member < outcomes_.size(); ++member) {
    if (outcomes_[member].level >= 0) continue;
    if (stretches.empty() || stretches.back().first + stretches.back().second.runs != member ||
        stretches.back().second.runs == max_runs_again)
      stretches.emplace_back(member, Sweep{});
    ++stretches.back().second.runs;
  }
  pool_.for_each(stretches.size(), [&](std::size_t thread, std::size_t k) {
    auto& [member, part] = stretches[k];
    if (!workers_[thread]) workers_[thread].emplace(model_, study_, design_, options_);
    part = workers_[thread]->solve(first + member, part.runs);
    part.solved_again = part.runs;
    part.device = heading_.device;
  });
  return {std::make_move_iterator(stretches.begin()), std::make_move_iterator(stretches.end())};
}

Sweep DeviceWorker::empty_part(std::uint64_t first, std::size_t runs) const {
  Sweep part = heading_;
  part.first_run = first + 1;
  part.runs = runs;
  part.times.reserve(runs * times_.size());
  for (std::size_t run = 0; run < runs; ++run)
    part.times.insert(part.times.end(), times_.begin(), times_.end());
  part.values.resize(runs * cells_);
  return part;
}

void DeviceWorker::pass_on_runs(std::uint64_t first, const std::map<std::size_t, Sweep>& again,
                                const Receiver& receive) {
  const std::size_t varied = heading_.varied.size();
  values_.resize(stride_ * cells_);
  device_.read(values_on_device_, values_.data(), values_.size() * sizeof(double));
  for (std::size_t member = 0; member < outcomes_.size();) {
    const auto next = again.lower_bound(member);
    if (next != again.end() && next->first == member) {
      receive(next->second);
      member += next->second.runs;
      continue;
    }
    const std::size_t end = next == again.end() ? outcomes_.size() : next->first;
    Sweep part = empty_part(first + member, std::min(end - member, max_passed_values / cells_ + 1));
    std::ranges::copy(std::span(settings_).subspan(member * varied, part.runs * varied),
                      std::back_inserter(part.settings));
    for (std::size_t cell = 0; cell < cells_; ++cell) {
      for (std::size_t run = 0; run < part.runs; ++run)
        part.values[run * cells_ + cell] = values_[cell * stride_ + member + run];
    }
    member += part.runs;
    receive(std::move(part));
  }
}

void DeviceWorker::pass_on_ranks(std::uint64_t first, const Receiver& receive) {
  const std::size_t items = stride_ * cells_;
  const auto sound = static_cast<std::size_t>(
      std::ranges::count_if(outcomes_, [](Outcome one) { return one.level >= 0; }));
  device_.run(blank_, 0, items, values_on_device_, outcomes_on_device_, cl_ulong{outcomes_.size()},
              cl_ulong{stride_}, cl_ulong{items});
  for (cl_ulong length = 2; length <= stride_; length *= 2) {
    for (cl_ulong gap = length / 2; gap > 0; gap /= 2)
      device_.run(merge_pass_, 0, items / 2, values_on_device_, length, gap, cl_ulong{stride_},
                  cl_ulong{items / 2});
    device_.wait();
    Interruption::poll();
  }
  Sweep part = empty_part(first, (sound + weight_ / 2) / weight_);
  part.weight = weight_;
  device_.run(thin_, 0, part.values.size(), values_on_device_, ranks_on_device_, cl_ulong{sound},
              cl_ulong{part.runs}, cl_ulong{stride_}, cl_ulong{cells_});
  device_.read(ranks_on_device_, part.values.data(), part.values.size() * sizeof(double));
  receive(std::move(part));
}

void DeviceWorker::solve(std::uint64_t first, std::size_t count, const Receiver& receive) {
  const std::size_t varied = heading_.varied.size();
  settings_.resize(count * varied);
  pool_.for_each((count + kept_ranks - 1) / kept_ranks, [&](std::size_t, std::size_t block) {
    for (std::size_t run = block * kept_ranks; run < std::min(count, (block + 1) * kept_ranks);
         ++run)
      design_.fill(first + run, std::span(settings_).subspan(run * varied, varied));
  });
  launch(count);
  std::int32_t true_at_start = 0;
  for (const Outcome& one : outcomes_) true_at_start |= one.level >= 0 ? one.true_at_start : 0;
  Trajectory findings;
  for (std::size_t event = 0; event < model_->events.size(); ++event) {
    if ((true_at_start >> event & 1) != 0) findings.true_at_start.push_back(event);
  }
  heading_.warnings = event_warnings(*model_, findings);

  const std::map<std::size_t, Sweep> again = solve_again(first);
  if (weight_ == 1) return pass_on_runs(first, again, receive);
  pass_on_ranks(first, receive);
  for (const auto& [member, part] : again) receive(part);
}

}  // namespace odesmith
