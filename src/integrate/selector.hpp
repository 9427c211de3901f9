#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "integrate/methods/catalogue.hpp"

namespace odesmith {

/// Holds the method in use, and lets a switching one follow the stiffness that it meets.
class Selector {
 public:
  Selector(Workspace& workspace, const Method& method);

  /// Picks the method that a run starts with. `span` is the signed time that is left.
  void begin(const Job& job, double t, double span);

  Stepper& stepper() const { return *stepper_; }
  const Method& current() const { return *current_; }

  /// Counts `steps` more steps. If it returns true, `review` must follow.
  bool is_review_due(std::int64_t steps) { return (steps_to_review_ -= steps) == 0; }
  std::int64_t steps_to_review() const { return steps_to_review_; }
  /// Takes the size of the next step and the distance left. Returns whether the method has changed.
  bool review(double t, double size, double remaining);
  /// Counts a step that a zero crossing has cut short. Returns whether the method has changed.
  bool note_crossing();
  /// A series can overflow where the equations do not. Returns whether the method has changed.
  bool give_up_series();

  void keep(Archive& archive);

 private:
  bool looks_stiff(double t, double span);
  void use(const Method& method);
  void use_choice(Stiffness stiffness);
  double spectral_radius(double t, double stiff_radius);

  Workspace& workspace_;
  const Method& asked_;
  const Method* current_ = nullptr;
  Stepper* stepper_ = nullptr;
  std::map<std::pair<const Method*, int>, std::unique_ptr<Stepper>> built_;  // By variant too.
  std::array<std::pair<Demand, const Method*>, 3> chosen_{};                 // By `Stiffness`.
  Demand demand_;

  bool stiff_ = false;
  double stability_limit_ = 0;
  std::int64_t steps_to_review_ = 0, interval_ = 0, switched_at_ = 0;
  std::int64_t crossings_ = 0, counted_from_ = 0;  // So many have come since that step.
  int votes_ = 0, votes_needed_ = 0;
  std::optional<Kernel> jacobian_product_;
  std::vector<double> direction_, product_;
};

}  // namespace odesmith
