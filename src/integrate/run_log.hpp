#pragma once

#include <cstdint>
#include <vector>

#include "integrate/archive.hpp"
#include "integrate/polynomial.hpp"

namespace odesmith {

class Workspace;
struct Clock;
struct Step;

/// All that a run did, in order: its steps with their polynomials, and what happened at its
/// instants. Derivatives are found along it afterwards; see integrate/linearised.
///
/// A long log is cut into pages. Only the first and the latest are kept, and the others are made
/// again from checkpoints.
class RunLog {
 public:
  enum class Kind : std::uint8_t {
    step,
    settle,    // The slots and the algebraic states have been made to fit the rest.
    notes,     // A queued event has been triggered.
    action,    // An event is about to act.
    crossing,  // The instant moves with this zero crossing,
    schedule,  // or with this event's schedule.
    unshift,   // The moving instant is over.
  };
  struct Entry {
    Kind kind;
    std::size_t index;                  // The event, the zero crossing, or the degree of a step.
    double t;                           // For a step, the last instant.
    double count = 0;                   // The periods that a schedule has passed.
    double from = 0, to = 0, size = 0;  // A step is kept between these distances from `t`.
    /// Places in `Page::numbers`. A step has its tolerances, its start and its coefficients there,
    /// and any other entry the states and their rates.
    std::size_t point = 0, slots = 0;
    std::size_t rows = 0;  // So many were recorded before it.
  };
  struct Page {
    std::vector<Entry> entries;
    std::vector<double> numbers;
    std::size_t rows = 0;  // So many were recorded by its end.
  };

  /// A page holds about `page_size` numbers.
  RunLog(const Workspace& workspace, std::size_t page_size)
      : workspace_(workspace), page_size_(page_size) {}

  /// Begins the log of a run that writes its rows' times to `times`.
  void clear(const std::vector<double>& times);
  void add_step(const Clock& clock, const Step& step, const Polynomial& solution);
  void add(Kind kind, std::size_t index, double t, double count = 0);
  /// The run has done something that the log cannot tell.
  void spoil() { is_whole_ = false; }
  bool is_whole() const { return is_whole_; }

  bool moves(Kind kind, std::size_t index) const {
    return (kind == Kind::crossing ? moving_crossings : moving_schedules)[index];
  }

  bool is_full() const { return page.numbers.size() > page_size_; }
  void turn_page(Checkpoint checkpoint);
  void clear_page();
  void close_page() { page.rows = times_->size(); }

  Page first_page, page;                // The first is empty until a page has been turned.
  std::vector<Checkpoint> checkpoints;  // One for each page after the first.
  std::vector<double> peaks;            // The largest size of each state.
  /// Whether the instants of each zero crossing, and of each event's schedule, move.
  std::vector<bool> moving_crossings, moving_schedules;

 private:
  std::size_t keep(const double* values, std::size_t count);

  const Workspace& workspace_;
  std::size_t page_size_;
  const std::vector<double>* times_ = nullptr;
  std::vector<bool> is_pending_;  // For each queued event.
  double origin_ = 0, travelled_ = 0;
  bool is_whole_ = true;
};

}  // namespace odesmith
