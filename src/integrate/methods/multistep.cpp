#include <algorithm>

#include "integrate/methods/corrector.hpp"
#include "integrate/methods/multistep_formulas.hpp"
#include "integrate/methods/steppers.hpp"
#include "integrate/step_control.hpp"

namespace odesmith {
namespace {

// Step and order follow LSODE (Radhakrishnan and Hindmarsh, NASA RP-1327, 1993): both are held for
// q + 1 steps, and then the order that allows the longest step is taken, with these margins.
constexpr double margin_same = 1.4, margin_below = 1.5, margin_above = 1.6;
constexpr double min_gain = 1.1;
constexpr double usual_growth = 10, first_growth = 1e4;
constexpr int failures_to_restart = 3;
constexpr std::size_t cached_states = 256;  // Pascal's triangle takes so many at a time.
// Above this order, BDF is unstable for modes near the imaginary axis. Such a mode then holds the
// step at the edge of stability for good. It shows in differences that hardly fall with their order
// (Skelboe, BIT 17 (1977) 91-107), and a lower order damps it.
constexpr std::size_t always_stable_order = 2;
constexpr double unstable_ratio = 0.5;
constexpr int patience = 30;             // In choices of the order.
constexpr double corrector_share = 0.1;  // Of the local error that is allowed.

// Adams and BDF differ only in their coefficients and their corrector.
class MultistepStepper final : public Stepper {
 public:
  MultistepStepper(Workspace& workspace, bool stiff)
      : workspace_(workspace),
        n_(workspace.n),
        is_stiff_(stiff),
        formulas_(stiff ? bdf_formulas() : adams_formulas()),
        corrector_(workspace, stiff),
        history_(formulas_.size() * n_),
        predicted_(history_),
        dense_(history_),
        correction_(n_),
        last_correction_(n_),
        scratch_(n_) {}

  void restart() override {
    corrector_.restart();
    begin(workspace_.now + n_);
    max_growth_ = first_growth;
    slow_falls_ = 0;
  }

  Attempt attempt(double t, double h) override {
    const double size = std::abs(h);
    const MultistepFormula& formula = formulas_[q_];
    attempted_h_ = h;
    predict(h);
    const double per_correction = formula.error_constant * formula.factorial * formula.l[q_];
    const double unsolved =
        corrector_.solve({t + h, h, formula.l[1], predicted_.data(), predicted_.data() + n_,
                          corrector_share / per_correction,
                          steps_held_ > 1 && h == h_ ? last_correction_.data() : nullptr},
                         correction_.data());
    if (unsolved != 0) return fail(t, size, unsolved, 0.25, false);

    const double error =
        per_correction * per_correction * workspace_.mean_square(correction_.data());
    next_q_ = q_;
    if (error <= 1) return {size, error, steps_held_ > q_ ? size * choose_order(error) : size};
    const double same = gain(q_, error, margin_same);
    const double below = gain_below();
    const double least = max_growth_ == first_growth ? 1e-3 : 0.1;
    return fail(t, size, error, std::clamp(std::max(same, below), least, failures_ > 0 ? 0.2 : 0.9),
                below > same);
  }

  // The history is a polynomial in theta - 1.
  Polynomial interpolate(double /*t*/, double /*h*/) override {
    correct(dense_);
    for (std::size_t done = 0; done < q_; ++done) {
      for (std::size_t j = q_; j > done; --j) {
        for (std::size_t i = 0; i < n_; ++i) dense_[(j - 1) * n_ + i] -= dense_[j * n_ + i];
      }
    }
    return {workspace_.now, dense_.data() + n_, n_, q_};
  }

  void accept() override {
    correct(history_);
    if (next_q_ > q_) {
      const double weight = formulas_[q_].l[q_] / static_cast<double>(next_q_);
      for (std::size_t i = 0; i < n_; ++i) history_[next_q_ * n_ + i] = weight * correction_[i];
    }
    if (next_q_ < q_) drop_last_term();
    const bool changed = next_q_ != q_ || std::abs(attempted_h_ / h_ - 1) > min_gain - 1.01;
    if (steps_held_ > q_ + 1) max_growth_ = usual_growth;
    if (steps_held_ > q_) recent_failures_ = 0;
    steps_held_ = changed ? 1 : steps_held_ + 1;
    correction_.swap(last_correction_);
    q_ = next_q_;
    h_ = attempted_h_;
    failures_ = 0;
  }

  void keep(Archive& archive) override {
    archive(history_, last_correction_, q_, steps_held_, h_, max_growth_, failures_,
            recent_failures_, slow_falls_);
    corrector_.restart();
  }

  int order() const override { return static_cast<int>(q_); }
  bool has_stages() const override { return false; }
  // Plain iteration stops converging well before Adams's formulas turn unstable.
  double stability_limit() const override { return 0.6; }

 private:
  void begin(const double* rhs) {
    for (std::size_t i = 0; i < n_; ++i) history_[n_ + i] = workspace_.mass[i] * rhs[i];
    h_ = 1;
    q_ = 1;
    steps_held_ = 0;
    failures_ = recent_failures_ = 0;
  }

  // Rescales the history to `h`, and moves it one step on by Pascal's triangle.
  void predict(double h) {
    double* __restrict z = predicted_.data();
    for (std::size_t first = 0; first < n_; first += cached_states) {
      const std::size_t last = std::min(first + cached_states, n_);
      std::copy(workspace_.now + first, workspace_.now + last, z + first);
      double scale = 1;
      for (std::size_t j = 1; j <= q_; ++j) {
        scale *= h / h_;
        for (std::size_t i = j * n_ + first; i < j * n_ + last; ++i) z[i] = scale * history_[i];
      }
      for (std::size_t done = 0; done < q_; ++done) {
        for (std::size_t j = q_; j > done; --j) {
          for (std::size_t i = first; i < last; ++i) z[(j - 1) * n_ + i] += z[j * n_ + i];
        }
      }
    }
  }

  // From the end of the step as the driver has left it.
  void correct(std::vector<double>& z) {
    for (std::size_t i = 0; i < n_; ++i) {
      if (workspace_.next[i] == 0) correction_[i] = -predicted_[i];
    }
    for (std::size_t j = 0; j <= q_; ++j) {
      const double l = formulas_[q_].l[j];
      for (std::size_t i = 0; i < n_; ++i)
        z[j * n_ + i] = predicted_[j * n_ + i] + l * correction_[i];
    }
  }

  // Keeps the polynomial through the latest points, which simply leaving the term out would not.
  void drop_last_term() {
    for (std::size_t j = 1; j < q_; ++j) {
      for (std::size_t i = 0; i < n_; ++i)
        history_[j * n_ + i] -= formulas_[q_].drop[j] * history_[q_ * n_ + i];
    }
  }

  static double gain(std::size_t order, double error, double margin) {
    return rough_pow(std::abs(error), -0.5 / static_cast<double>(order + 1)) / margin;
  }

  // What the step could grow by at `order`, whose error is about a x + b `correction_`.
  double gain_at(std::size_t order, double a, const double* x, double b, double margin) {
    for (std::size_t i = 0; i < n_; ++i) scratch_[i] = a * x[i] + b * correction_[i];
    const double scale = formulas_[order].error_constant * formulas_[q_].factorial;
    return gain(order, scale * scale * workspace_.mean_square(scratch_.data()), margin);
  }

  double gain_below() {
    return q_ > 1
               ? gain_at(q_ - 1, 1, predicted_.data() + q_ * n_, formulas_[q_].l[q_], margin_below)
               : 0;
  }

  double choose_order(double error) {
    const double l = formulas_[q_].l[q_];
    const double same = gain(q_, error, margin_same);
    const double below = gain_below();
    double above = q_ + 1 < formulas_.size()
                       ? gain_at(q_ + 1, -l, last_correction_.data(), l, margin_above)
                       : 0;
    // The errors of neighbouring orders tell how fast the differences fall.
    const auto falls_slowly = [&](std::size_t order, double lower, double higher) {
      const auto difference = [&](std::size_t q, double its_gain) {
        return std::pow(its_gain, -static_cast<double>(q + 1)) / formulas_[q].error_constant;
      };
      return is_stiff_ && order > always_stable_order &&
             difference(order, higher) > unstable_ratio * difference(order - 1, lower);
    };
    if (falls_slowly(q_, below * margin_below, same * margin_same) && ++slow_falls_ > patience) {
      next_q_ = q_ - 1;
      return 1;
    }
    if (slow_falls_ > patience && above > 0 &&
        falls_slowly(q_ + 1, same * margin_same, above * margin_above))
      above = 0;
    const double best = std::max({same, below, above});
    if (best > 2) slow_falls_ = 0;
    if (best < min_gain) return 1;
    if (best > same) next_q_ = best == above ? q_ + 1 : q_ - 1;
    return std::min(best, max_growth_);
  }

  // After repeated failures the history itself is suspect. At a high order, frequent changes of the
  // step make it unstable.
  Attempt fail(double t, double size, double error, double factor, bool lower_order) {
    steps_held_ = 0;
    ++recent_failures_;
    if (++failures_ == failures_to_restart) {
      workspace_.rhs(t, workspace_.now, scratch_.data());
      begin(scratch_.data());
    } else if (lower_order || (recent_failures_ > failures_to_restart && q_ > 1)) {
      drop_last_term();
      --q_;
    }
    return {size, error, size * factor};
  }

  Workspace& workspace_;
  std::size_t n_;
  bool is_stiff_;
  std::vector<MultistepFormula> formulas_;
  Corrector corrector_;
  std::vector<double> history_, predicted_, dense_;
  std::vector<double> correction_, last_correction_, scratch_;
  std::size_t q_ = 1, next_q_ = 1, steps_held_ = 0;
  double h_ = 1, attempted_h_ = 1;  // The first is the step that the history is scaled to.
  double max_growth_ = first_growth;
  int slow_falls_ = 0;                      // Since the step last doubled.
  int failures_ = 0, recent_failures_ = 0;  // In a row, and since the step was last held.
};

}  // namespace

std::unique_ptr<Stepper> make_adams_stepper(Workspace& workspace) {
  return std::make_unique<MultistepStepper>(workspace, false);
}
std::unique_ptr<Stepper> make_bdf_stepper(Workspace& workspace) {
  return std::make_unique<MultistepStepper>(workspace, true);
}

}  // namespace odesmith
