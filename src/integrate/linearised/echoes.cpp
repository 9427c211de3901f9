#include "integrate/linearised/echoes.hpp"

#include <algorithm>
#include <functional>

#include "integrate/clock.hpp"

namespace odesmith {
namespace {

constexpr double closest_nodes =
    1e-9;  // Of their time. Nearer ones are too blurred to interpolate.

}  // namespace

void Echoes::add(double t, std::size_t order, const double* values) {
  if (order > 0 && times_.back() - t <= closest_nodes * std::abs(t)) order = 0;
  times_.push_back(times_.empty() ? t : std::min(t, times_.back()));
  orders_.push_back(order == 0 ? 0 : std::min(order, orders_.back() + 1));
  values_.insert(values_.end(), values, values + count_);
}

std::size_t Echoes::find(double t) const {
  const auto place = std::ranges::lower_bound(times_, t, std::greater());
  return std::min(static_cast<std::size_t>(place - times_.begin()), times_.size() - 1);
}

double Echoes::at(double t, std::size_t index) const {
  if (times_.empty() || t >= times_[0]) return 0;
  const std::size_t last = find(t), first = last - orders_[last];
  const auto weights = LinearBdf::lagrange(std::span(times_).subspan(first, last + 1 - first), t);
  double sum = 0;
  for (std::size_t j = first; j <= last; ++j)
    sum += weights[j - first] * values_[j * count_ + index];
  return sum;
}

double Echoes::reach_back(double t) const {
  constexpr std::size_t nodes_passed = 3;
  if (times_.empty()) return infinity;
  const std::size_t node = find(t) + nodes_passed;
  if (node >= times_.size()) return infinity;
  return std::max(t - times_[node], closest_nodes * std::abs(t));
}

}  // namespace odesmith
