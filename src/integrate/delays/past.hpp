#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "expr/interval.hpp"
#include "integrate/delays/feedback.hpp"
#include "integrate/delays/signals.hpp"
#include "integrate/delays/window.hpp"

namespace odesmith {

/// What a run with delays remembers, and where each of its lags stands in that.
///
/// Every instant of the run leaves a break, where the solution is not smooth. A lag meets a break
/// by a zero crossing. That is an instant again, whose break is smoother by one order (Bellen and
/// Zennaro, Numerical Methods for Delay Differential Equations (2003), chapter 2).
class Past {
 public:
  explicit Past(Workspace& workspace);

  // The phases of an instant, in order. They are in breaks.cpp.

  void begin(double t, const Forcing& forcing);
  /// Takes the default history anew from the present values. True if they have changed.
  bool retake_start(double t, const Forcing& forcing);
  void open_instant(double t);
  bool owns(std::size_t crossing) const { return lag_of_[crossing].has_value(); }
  /// Whether that crossing leads to a jump in a past value.
  bool leads_to_jump(std::size_t crossing) const;
  /// Moves the lags that have crossed a break or jumped. True if a slot has changed.
  bool follow(double t);
  /// Leaves the instant's break. It `is_passed_on` if only lags have caused it. True the first
  /// time.
  bool mark(double t, bool is_passed_on);
  /// Once the states are final.
  void close_instant(double t);

  // The phases of a step, in order.

  /// Fills the windows for a step from the present. Returns its size, which `may_shrink`.
  double prepare(double t, double size, bool may_shrink);
  /// Whether the windows rest on a guess, so that the attempt must be reviewed.
  bool is_guessed() const { return is_guessed_; }
  /// Mends the windows by what the attempt would have read, and returns how much they have changed.
  /// Up to 1 the attempt stands. Infinity asks for a shorter one.
  double review(const Polynomial& solution, double t, double size);
  /// After that review: whether a lag may have met a break at a time that was not known before.
  bool is_near_break() const { return is_near_break_; }
  /// The signal that is read ahead of the time at the share `theta` of a step, if one is.
  std::optional<std::string> read_ahead(const Polynomial& solution, double t, double size,
                                        double theta);
  /// The same at the present, however little it is ahead.
  std::optional<std::string> read_ahead(double t);
  void record(const Polynomial& solution, double t, double size, double end_of_run);

  void keep(Archive& archive);

 private:
  struct Break {
    double time;
    int order;  // This derivative jumps.
    std::vector<double> shifts{};
  };
  struct Place {
    std::size_t passed = 0;  // So many breaks lie at or below the lag's time.
    double seen = 0;         // That time, when the window was last right.
  };

  void measure(double t, double* y);
  double time_of(std::size_t lag) const { return values_[lag]; }
  double pace_of(std::size_t lag) const { return values_[lags_.size() + lag]; }
  bool is_timed(std::size_t lag) const {
    return workspace_.system.zero_crossings[lags_[lag].high_crossing].is_timed;
  }
  double held(std::size_t lag, std::size_t which) const;
  Interval smooth_range(std::size_t lag) const;
  double slack(std::size_t lag, double t) const;
  bool move(std::size_t lag, double t, bool upwards);
  void set_bound(std::size_t lag, Lag::Slots bound, double t);
  void touch(std::size_t lag, bool keeps_values);

  double allowed_size(double t, double size);
  Interval padded(std::size_t lag, Interval range);
  bool is_narrowest(std::size_t lag, Interval range);
  void sample_times(const Polynomial& solution, double t, double size);
  std::optional<std::string> first_ahead(double t, double doubt) const;
  void forget(double t, double end_of_run);

  Workspace& workspace_;
  const std::vector<Lag>& lags_;
  History history_;
  SignalWriter signals_;
  std::vector<Window> windows_;
  std::optional<Feedback> feedback_;
  Kernel times_, readings_;  // The lags' times and their rates; the model's own past values.
  IntervalFunction earliest_;
  std::vector<std::optional<std::size_t>> lag_of_;  // For each zero crossing.
  std::vector<std::size_t> first_reading_;
  bool are_all_timed_ = true, smooths_ = true;
  int max_order_ = 0;

  std::deque<Break> breaks_;
  std::vector<Place> places_;
  std::vector<double> values_, read_, before_, point_;
  std::vector<Interval> ranges_;
  double start_ = 0, roomy_size_ = 0, longest_piece_ = 0;
  std::size_t forget_at_ = 0;  // At so many pieces.
  int passed_order_ = 0;       // The lowest of the breaks that were met at this instant.
  bool is_marked_ = false, is_guessed_ = false, is_at_instant_ = false, is_near_break_ = false;
};

}  // namespace odesmith
