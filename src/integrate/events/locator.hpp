#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "integrate/events/zero_crossings.hpp"
#include "integrate/stepper.hpp"

namespace odesmith {

/// Finds the first crossing within a step. Event functions are bounded over parts of the step,
/// since their signs at its ends would miss a crossing and its return.
///
/// Among many switches, one pass finds the few that come near a boundary. Each of those is then
/// searched alone, at a cost that does not grow with the model.
class Locator {
 public:
  Locator(Workspace& workspace, ZeroCrossings& zero_crossings);

  /// Whether any switch needs locating; timed ones do not.
  bool is_needed() const { return !all_.switches.empty(); }
  /// Whether the switches are so many that it screens them first.
  bool screens() const { return all_.switches.size() >= many_switches; }

  /// The share of the step at which the first switches cross, which are added to `crossings`.
  std::optional<double> find(const Polynomial& solution, double t, double h,
                             std::vector<Crossing>& crossings);

  void begin() { std::ranges::fill(splits_, 0); }
  void keep(Archive& archive) { archive(splits_); }

 private:
  // From here on, screening and a kernel for each switch cost less than measuring all each time.
  static constexpr std::size_t many_switches = 16;

  /// Switches that are searched together.
  struct Watch {
    Watch(const System& system, std::vector<std::size_t> watched);

    std::vector<std::size_t> switches, states;  // The states are those that the switches read.
    IntervalFunction bounds;                    // Their event functions, then their rates.
    std::size_t operations = 0;
  };

  bool screen(double to);
  std::optional<double> search_suspects();
  void watch(Watch& next);
  void list_crossings(double theta, double blur, std::vector<Crossing>& crossings);
  std::optional<double> search(double from, double to, int depth = 0,
                               std::size_t first_doubtful = 0);
  Watch& alone(std::size_t i);
  std::span<const Interval> bounds_of(Watch& watch, double from, double to);
  bool is_plain(std::size_t i, Interval value, Interval rate, double from, double to);
  bool ends_tell_all(double from, double to, std::size_t first);
  bool turns_undefined(double from, double to);
  void measure(double theta);
  double event_function(std::size_t i) const { return crossings_.event_function(i) + bias_; }
  std::optional<Crossing> crossing(std::size_t i) const;
  double locate(const Crossing& crossing, double from, double to);

  Workspace& workspace_;
  ZeroCrossings& crossings_;
  Watch all_;
  std::vector<std::unique_ptr<Watch>> alone_;  // Each is made at its first use.
  IntervalFunction ranges_;                    // The event functions of all, without the rates.
  std::vector<std::size_t> suspects_, undefined_;
  std::vector<std::size_t> doubtful_;  // Places in the watch: a list for each depth of the search.
  std::vector<Interval> box_;          // The states, then their rates.
  std::vector<double> point_, shifted_, at_start_, reaches_;
  std::vector<int> splits_;  // How often each switch has split this step.
  std::vector<bool> is_long_;

  Watch* watch_ = &all_;
  double bias_ = 0;  // A switch's own kernel may round otherwise than that of all.
  Polynomial solution_;
  double t_ = 0, h_ = 0, measured_at_ = 0;
  int parts_left_ = 0;
};

}  // namespace odesmith
