#include "integrate/methods/fixed_multistep.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "integrate/methods/fixed_step_newton.hpp"
#include "integrate/methods/runge_kutta.hpp"
#include "integrate/methods/steppers.hpp"

namespace odesmith {
namespace {

constexpr double same_step = 1e-6;  // Steps that differ by this share do so by rounding alone.

// The numerators, and then their denominator.
std::vector<double> fractions(std::vector<double> numbers) {
  const double denominator = numbers.back();
  numbers.pop_back();
  for (double& number : numbers) number /= denominator;
  return numbers;
}

class FixedMultistepStepper final : public Stepper {
 public:
  FixedMultistepStepper(Workspace& workspace, FixedFormula formula)
      : workspace_(workspace), formula_(std::move(formula)), n_(workspace.n), sum_(n_), base_(n_) {
    if (formula_.b_next == 0) {
      starter_ = make_plan_stepper(workspace, runge_kutta_plan(rk4_tableau()));
    } else {
      newton_.emplace(workspace);
    }
  }

  void restart() override {
    earlier_.clear();
    newton_ ? newton_->restart() : starter_->restart();
  }

  Attempt attempt(double t, double h) override {
    if (std::abs(h - h_) > same_step * std::abs(h)) earlier_.clear();
    h_ = h;
    bool converged = true;
    if (earlier_.size() + 1 == steps()) {
      converged = apply_formula(t, h);
    } else if (newton_) {
      converged = extrapolate_euler(t, h);
    } else {
      starter_->attempt(t, h);
    }
    workspace_.rhs(t + h, workspace_.next, workspace_.next + n_);
    return {std::abs(h), converged ? 0 : infinity, std::abs(h)};
  }

  // The polynomial through the new point and all earlier ones, from Newton's backward form. It has
  // the method's order, which events within a step need.
  Polynomial interpolate(double /*t*/, double /*h*/) override {
    const std::size_t degree = earlier_.size() + 1;
    coefficients_.assign(degree * n_, 0);
    std::vector<double> differences(degree + 1);
    std::vector<double> powers(degree + 1);
    for (std::size_t i = 0; i < n_; ++i) {
      differences[0] = workspace_.next[i];
      for (std::size_t j = 0; j < degree; ++j) differences[j + 1] = point(j)[i];
      for (std::size_t k = 1; k <= degree; ++k) {
        for (std::size_t j = degree; j >= k; --j)
          differences[j] = (differences[j - 1] - differences[j]) / static_cast<double>(k);
      }
      std::ranges::fill(powers, 0);
      for (std::size_t k = degree + 1; k-- > 0;) {
        const double node = 1 - static_cast<double>(k);
        for (std::size_t j = degree; j > 0; --j) powers[j] = powers[j - 1] - node * powers[j];
        powers[0] = differences[k] - node * powers[0];
      }
      for (std::size_t k = 1; k <= degree; ++k) coefficients_[(k - 1) * n_ + i] = powers[k];
    }
    return {workspace_.now, coefficients_.data(), n_, degree};
  }

  void accept() override {
    earlier_.emplace_front(workspace_.now, workspace_.now + 2 * n_);
    if (earlier_.size() == steps()) earlier_.pop_back();
  }

  void keep(Archive& archive) override {
    archive(earlier_, h_);
    newton_ ? newton_->restart() : starter_->keep(archive);
  }

  int order() const override { return static_cast<int>(steps()); }
  bool is_explicit() const override { return !newton_; }

 private:
  std::size_t steps() const { return formula_.a.size(); }

  // The states and then the right-hand side, `j` steps ago.
  const double* point(std::size_t j) const {
    return j == 0 ? workspace_.now : earlier_[j - 1].data();
  }

  // The a add up to 1, so the sum can be one of small differences, which rounds less.
  bool apply_formula(double t, double h) {
    const double* y = workspace_.now;
    for (std::size_t i = 0; i < n_; ++i) {
      double change = 0;
      for (std::size_t j = 0; j < steps(); ++j)
        change += formula_.a[j] * (point(j)[i] - y[i]) + h * formula_.b[j] * point(j)[n_ + i];
      base_[i] = y[i] + change;
    }
    std::copy_n(newton_ ? y : base_.data(), n_, workspace_.next);
    return !newton_ || newton_->solve(t + h, formula_.b_next * h, base_.data());
  }

  // The implicit Euler method in 1, 2, 3, ... parts, extrapolated to the formula's order. It damps
  // stiff modes as the formula does (Hairer and Wanner, Solving ODEs II, section IV.9).
  bool extrapolate_euler(double t, double h) {
    const double* start = workspace_.now;
    double* y = workspace_.next;
    std::ranges::fill(sum_, 0);
    for (int parts = 1; parts <= order(); ++parts) {
      std::copy_n(start, n_, y);
      for (int k = 1; k <= parts; ++k) {
        std::copy_n(y, n_, base_.begin());
        if (!newton_->solve(t + h * (static_cast<double>(k) / parts), h / parts, base_.data()))
          return false;
      }
      double weight = 1;
      for (int other = 1; other <= order(); ++other)
        weight *= other == parts ? 1 : static_cast<double>(parts) / (parts - other);
      for (std::size_t i = 0; i < n_; ++i) sum_[i] += weight * (y[i] - start[i]);
    }
    for (std::size_t i = 0; i < n_; ++i) y[i] = start[i] + sum_[i];
    return true;
  }

  Workspace& workspace_;
  FixedFormula formula_;
  std::size_t n_;
  std::unique_ptr<Stepper> starter_;         // An explicit formula has this,
  std::optional<FixedStepNewton> newton_;    // and an implicit one this.
  std::deque<std::vector<double>> earlier_;  // The points before `now`, the latest first.
  double h_ = 0;                             // The distance between those.
  std::vector<double> sum_, base_, coefficients_;
};

}  // namespace

// Hairer, Nørsett and Wanner, Solving Ordinary Differential Equations I, section III.1.
FixedFormula adams_bashforth_formula(int order) {
  const std::vector<std::vector<double>> table{{1, 1},
                                               {3, -1, 2},
                                               {23, -16, 5, 12},
                                               {55, -59, 37, -9, 24},
                                               {1901, -2774, 2616, -1274, 251, 720}};
  FixedFormula formula{{1}, fractions(table.at(static_cast<std::size_t>(order - 1)))};
  formula.a.resize(formula.b.size());
  return formula;
}

// The same section. Each row has the a, and then `b_next`.
FixedFormula backward_difference_formula(int order) {
  const std::vector<std::vector<double>> table{{1, 1, 1},
                                               {4, -1, 2, 3},
                                               {18, -9, 2, 6, 11},
                                               {48, -36, 16, -3, 12, 25},
                                               {300, -300, 200, -75, 12, 60, 137},
                                               {360, -450, 400, -225, 72, -10, 60, 147}};
  FixedFormula formula{fractions(table.at(static_cast<std::size_t>(order - 1))), {}};
  formula.b_next = formula.a.back();
  formula.a.pop_back();
  formula.b.resize(formula.a.size());
  return formula;
}

std::unique_ptr<Stepper> make_fixed_multistep_stepper(Workspace& workspace, FixedFormula formula) {
  return std::make_unique<FixedMultistepStepper>(workspace, std::move(formula));
}

}  // namespace odesmith
