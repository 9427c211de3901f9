#include "ensemble/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "ensemble/device/worker.hpp"
#include "odesmith/interruption.hpp"

namespace odesmith {
namespace {

constexpr std::size_t parts_ahead_per_thread = 4;
constexpr std::size_t max_part_values = 1 << 17, max_part_runs = 4096;
// Parts grow until they take this long. No result depends on it.
constexpr double part_seconds = 0.02;
constexpr std::uint64_t few_runs = 100;  // Too few for their speed to matter.
constexpr double max_values = 5e8;       // In one result: 4 GB.

// Hands out parts of the runs to threads, and passes them on in order.
class Sweeper {
 public:
  Sweeper(const std::shared_ptr<const Equations>& model, const Study& study,
          const SweepOptions& options)
      : model_(model),
        options_(options),
        study_(study),
        design_(*model, options),
        pool_(options.threads) {
    const auto boundary = [&](std::uint64_t shard) {
      return design_.size() / options.shards * shard +
             std::min<std::uint64_t>(shard, design_.size() % options.shards);
    };
    first_ = claimed_ = delivered_ = boundary(options.shard - 1);
    end_ = boundary(options.shard);
    threads_ = std::clamp<std::uint64_t>(runs(), 1, pool_.size());
  }

  std::uint64_t runs() const { return end_ - first_; }

  std::vector<std::string> run(const std::function<void(const Sweep&)>& receive,
                               bool thins = false) {
    warnings_ = model_->warnings;
    add_warnings(warnings_, study_.warnings);
    options_.device.empty() ? run_on_threads(receive) : run_on_device(receive, thins);
    if (troubled_ > 0) {
      warnings_.push_back(
          fmt::format("{} of {} runs failed or are not to be trusted; the first is {}", troubled_,
                      runs(), first_trouble_));
    }
    return warnings_;
  }

 private:
  void run_on_threads(const std::function<void(const Sweep&)>& receive) {
    SweepWorker own(model_, study_, design_, options_.simulate);
    if (runs() == 0) receive(own.solve(first_, 0));
    pool_.run(threads_, [&](std::size_t thread) { thread == 0 ? lead(own, receive) : help(); });
  }

  void run_on_device(const std::function<void(const Sweep&)>& receive, bool thins) {
    DeviceWorker worker(model_, study_, design_, options_, runs(), thins);
    if (runs() == 0) run_on_threads(receive);
    std::uint64_t solved_again = 0;
    for (std::uint64_t first = first_; first < end_; first += worker.batch_size()) {
      delivered_ = first;
      worker.solve(first, std::min<std::uint64_t>(worker.batch_size(), end_ - first),
                   [&](Sweep part) {
                     solved_again += part.solved_again;
                     take_note(part);
                     receive(part);
                   });
    }
    if (2 * solved_again > runs() && solved_again > few_runs) {
      warnings_.push_back(fmt::format(
          "the device left {} of {} runs to the processor, so this sweep is faster without it",
          solved_again, runs()));
    }
  }

  bool can_claim() const {
    return claimed_ < end_ && finished_.size() < parts_ahead_per_thread * threads_;
  }

  // `size` is this thread's, and grows with what it finds the runs to cost.
  void solve_a_part(SweepWorker& worker, std::size_t& size, std::unique_lock<std::mutex>& lock) {
    const std::uint64_t first = claimed_;
    const auto count = std::min<std::uint64_t>(size, (end_ - first + threads_ - 1) / threads_);
    claimed_ += count;
    lock.unlock();
    const Stopwatch stopwatch;
    Sweep part = worker.solve(first, count);
    const bool has_room =
        2 * size * part.rows * (part.names.size() + 1) <= max_part_values && size < max_part_runs;
    if (has_room && stopwatch.seconds() < part_seconds) size *= 2;
    lock.lock();
    finished_.emplace(first, std::move(part));
    changed_.notify_all();
  }

  // The wait is short, so that the thread sees an interruption.
  void solve_or_wait(SweepWorker& worker, std::size_t& size, std::unique_lock<std::mutex>& lock) {
    if (can_claim()) return solve_a_part(worker, size, lock);
    changed_.wait_for(lock, std::chrono::duration<double>(part_seconds));
  }

  void help() {
    SweepWorker worker(model_, study_, design_, options_.simulate);
    std::size_t size = worker.fewest_runs();
    std::unique_lock lock(mutex_);
    while (claimed_ < end_) {
      Interruption::poll();
      solve_or_wait(worker, size, lock);
    }
  }

  void lead(SweepWorker& worker, const std::function<void(const Sweep&)>& receive) {
    std::size_t size = worker.fewest_runs();
    while (delivered_ < end_) {
      Interruption::poll();
      std::unique_lock lock(mutex_);
      if (auto next = finished_.extract(delivered_)) {
        changed_.notify_all();
        lock.unlock();
        take_note(next.mapped());
        receive(next.mapped());
      } else {
        solve_or_wait(worker, size, lock);
      }
    }
  }

  void take_note(Sweep& part) {
    delivered_ += part.runs * part.weight;
    part.share_done = static_cast<double>(delivered_ - first_) / static_cast<double>(runs());
    add_warnings(warnings_, part.warnings);
    if (troubled_ == 0 && !part.troubles.empty()) {
      first_trouble_ =
          fmt::format("run {}: {}", part.troubles.begin()->first, part.troubles.begin()->second);
    }
    troubled_ += part.troubles.size();
  }

  const std::shared_ptr<const Equations>& model_;
  const SweepOptions& options_;
  const Study& study_;
  SweepDesign design_;
  ThreadPool pool_;
  std::uint64_t first_ = 0, end_ = 0, delivered_ = 0, troubled_ = 0;
  std::size_t threads_ = 1;
  std::vector<std::string> warnings_;
  std::string first_trouble_;

  std::mutex mutex_;  // For all below.
  std::condition_variable changed_;
  std::uint64_t claimed_ = 0;
  std::map<std::uint64_t, Sweep> finished_;
};

void append(std::vector<double>& whole, const std::vector<double>& part) {
  whole.insert(whole.end(), part.begin(), part.end());
}

}  // namespace

std::vector<std::string> sweep(const std::shared_ptr<const Equations>& model, const Study& study,
                               const SweepOptions& options,
                               const std::function<void(const Sweep&)>& receive, bool thins) {
  return Sweeper(model, study, options).run(receive, thins);
}

Sweep sweep(const std::shared_ptr<const Equations>& model, const Study& study,
            const SweepOptions& options) {
  Sweeper sweeper(model, study, options);
  Sweep whole;
  auto warnings = sweeper.run([&](const Sweep& part) {
    if (whole.names.empty()) {
      const double values = static_cast<double>(sweeper.runs()) *
                            static_cast<double>(part.rows * (part.names.size() + 1));
      if (values > max_values) {
        refuse(fmt::format("the result would have {} values, and the limit is 500 million",
                           rounded(values, 3)),
               "ask for fewer times or columns, or for one shard at a time");
      }
      whole = part;
      whole.times.reserve(sweeper.runs() * part.rows);
      whole.values.reserve(sweeper.runs() * part.rows * part.names.size());
      return;
    }
    whole.runs += part.runs;
    whole.solved_again += part.solved_again;
    append(whole.settings, part.settings);
    append(whole.times, part.times);
    append(whole.values, part.values);
    whole.troubles.insert(part.troubles.begin(), part.troubles.end());
  });
  whole.warnings = std::move(warnings);
  whole.share_done = 1;
  return whole;
}

}  // namespace odesmith
