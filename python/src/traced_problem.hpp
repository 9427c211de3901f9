#pragma once

#include <optional>
#include <string>

#include "bindings.hpp"
#include "odesmith/recording.hpp"

namespace odesmith::python {

/// A recording with the numbers of one call, ready to be solved.
class TracedProblem {
 public:
  TracedProblem(Recording recording, Recording::Numbers numbers);

  /// Whether the recording was already found to agree with the function of this `code`.
  bool is_checked(std::size_t code) const { return known_->checked_code == code; }
  void set_checked(std::size_t code) const { known_->checked_code = code; }
  bool gives(const std::vector<double>& values, double t, const std::vector<double>& y) const;

  /// `atol` is empty, or has a value for each state. See `_core.pyi` for what is returned.
  nb::object solve(double from, double to, const std::vector<double>& y0,
                   const std::optional<Numbers>& times, bool keeps_steps, const std::string& method,
                   double rtol, const std::vector<double>& atol, double first_step,
                   double max_step) const;
  nb::object solve_boundaries(const TracedProblem& conditions, const Numbers& mesh,
                              const Numbers& guess) const;

  /// Each step as a number, or as a function's name and its arguments; and the results.
  nb::tuple steps() const;

 private:
  struct Known {
    Recording recording;
    std::optional<RecordedModel> model{};
    std::size_t checked_code = 0;
  };
  const RecordedModel& model() const;

  std::shared_ptr<Known> known_;
  Recording::Numbers numbers_;
};

void bind_traced_problem(nb::module_& module);

}  // namespace odesmith::python
