#pragma once

#include <functional>
#include <utility>

namespace odesmith {

/// While this object lives, long solves in its thread call `check` every few milliseconds. `check`
/// ends a solve by throwing.
class Interruption {
 public:
  explicit Interruption(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(innermost(), this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { innermost() = outer_; }

  /// A solve tells the `share` of its span that it has covered.
  static void poll(double share = 0) {
    for (Interruption* one = innermost(); one != nullptr; one = one->outer_) {
      one->share_ = share;
      one->check_();
    }
  }

  /// As last told.
  double share() const { return share_; }

 private:
  static Interruption*& innermost();

  std::function<void()> check_;
  Interruption* outer_;
  mutable double share_ = 0;
};

}  // namespace odesmith
