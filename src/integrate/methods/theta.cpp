#include <algorithm>

#include "integrate/methods/fixed_step_newton.hpp"
#include "integrate/methods/steppers.hpp"

namespace odesmith {
namespace {

class ThetaStepper final : public Stepper {
 public:
  ThetaStepper(Workspace& workspace, double theta)
      : workspace_(workspace),
        theta_(theta),
        newton_(workspace),
        base_(workspace.n),
        change_(workspace.n) {}

  void restart() override { newton_.restart(); }

  Attempt attempt(double t, double h) override {
    const std::size_t n = workspace_.n;
    const double* y0 = workspace_.now;
    for (std::size_t i = 0; i < n; ++i) base_[i] = y0[i] + (1 - theta_) * h * y0[n + i];
    std::copy_n(y0, n, workspace_.next);
    const bool converged = newton_.solve(t + h, theta_ * h, base_.data());
    return {std::abs(h), converged ? 0 : infinity, std::abs(h)};
  }

  Polynomial interpolate(double /*t*/, double /*h*/) override {
    for (std::size_t i = 0; i < workspace_.n; ++i)
      change_[i] = workspace_.next[i] - workspace_.now[i];
    return {workspace_.now, change_.data(), workspace_.n, 1};
  }

  void keep(Archive& /*archive*/) override { newton_.restart(); }

  int order() const override { return 1; }

 private:
  Workspace& workspace_;
  double theta_;
  FixedStepNewton newton_;
  std::vector<double> base_, change_;
};

}  // namespace

std::unique_ptr<Stepper> make_theta_stepper(Workspace& workspace, double theta) {
  return std::make_unique<ThetaStepper>(workspace, theta);
}

}  // namespace odesmith
