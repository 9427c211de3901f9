#include <algorithm>

#include "base/option_names.hpp"
#include "expr/series.hpp"
#include "integrate/methods/steppers.hpp"
#include "integrate/step_control.hpp"

namespace odesmith {
namespace {

// The series is computed for a reference step near the real one, so that it cannot overflow.
constexpr Octaves widest_change = octaves(10);
constexpr Octaves safety = octaves(-0.1);
constexpr double residual_allowance = 10;  // The residual overstates the error by about this.
constexpr double tail_share = 0.01;
constexpr double extra_orders = 6;
constexpr std::size_t max_operations = 3'000'000;

// Pairwise (Estrin), since Horner's chain would keep the next step waiting.
Expr polynomial_value(std::vector<Expr> terms, Expr x) {
  for (; terms.size() > 1; x = x * x) {
    std::vector<Expr> pairs;
    for (std::size_t k = 0; k < terms.size(); k += 2)
      pairs.push_back(k + 1 < terms.size() ? terms[k] + terms[k + 1] * x : terms[k]);
    terms = std::move(pairs);
  }
  return terms[0];
}

// The work argument holds the coefficients from order 1 on, then the sizes of the last two, the
// step, and the size of the first.
class TaylorStepper final : public Stepper {
 public:
  TaylorStepper(Workspace& workspace, std::size_t order)
      : workspace_(workspace),
        p_(order),
        tail_(order * workspace.n),
        work_(tail_ + 4),
        scaled_(tail_),
        expand_(build_expansion()),
        advance_(build_advance()),
        roots_{Exponent(-1 / static_cast<double>(order - 1)),
               Exponent(-1 / static_cast<double>(order))} {}

  void restart() override { reference_ = 0; }

  Attempt attempt(double t, double h) override {
    const double reference = reference_ > 0 ? std::min(reference_, std::abs(h)) : std::abs(h);
    double* parameters = workspace_.parameters.data();
    workspace_.counts.rhs_evaluations += 2;
    expand_(parameters, workspace_.now, nullptr, t, work_.data(), std::copysign(reference, h));

    if (!(work_[tail_] + work_[tail_ + 1] < infinity)) {
      reference_ = reference * power_of(-widest_change);
      return {std::abs(h), std::numeric_limits<double>::quiet_NaN(), reference_};
    }
    // The step at which each of the last two terms is as large as the tolerance.
    Octaves room = std::min(roots_[0] * log_of(work_[tail_]), roots_[1] * log_of(work_[tail_ + 1]));
    // Terms within the tolerance may still diverge, as beside a root's edge; they must also be
    // small beside the first.
    if (const double first = work_[tail_ + 3]; first > 0)
      room = std::min(room, roots_[0] * (log_of(work_[tail_ + 1]) - log_of(tail_share * first)));
    const double ratio = power_of(std::min(room + safety, widest_change));
    reference_ = ratio * reference;
    const double size = std::min(reference_, std::abs(h));
    theta_ = size == reference_ ? ratio : size / reference;
    work_[tail_ + 2] = std::copysign(size, h);
    const double error =
        advance_(parameters, workspace_.now, workspace_.next, t, work_.data(), theta_);
    if (!(error <= 1)) return {size, error, size / 2};
    return {size, error, 8 * reference_};
  }

  Polynomial interpolate(double /*t*/, double /*h*/) override {
    const std::size_t n = workspace_.n;
    double power = theta_;
    for (std::size_t k = 0; k < p_; ++k, power *= theta_) {
      for (std::size_t i = 0; i < n; ++i) scaled_[k * n + i] = power * work_[k * n + i];
    }
    return {workspace_.now, scaled_.data(), n, p_};
  }

  void keep(Archive& archive) override { archive(reference_); }

  int order() const override { return static_cast<int>(p_); }
  // Accuracy alone lets a long series use much of its stability region, so that is overstated.
  bool is_explicit() const override { return true; }
  double stability_limit() const override { return 1.6 * (1.4 + 0.37 * static_cast<double>(p_)); }

 private:
  Expr symbol(Argument argument, std::size_t index = 0) {
    return {workspace_.compiled.graph(), workspace_.compiled.graph().symbol(argument, index)};
  }

  Kernel build_expansion() {
    Graph& graph = workspace_.compiled.graph();
    const std::vector<Id>& rhs = workspace_.system.rhs;
    const std::size_t n = workspace_.n;
    const Expr h = symbol(Argument::step);
    TaylorSeries series(graph, rhs);
    if (series.operations(p_) > max_operations)
      refuse(option("method") + ": this model is too large for 'taylor'",
             "leave the method to 'auto'");
    series.extend_symbol(symbol(Argument::time).id, h.id);

    std::vector<Assignment> stores;
    for (std::size_t k = 1; k <= p_; ++k) {
      if (k > 1) series.extend();
      std::vector<Id> coefficients;
      std::vector<Id> sizes;
      for (std::size_t i = 0; i < n; ++i) {
        const Expr coefficient =
            ((1 / static_cast<double>(k)) * h) * Expr(graph, series.coefficient(rhs[i], k - 1));
        const Expr weight(graph, workspace_.compiled.error_weight(
                                     i, call(Op::abs, symbol(Argument::state, i)).id));
        coefficients.push_back(coefficient.id);
        sizes.push_back((call(Op::abs, coefficient) * (1 / weight)).id);
      }
      for (std::size_t i = 0; i < n; ++i)
        series.extend_symbol(symbol(Argument::state, i).id, coefficients[i]);
      assign_all(stores, {Argument::work, (k - 1) * n}, coefficients);
      if (k == 1) stores.push_back({{Argument::work, tail_ + 3}, reduce(graph, Op::add, sizes)});
      if (k + 1 >= p_)
        stores.push_back({{Argument::work, tail_ + k + 1 - p_}, reduce(graph, Op::add, sizes)});
    }
    return workspace_.compiled.kernel(stores);
  }

  // Small last terms prove nothing where the series has gaps, or runs on past the edge of a root's
  // domain. So the step is also judged by how well the polynomial meets the equations at its end.
  Kernel build_advance() {
    const std::size_t n = workspace_.n;
    const Expr theta = symbol(Argument::step);
    const Expr h = symbol(Argument::work, tail_ + 2);
    std::vector<Id> end;
    std::vector<Expr> rise;
    for (std::size_t i = 0; i < n; ++i) {
      std::vector<Expr> terms;
      std::vector<Expr> slopes;
      for (std::size_t k = 0; k < p_; ++k) {
        terms.push_back(symbol(Argument::work, k * n + i));
        slopes.push_back(static_cast<double>(k + 1) * terms.back());
      }
      end.push_back((symbol(Argument::state, i) + theta * polynomial_value(terms, theta)).id);
      rise.push_back(theta * polynomial_value(slopes, theta));
    }
    std::vector<Id> errors = workspace_.compiled.rhs_at((symbol(Argument::time) + h).id, end);
    for (std::size_t i = 0; i < n; ++i) {
      errors[i] = ((1 / (residual_allowance * static_cast<double>(p_))) *
                   (h * Expr(*h.graph, errors[i]) - rise[i]))
                      .id;
    }
    std::vector<Assignment> stores;
    assign_all(stores, {Argument::result}, end);
    return workspace_.compiled.kernel(stores, workspace_.compiled.mean_square(errors, end));
  }

  Workspace& workspace_;
  std::size_t p_, tail_;
  std::vector<double> work_, scaled_;
  Kernel expand_, advance_;
  std::array<Exponent, 2> roots_;
  double reference_ = 0, theta_ = 0;
};

}  // namespace

std::unique_ptr<Stepper> make_taylor_stepper(Workspace& workspace, int order) {
  return std::make_unique<TaylorStepper>(workspace, static_cast<std::size_t>(order));
}

// Jorba and Zou's optimum, half the tolerance's logarithm, and more to spread a step's fixed cost.
int taylor_order(double rtol) {
  return 2 * static_cast<int>(std::round((extra_orders - std::log(rtol) / 2) / 2));
}

}  // namespace odesmith
