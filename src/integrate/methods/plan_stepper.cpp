#include <algorithm>

#include "integrate/methods/plan_fused.hpp"
#include "integrate/methods/plan_on_arrays.hpp"
#include "integrate/methods/steppers.hpp"
#include "integrate/step_control.hpp"

namespace odesmith {
namespace {

// Runs a plan fused where the model is small, and on arrays where it is large or a fixed pivot has
// failed.
class PlanStepper final : public Stepper {
 public:
  PlanStepper(Workspace& workspace, Plan plan)
      : workspace_(workspace),
        plan_(std::move(plan)),
        controller_(plan_.order),
        scratch_((plan_.vectors - Plan::first_scratch) * workspace.n + 1),
        is_fused_(is_worth_fusing(workspace, plan_)) {
    if (!is_fused_) return;
    const auto programs = fuse(workspace, plan_);
    for (const Plan::Part part : {Plan::step, Plan::dense}) {
      fused_[part] = workspace.compiled.kernel(programs[part].stores, programs[part].error);
      evaluations_[part] = std::ranges::count(plan_.programs[part], Plan::Instruction::Kind::rhs,
                                              &Plan::Instruction::kind);
    }
  }

  void restart() override {
    controller_.restart();
    if (arrays_) arrays_->restart();
  }

  Attempt attempt(double t, double h) override {
    on_arrays_ = !is_fused_;
    double error = run(Plan::step, t, h);
    if (!on_arrays_ && plan_.shift != 0) {
      ++workspace_.counts.jacobians;
      ++workspace_.counts.factorizations;
      on_arrays_ = !(scratch_.back() <= 0);
      if (on_arrays_) error = run(Plan::step, t, h);
    }
    return {std::abs(h), error, controller_.next_size(std::abs(h), error)};
  }

  Polynomial interpolate(double t, double h) override { return polynomial(Plan::dense, t, h); }

  Polynomial outline(double t, double h) override {
    if (is_fused_ && !fused_[Plan::outline])
      fused_[Plan::outline] = workspace_.compiled.kernel(fuse_outline(workspace_, plan_).stores);
    return polynomial(Plan::outline, t, h);
  }

  void keep(Archive& archive) override {
    archive(controller_);
    if (arrays_) arrays_->restart();
  }

  int order() const override { return plan_.order; }
  bool is_explicit() const override { return plan_.shift == 0; }
  double stability_limit() const override { return plan_.stability_limit; }
  const Plan* plan() const override { return &plan_; }

 private:
  Polynomial polynomial(Plan::Part part, double t, double h) {
    const double error = run(part, t, h);
    const auto [first, degree] = plan_.polynomials[part];
    const std::size_t n = workspace_.n;
    return {workspace_.now, &scratch_[(first - Plan::first_scratch) * n], n, degree, error};
  }

  double run(Plan::Part part, double t, double h) {
    if (on_arrays_) {
      if (!arrays_) arrays_.emplace(workspace_, plan_, scratch_.data());
      return arrays_->run(plan_.programs[part], t, h);
    }
    workspace_.counts.rhs_evaluations += evaluations_[part];
    return fused_[part](workspace_.parameters.data(), workspace_.now, workspace_.next, t,
                        scratch_.data(), h);
  }

  Workspace& workspace_;
  Plan plan_;
  StepController controller_;
  std::vector<double> scratch_;  // The plan's vectors, then the fused LU's pivot excess.
  bool is_fused_, on_arrays_ = true;
  std::array<Kernel, 3> fused_;
  std::array<std::int64_t, 3> evaluations_{};  // In each program.
  std::optional<PlanOnArrays> arrays_;
};

}  // namespace

std::unique_ptr<Stepper> make_plan_stepper(Workspace& workspace, Plan plan) {
  return std::make_unique<PlanStepper>(workspace, std::move(plan));
}

}  // namespace odesmith
