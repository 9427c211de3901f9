#include "integrate/guards/sign_guard.hpp"

#include <algorithm>

namespace odesmith {

SignGuard::SignGuard(Workspace& workspace)
    : workspace_(workspace), floor_(workspace.n), point_(2 * workspace.n) {}

void SignGuard::begin() {
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    const bool watched = i < workspace_.system.block_size() && workspace_.mass[i] > 0;
    floor_[i] = watched ? 0 : -infinity;
  }
  after_event();
}

void SignGuard::after_event() {
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    if (workspace_.now[i] < 0) floor_[i] = -infinity;
  }
}

bool SignGuard::judge_crossings(double t, double direction) {
  const std::size_t n = workspace_.n;
  double* y = workspace_.next;
  double* rhs = point_.data() + n;
  // A state that really crosses may take others with it, so the rest are judged again.
  for (bool again = true; again;) {
    for (std::size_t i = 0; i < n; ++i) point_[i] = std::max(y[i], floor_[i]);
    workspace_.rhs(t, point_.data(), rhs);
    bool released = false;
    bool doubtful = false;
    for (std::size_t i = 0; i < n; ++i) {
      if (!(y[i] < floor_[i])) continue;
      const bool pushed = !(direction * rhs[i] >= 0 && std::isfinite(rhs[i]));
      if (pushed) floor_[i] = -infinity;
      (pushed ? released : doubtful) = true;
    }
    if (!doubtful) return true;
    again = released;
  }
  for (std::size_t i = 0; i < n; ++i) {
    if (y[i] < floor_[i] - workspace_.weight(i)) return false;
  }
  std::ranges::copy(point_, y);
  return true;
}

bool SignGuard::settle_at_zero(double t, double direction) {
  const std::size_t n = workspace_.n;
  double* y = workspace_.now;
  double* rhs = point_.data() + n;
  const auto is_near = [&](std::size_t i) {
    return floor_[i] == 0 && y[i] > 0 && y[i] <= workspace_.atol()[i];
  };
  bool any = false;
  for (std::size_t i = 0; i < n; ++i) any |= is_near(i);
  if (!any) return false;

  workspace_.rhs(t, y, rhs);
  for (std::size_t i = 0; i < n; ++i) point_[i] = is_near(i) && direction * rhs[i] < 0 ? 0 : y[i];
  if (std::equal(y, y + n, point_.begin())) return false;
  workspace_.rhs(t, point_.data(), rhs);
  for (std::size_t i = 0; i < n; ++i) {
    if (!std::isfinite(rhs[i]) || (point_[i] != y[i] && rhs[i] != 0)) return false;
  }
  std::ranges::copy(point_, y);
  return true;
}

}  // namespace odesmith
