#pragma once

#include <vector>

#include "integrate/guards/sign_guard.hpp"
#include "integrate/recorder.hpp"
#include "integrate/step.hpp"
#include "integrate/stepper.hpp"

namespace odesmith {

/// Observes the steps of a run, and hands the states at each row to the recorder. It has three ways
/// to find them: steps land on the rows, a step's polynomial gives them, or the method finds them
/// later, for several steps at once.
class RowFinder {
 public:
  /// Rows of `fixed` steps are left as the method gives them.
  RowFinder(Workspace& workspace, const Clock& clock, Recorder& recorder, SignGuard& signs,
            bool fixed);

  void begin(const Job& job);
  /// Chooses the way for a method. If the run `locates` crossings, every step has a polynomial.
  void use(Stepper& stepper, bool locates);

  /// A plain step must begin this many of its sizes before the horizon.
  double clearance() const;
  /// How far from the clock's origin steps may go before a row needs a thought.
  double horizon() const {
    return way_ == Way::late ? infinity
                             : clock_.direction * (recorder_.next_time() - clock_.origin);
  }
  /// `size`, or the size that lands on the next row.
  double limit(double size) const;

  /// Whether `observe` will read the polynomial of a step that ends at `end`.
  bool needs_polynomial(double end) const {
    return job_->rows_per_step > 1 ||
           (way_ != Way::late && clock_.lies_before(recorder_.next_time(), end));
  }
  /// The error that such a polynomial may have, as a mean square in tolerances.
  double error_allowed() const;

  /// Takes the rows within a step that has passed, before it is accepted.
  void observe(const Step& step, const Polynomial& solution) {
    if (way_ == Way::late) return defer(step);
    if (!step.is_plain) interpolate(step, solution);
  }
  /// Takes the rows at the end of an accepted step, where that is no instant.
  void observe_end(const Step& step) {
    if (job_->rows_per_step > 0) recorder_.record(clock_.time(), workspace_.now);
    if (!step.is_plain && way_ != Way::late) record_landing(step);
  }
  /// Finds the rows that were left for later.
  void flush();

 private:
  enum class Way : std::uint8_t { landing, polynomial, late };

  void interpolate(const Step& step, const Polynomial& solution);
  void record_landing(const Step& step);
  void defer(const Step& step);

  Workspace& workspace_;
  const Clock& clock_;
  Recorder& recorder_;
  SignGuard& signs_;
  bool fixed_, locates_ = false;
  const Job* job_ = nullptr;
  Stepper* stepper_ = nullptr;
  Way way_ = Way::polynomial;
  LateRows* waiting_ = nullptr;
  std::vector<double> shares_, points_;  // Where some rows lie in their step, and their states.
};

}  // namespace odesmith
