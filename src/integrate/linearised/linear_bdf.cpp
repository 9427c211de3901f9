#include "integrate/linearised/linear_bdf.hpp"

#include <algorithm>
#include <cmath>

#include "integrate/clock.hpp"

namespace odesmith {
namespace {

// Steps that keep growing by more would be unstable (Solving ODEs I, section III.5).
constexpr std::array<double, 6> max_growth{0, 30, 2.2, 1.55, 1.27, 1.12};
constexpr double aimed_error = 0.4;
constexpr double first_share = 1e-6;
constexpr std::size_t steps_of_a_start = 24, steps_per_review = 4;
constexpr int rejections_before_order_one = 3, max_failures = 200;

double growth_for(double error, std::size_t order) {
  return std::min(max_growth[order],
                  std::pow(aimed_error / error, 1 / static_cast<double>(order + 1)));
}

// With a fixed count, each sum stays in a register.
template <std::size_t Count, bool Both>
void sum_rows(const std::array<AlignedVector, 6>& rows, LinearBdf::Weights a, double* __restrict x,
              LinearBdf::Weights b, double* __restrict y) {
  std::array<const double*, Count> from{};
  for (std::size_t j = 0; j < Count; ++j) from[j] = rows[j].data();
  for (std::size_t i = 0, size = rows[0].size(); i < size; ++i) {
    double first = 0, second = 0;
    for (std::size_t j = 0; j < Count; ++j) {
      first += a[j] * from[j][i];
      second += b[j] * from[j][i];
    }
    x[i] = first;
    if constexpr (Both) y[i] = second;
  }
}

template <bool Both>
constexpr std::array row_sums{sum_rows<1, Both>, sum_rows<2, Both>, sum_rows<3, Both>,
                              sum_rows<4, Both>, sum_rows<5, Both>, sum_rows<6, Both>};

}  // namespace

LinearBdf::Weights LinearBdf::lagrange(std::span<const double> nodes, double x) {
  Weights weights{};
  const double unit = nodes.size() > 1 ? 1 / (nodes.front() - nodes.back()) : 1;
  for (std::size_t j = 0; j < nodes.size(); ++j) {
    double above = 1, below = 1;
    for (std::size_t m = 0; m < nodes.size(); ++m) {
      if (m == j) continue;
      above *= unit * (x - nodes[m]);
      below *= unit * (nodes[j] - nodes[m]);
    }
    weights[j] = above / below;
  }
  return weights;
}

void LinearBdf::restart(std::span<const double> y, double reach) {
  for (AlignedVector& one : values_) one.resize(y.size());
  next_.resize(y.size());
  predicted_.resize(y.size());
  std::ranges::copy(y, values_[0].begin());
  nodes_[0] = 0;
  known_ = order_ = last_order_ = 1;
  steps_ = 0;
  size_ = first_share * reach;
}

void LinearBdf::combine(const Weights& weights, std::size_t count, double* result) const {
  row_sums<false>[count - 1](values_, weights, result, {}, nullptr);
}

void LinearBdf::interpolate(double x, double* y) const {
  const std::size_t count = std::min(known_, last_order_ + 1);
  combine(lagrange(std::span(nodes_).first(count), x), count, y);
}

double LinearBdf::error_at_order(LinearEquations& equations, std::size_t order, double x) {
  combine(lagrange(std::span(nodes_).first(order + 1), x), order + 1, predicted_.data());
  return equations.error(next_.data(), predicted_.data()) * (x - nodes_[0]) / (x - nodes_[order]);
}

// The first step has no predictor, so all of its change counts as error.
double LinearBdf::attempt(LinearEquations& equations, double x) {
  const std::size_t count = std::min(known_, order_ + 1);
  Weights past = lagrange(std::span(nodes_).first(order_), x);
  double shift = 0;
  for (std::size_t j = 0; j < order_; ++j) {
    const double inverse = 1 / (x - nodes_[j]);
    past[j] *= inverse;
    shift += inverse;
  }
  row_sums<true>[count - 1](values_, lagrange(std::span(nodes_).first(count), x), predicted_.data(),
                            past, next_.data());
  if (!equations.solve(x, shift, next_.data())) return infinity;
  return equations.error(next_.data(), predicted_.data()) * (x - nodes_[0]) /
         (x - nodes_[count - 1]);
}

void LinearBdf::choose_next(LinearEquations& equations, double x, double error) {
  double growth = known_ == 1 ? max_growth[1] : growth_for(error, order_);
  last_order_ = order_;
  ++steps_;
  if (steps_ < steps_of_a_start || steps_ % steps_per_review == 0) {
    for (const std::size_t order : {last_order_ - 1, last_order_ + 1}) {
      if (order == 0 || order > max_order || order >= known_) continue;
      const double other = growth_for(error_at_order(equations, order, x), order);
      if (!(other > growth)) continue;
      growth = other;
      order_ = order;
    }
  }
  size_ = growth * (x - nodes_[0]);
}

bool LinearBdf::step(LinearEquations& equations, double end, double longest) {
  for (int failures = 0; failures < max_failures; ++failures) {
    const double left = end - nodes_[0];
    const double size = std::min(size_, longest);
    const double x = left <= 1.02 * size ? end : nodes_[0] + std::min(size, left / 2);
    if (!(x > nodes_[0])) return false;
    const double error = attempt(equations, x);
    if (error <= 1) {
      choose_next(equations, x, error);
      std::rotate(values_.begin(), values_.end() - 1, values_.end());
      std::swap(values_[0], next_);
      std::rotate(nodes_.begin(), nodes_.end() - 1, nodes_.end());
      nodes_[0] = x;
      known_ = std::min(known_ + 1, nodes_.size());
      return true;
    }
    const double share = !(error < infinity) ? 0.1
                         : known_ == 1       ? std::max(aimed_error / error, 1e-6)
                                             : std::clamp(growth_for(error, order_), 0.1, 0.8);
    size_ = share * (x - nodes_[0]);
    if (failures >= rejections_before_order_one) {
      // The past has misled, as it does beyond a kink.
      known_ = order_ = 1;
      steps_ = 0;
    }
  }
  return false;
}

}  // namespace odesmith
