#include <algorithm>

#include "integrate/methods/late_rows.hpp"
#include "integrate/methods/steppers.hpp"
#include "integrate/step_control.hpp"

namespace odesmith {
namespace {

// In a stiff problem it loses order, and its steps stall far inside the true limit of 7.3. So its
// limit is given as twice the step that the tolerance allows while the fastest mode is not spent.
constexpr double limit_per_root_of_rtol = 18, largest_limit = 8;

class ExtrapolationStepper final : public Stepper {
 public:
  explicit ExtrapolationStepper(Workspace& workspace)
      : workspace_(workspace),
        n_(workspace.n),
        rules_(workspace),
        hermite_(n_),
        controller_(MidpointRules::estimate_order) {
    if (workspace.in_lanes) plan_ = MidpointRules::sequential_plan();
  }

  void restart() override { controller_.restart(); }

  Attempt attempt(double t, double h) override {
    double error = rules_.step(t, h, workspace_.now, workspace_.next);
    // No rule looks at the end of the step, which may lie where the equations are undefined.
    const double* rhs = workspace_.next + n_;
    if (!std::all_of(rhs, rhs + n_, [](double rate) { return std::isfinite(rate); }))
      error = std::numeric_limits<double>::quiet_NaN();
    return {std::abs(h), error, controller_.next_size(std::abs(h), error)};
  }

  Polynomial interpolate(double t, double h) override {
    std::copy_n(workspace_.now, 2 * n_, hermite_.point(0));
    std::copy_n(workspace_.next, 2 * n_, hermite_.point(Hermite::nodes.size() - 1));
    Polynomial result = rules_.interpolate(t, h, hermite_);
    result.error = workspace_.mean_square(hermite_.errors());
    return result;
  }

  Polynomial outline(double /*t*/, double h) override {
    const double* start = workspace_.now;
    const double* end = workspace_.next;
    cubic_.resize(3 * n_);
    for (std::size_t i = 0; i < n_; ++i) {
      const double change = end[i] - start[i];
      const double first = h * start[n_ + i];
      const double last = h * end[n_ + i];
      cubic_[i] = first;
      cubic_[n_ + i] = 3 * change - 2 * first - last;
      cubic_[2 * n_ + i] = first + last - 2 * change;
    }
    return {start, cubic_.data(), n_, 3};
  }

  bool has_late_rows() const override { return true; }
  LateRows* late_rows() override {
    if (!late_rows_) late_rows_.emplace(workspace_, rules_);
    return &*late_rows_;
  }

  void keep(Archive& archive) override { archive(controller_); }

  int order() const override { return MidpointRules::estimate_order; }
  bool interpolates_poorly() const override { return true; }
  bool is_explicit() const override { return true; }
  double stability_limit() const override {
    return std::min(largest_limit,
                    limit_per_root_of_rtol * rough_pow(workspace_.rtol(), 1.0 / (order() + 1)));
  }
  const Plan* plan() const override { return plan_ ? &*plan_ : nullptr; }

 private:
  Workspace& workspace_;
  std::size_t n_;
  MidpointRules rules_;
  std::optional<LateRows> late_rows_;
  Hermite hermite_;
  std::vector<double> cubic_;
  StepController controller_;
  std::optional<Plan> plan_;
};

}  // namespace

std::unique_ptr<Stepper> make_extrapolation_stepper(Workspace& workspace) {
  return std::make_unique<ExtrapolationStepper>(workspace);
}

}  // namespace odesmith
