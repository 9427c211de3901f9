#include <algorithm>

#include "integrate/linear/step_matrix.hpp"
#include "integrate/methods/radau_tableau.hpp"
#include "integrate/methods/steppers.hpp"
#include "integrate/step_control.hpp"
#include "numeric/vec4.hpp"

namespace odesmith {
namespace {

constexpr int max_stage_iterations = 12;
// In units of the tolerance. What the iteration leaves is magnified many thousand times in the next
// step's guess, so only at a tight tolerance may it be the larger share.
constexpr double newton_tolerance = 0.02, tight_newton_tolerance = 0.1, tight_below = 2e-8;
// Above it, a longer step would cost more iterations than it saves.
constexpr double slow_contraction = 0.2;
// RADAU has 0.1; with this, the errors at one tolerance are about those of the other methods.
constexpr double allowance_share = 0.02;
constexpr double longest_extrapolation = 10;
// A poor guess can leave stages that give the same poor guess again, and so hold the step for good.
constexpr int max_held_steps = 16;

constexpr std::size_t block = Lanes::block;
using Block = double __attribute__((vector_size(block * sizeof(double)), may_alias));

// A few values for each state, in one or two blocks of lanes. All first blocks come first.
// Loops take copies of these views, since any store could otherwise have changed them.
class LaneArray {
 public:
  LaneArray(AlignedVector& values, std::size_t rows) : rows_(rows) {
    values.resize(2 * rows * block);
    values_ = values.data();
  }

  double* half(std::size_t h) const { return values_ + h * rows_ * block; }
  Block& at(std::size_t h, std::size_t i) const {
    return *reinterpret_cast<Block*>(half(h) + i * block);
  }
  double& lane(std::size_t k, std::size_t i) const {
    return half(k / block)[i * block + k % block];
  }
  void clear() const { std::fill(half(0), half(2), 0); }

 private:
  std::size_t rows_;
  double* values_;
};

// Where W_k lives: the real parts in the first block, and the imaginary parts in the second.
constexpr std::size_t lane_of_w(std::size_t k) {
  return k > 0 && k % 2 == 0 ? block + k / 2 : (k + 1) / 2;
}

template <std::size_t columns, std::size_t halves>
struct LaneMatrix {
  void set(std::size_t lane, const RadauTableau::Row& row) {
    for (std::size_t j = 0; j < columns; ++j) column[j][lane / block][lane % block] = row[j];
  }

  // Calls `use` with each block of the product with the vector that `entry` gives.
  template <class Entry, class Use>
  [[gnu::always_inline]] void times(Entry entry, Use use) const {
    std::array<double, columns> x{};
    for (std::size_t j = 0; j < columns; ++j) x[j] = entry(j);
    for (std::size_t h = 0; h < halves; ++h) {
      Block even = column[0][h] * x[0];
      Block odd = column[1][h] * x[1];
      for (std::size_t j = 2; j < columns; ++j) (j % 2 == 0 ? even : odd) += column[j][h] * x[j];
      use(h, even + odd);
    }
  }

  Block column[columns][halves]{};
};

// Radau IIA, with its stages in the lanes of a vector, and so its real and complex systems too.
// Z and W are the stages in the two bases of `RadauTableau`. Lane s is the start of the step.
template <std::size_t s>
class RadauStepper final : public Stepper {
 public:
  explicit RadauStepper(Workspace& workspace)
      : workspace_(workspace),
        n_(workspace.n),
        tableau_(radau_tableau(s)),
        matrix_(workspace, {tableau_.shifts.begin(), tableau_.shifts.begin() + (s + 1) / 2}),
        z_(storage_[0], 2 * n_ + 1),
        f_(storage_[1], n_),
        w_(storage_[2], n_),
        change_(storage_[3], n_),
        history_(storage_[4], n_),
        next_history_(storage_[5], n_),
        moved_(storage_[6], n_),
        per_weight_(n_),
        point_(2 * n_),
        polynomial_(s * n_),
        controller_(s) {
    for (std::size_t k = 0; k < s; ++k) {
      inverse_a_.set(k, tableau_.inverse_a[k]);
      from_stages_.set(lane_of_w(k), tableau_.from_stages[k]);
      to_stages_.set(k, tableau_.to_stages[k]);
      about_start_.set(k, tableau_.about_start[k]);
      about_end_.set(k, tableau_.about_end[k]);
      z_.lane(k, n_) = tableau_.c[k];
      RadauTableau::Row powers{tableau_.c[k]};
      for (std::size_t j = 1; j < s; ++j) powers[j] = powers[j - 1] * tableau_.c[k];
      powers_.set(k, powers);
    }
    about_end_.set(s, tableau_.about_start[0]);
    for (std::size_t k = 0; k < tableau_.shifts.size(); ++k) {
      real_shifts_[k] = tableau_.shifts[k].real();
      imaginary_shifts_[k] = tableau_.shifts[k].imag();
    }
    double power = 1;
    for (std::size_t k = 0; k < s; ++k) {
      probe_slopes_[k / block][k % block] = static_cast<double>(k + 1) * power;
      probe_powers_[k / block][k % block] = power *= probe_;
    }
    build_stage_rhs();
  }

  void restart() override {
    controller_.restart();
    matrix_.restart();
    last_h_ = 0;
    held_steps_ = 0;
    convergence_ = 1;
    // The estimate is of order s, but the step is of order 2 s - 1. So the estimate may be larger
    // than the tolerance, by the factor of Hairer and Wanner's code RADAU.
    const double slack = workspace_.stiff_slack;
    const double rtol = slack * workspace_.rtol();
    const double allowance =
        slack * std::max(1.0, allowance_share * rough_pow(rtol, (1.0 - s) / (2 * s)));
    estimate_scale_ = 1 / (allowance * allowance);
    const double allowed =
        slack * std::max(rtol < tight_below ? tight_newton_tolerance : newton_tolerance,
                         100 * epsilon / rtol);
    change_scale_ = per_state_ / (allowed * allowed * s);
  }

  Attempt attempt(double t, double h) override {
    const double size = std::abs(h);
    h_ = h;
    const bool extrapolates = size < longest_extrapolation * std::abs(last_h_) &&
                              held_steps_ % max_held_steps != max_held_steps - 1;
    guess(extrapolates ? h / last_h_ : 0);
    if (!factor(t, h, extrapolates)) return {size, infinity, size / 2};
    if (!weigh() && last_h_ == 0) {
      begin_iterating(h);
      iterate(t, h);
      weigh();
    }
    begin_iterating(h);
    const double change = solve_stages(t, h);
    if (!(change <= 1)) {
      convergence_ = 1;
      last_h_ = 0;  // The guess may be to blame.
      return {size, change, std::max(size / 2, controller_.next_size(size, infinity))};
    }
    const double error = estimate_scale_ * finish(h);
    const double next = controller_.next_size(size, error);
    const double converging = size * std::max(0.7, std::sqrt(slow_contraction / contraction_));
    held_steps_ = converging < next ? held_steps_ + 1 : 0;
    return {size, error, std::min(next, converging)};
  }

  // A stiff component can be right at the nodes and far off between them. The polynomial's
  // residual, passed through the real matrix, is that error.
  Polynomial interpolate(double t, double h) override {
    const std::size_t n = n_;
    const LaneArray w = w_;
    for (std::size_t i = 0; i < n; ++i) {
      Block terms[halves]{};
      expand(i, terms);
      Block value{}, rise{};
      for (std::size_t half = 0; half < halves; ++half) {
        value += terms[half] * probe_powers_[half];
        rise += terms[half] * probe_slopes_[half];
      }
      point_[i] = workspace_.now[i] + sum_of(value);
      w.at(0, i) = Block{workspace_.mass[i] * sum_of(rise)};
    }
    workspace_.rhs(t + probe_ * h, point_.data(), &point_[n]);
    const double per_h = 1 / h;
    for (std::size_t i = 0; i < n; ++i) w.at(0, i) = Block{point_[n + i] - w.lane(0, i) * per_h};
    Polynomial result{workspace_.now, polynomial_.data(), n, s};
    result.error = measure_residual();
    return result;
  }

  Polynomial outline(double /*t*/, double /*h*/) override {
    Block terms[halves]{};
    for (std::size_t i = 0; i < n_; ++i) expand(i, terms);
    return {workspace_.now, polynomial_.data(), n_, s};
  }

  void accept() override {
    // A state that the driver has stopped at zero must not be guessed to go on, perhaps past a
    // pole.
    for (std::size_t i = 0; i < n_; ++i) {
      if (workspace_.next[i] == 0) [[unlikely]]
        next_history_.at(0, i) = next_history_.at(1, i) = Block{};
    }
    std::swap(history_, next_history_);
    last_h_ = h_;
  }

  void keep(Archive& archive) override {
    archive(controller_, last_h_, held_steps_, convergence_, estimate_scale_, change_scale_);
    archive.in_place({history_.half(0), history_.half(2)});
    matrix_.restart();
  }

  int order() const override { return s; }
  bool interpolates_poorly() const override { return estimate_scale_ < 0.1; }

 private:
  static constexpr std::size_t halves = s / block + 1;
  // Near 0.7 of the step, since the later stages are guessed worst.
  static constexpr std::size_t jacobian_stage = s == 7 ? 4 : s - 2;

  // The work argument holds Z, c and the slopes of the guess, which the kernel subtracts.
  void build_stage_rhs() {
    Graph& graph = workspace_.compiled.graph();
    const auto symbol = [&](Argument argument, std::size_t index = 0) {
      return Expr(graph, graph.symbol(argument, index));
    };
    std::vector<Id> stage(n_);
    for (std::size_t i = 0; i < n_; ++i)
      stage[i] = (symbol(Argument::state, i) + symbol(Argument::work, i)).id;
    const Expr time = symbol(Argument::time) + symbol(Argument::work, n_) * symbol(Argument::step);
    std::vector<Id> rhs = workspace_.compiled.rhs_at(time.id, stage);
    for (std::size_t i = 0; i < n_; ++i)
      rhs[i] = (Expr(graph, rhs[i]) - symbol(Argument::work, n_ + 1 + i)).id;
    std::vector<Assignment> stores;
    assign_all(stores, {Argument::result}, rhs);
    stage_rhs_ = workspace_.compiled.kernel(stores, Graph::zero,
                                            Lanes(block, {Argument::work, Argument::result}));
  }

  // Writes the coefficients of state `i` to `terms` and to the polynomial.
  [[gnu::always_inline]] void expand(std::size_t i, Block* terms) {
    about_start_.times([&](std::size_t j) { return z_.lane(j, i); },
                       [&](std::size_t half, Block part) { terms[half] = part; });
    for (std::size_t k = 0; k < s; ++k) polynomial_[k * n_ + i] = terms[k / block][k % block];
  }

  // Continues the last step's polynomial; `ratio` is this step over that one.
  void guess(double ratio) {
    LaneMatrix<s, halves> scaled;
    double power = ratio;
    for (std::size_t k = 0; k < s; ++k, power *= ratio) {
      for (std::size_t h = 0; h < halves; ++h) scaled.column[k][h] = power * powers_.column[k][h];
    }
    if (ratio == 0) history_.clear();
    for (std::size_t i = 0; i < n_; ++i) {
      scaled.times([&](std::size_t k) { return history_.lane(k, i); },
                   [&](std::size_t h, Block z) { z_.at(h, i) = z; });
    }
  }

  // A Jacobian from within the step is nearer to all stages than one from its start.
  bool factor(double t, double h, bool has_guess) {
    if (!has_guess) return matrix_.factor(t, workspace_.now, h);
    for (std::size_t i = 0; i < n_; ++i) point_[i] = workspace_.now[i] + z_.lane(jacobian_stage, i);
    return matrix_.factor(t + tableau_.c[jacobian_stage] * h, point_.data(), h);
  }

  // Sets the end of the step and the weights from the stages. False if a state has no size yet.
  bool weigh() {
    bool all_sized = true;
    for (std::size_t i = 0; i < n_; ++i) {
      const double start = workspace_.now[i];
      const double end = workspace_.next[i] = start + z_.lane(s - 1, i);
      const double weight =
          workspace_.rtol() * std::max(std::abs(start), std::abs(end)) + workspace_.atol()[i];
      per_weight_[i] = weight > min_tolerance ? 1 / weight : 0;
      all_sized &= weight > min_tolerance;
    }
    return all_sized;
  }

  void begin_iterating(double h) {
    const std::size_t n = n_;
    const LaneArray z = z_, moved = moved_;
    const double per_h = 1 / h;
    for (std::size_t i = 0; i < n; ++i) {
      const double factor = workspace_.mass[i] * per_h;
      inverse_a_.times(
          [&](std::size_t j) { return z.lane(j, i); },
          [&](std::size_t half, Block rise) { z.at(half, n + 1 + i) = factor * rise; });
      moved.at(0, i) = moved.at(1, i) = Block{};
    }
  }

  // One simplified Newton step; returns its sum of squares. Only differences from the guess pass
  // through the poorly conditioned change of basis, so its rounding errors are those of small
  // numbers.
  double iterate(double t, double h) {
    workspace_.counts.rhs_evaluations += s;
    for (std::size_t half = 0; half < halves; ++half) {
      stage_rhs_(workspace_.parameters.data(), workspace_.now, f_.half(half), t, z_.half(half), h);
    }
    const std::size_t n = n_;
    const LaneArray z = z_, f = f_, w = w_, change = change_, moved = moved_;
    const double* mass = workspace_.mass;
    const double* per_weight = per_weight_.data();
    const Block real = real_shifts_ * (1 / h), imaginary = imaginary_shifts_ * (1 / h);
    for (std::size_t i = 0; i < n; ++i) {
      const Block re = moved.at(0, i), im = moved.at(1, i);
      const std::array rise{real * re - imaginary * im, real * im + imaginary * re};
      from_stages_.times([&](std::size_t j) { return f.lane(j, i); },
                         [&](std::size_t half, Block part) { w.at(half, i) = part - rise[half]; });
    }
    matrix_.solve(w.half(0), change.half(0));
    Block squares{};
    for (std::size_t i = 0; i < n; ++i) {
      Block own{};
      const double scale = per_weight[i];
      for (std::size_t half = 0; half < 2; ++half)
        moved.at(half, i) += mass[i] * change.at(half, i);
      to_stages_.times([&](std::size_t k) { return change.lane(lane_of_w(k), i); },
                       [&](std::size_t half, Block part) {
                         z.at(half, i) += part;
                         own += (part * scale) * (part * scale);
                       });
      squares += own;
    }
    return sum_of(squares);
  }

  // The error left in the stages, in units of what is allowed; above 1 if they do not converge.
  double solve_stages(double t, double h) {
    double last = 0;
    contraction_ = 0;
    // The last rate of convergence is trusted a little less each time that it goes unchecked.
    convergence_ = rough_pow(std::max(convergence_, 1e-6), 0.8);
    for (int iteration = 0; iteration < max_stage_iterations; ++iteration) {
      const double change = std::sqrt(iterate(t, h) * change_scale_);
      if (!(change < infinity)) return change;
      if (iteration > 0) {
        contraction_ = change / last;
        if (contraction_ > 0.9) return change;
        convergence_ = contraction_ / (1 - contraction_);
      }
      if (convergence_ * change <= 1) return convergence_ * change;
      if (iteration > 1 &&
          log_of(change) / (max_stage_iterations - iteration) + log_of(contraction_) > 0)
        break;
      last = change;
    }
    return infinity;
  }

  // The error estimate is the polynomial's residual at the start of the step.
  double finish(double h) {
    const double per_h = 1 / h;
    for (std::size_t i = 0; i < n_; ++i) {
      workspace_.next[i] = workspace_.now[i] + z_.lane(s - 1, i);
      about_end_.times([&](std::size_t j) { return z_.lane(j, i); },
                       [&](std::size_t half, Block terms) { next_history_.at(half, i) = terms; });
      w_.at(0, i) = Block{f_.lane(s, i) - workspace_.mass[i] * per_h * next_history_.lane(s, i)};
    }
    return measure_residual();
  }

  // The mean square of the first lane of `w_`, passed through the real matrix.
  double measure_residual() {
    matrix_.solve(w_.half(0), change_.half(0));
    double sum = 0;
    for (std::size_t i = 0; i < n_; ++i) {
      const double size = std::max(std::abs(workspace_.now[i]), std::abs(workspace_.next[i]));
      const double ratio =
          change_.lane(0, i) * (1 / (workspace_.rtol() * size + workspace_.atol()[i]));
      sum += ratio * ratio;
    }
    return sum * per_state_;
  }

  Workspace& workspace_;
  std::size_t n_;
  const RadauTableau& tableau_;
  StepMatrix matrix_;
  Kernel stage_rhs_;
  LaneMatrix<s, halves> inverse_a_, to_stages_, about_start_, about_end_, powers_;
  LaneMatrix<s, 2> from_stages_;
  std::array<AlignedVector, 7> storage_;
  LaneArray z_, f_, w_, change_;
  LaneArray history_,
      next_history_;  // A step's polynomial about its end, and its slope at its start.
  LaneArray moved_;   // W less its guess, times the mass.
  // Where between two nodes the polynomial is tested, with its powers and their derivatives.
  double probe_ = (tableau_.c[s / 2 - 1] + tableau_.c[s / 2]) / 2;
  Block probe_powers_[halves]{}, probe_slopes_[halves]{};
  Block real_shifts_{}, imaginary_shifts_{};
  std::vector<double> per_weight_, point_, polynomial_;
  StepController controller_;
  double h_ = 0, last_h_ = 0, estimate_scale_ = 1, change_scale_ = 1;
  double per_state_ = 1 / static_cast<double>(std::max<std::size_t>(n_, 1));
  double contraction_ = 0, convergence_ = 1;
  std::int64_t held_steps_ = 0;  // In a row, whose size slow convergence has limited.
};

}  // namespace

std::unique_ptr<Stepper> make_radau_stepper(Workspace& workspace, int stages) {
  if (stages == 3) return std::make_unique<RadauStepper<3>>(workspace);
  if (stages == 5) return std::make_unique<RadauStepper<5>>(workspace);
  return std::make_unique<RadauStepper<7>>(workspace);
}

int radau_stages(double rtol) {
  if (rtol > 1e-4) return 3;
  return rtol > 2e-8 ? 5 : 7;
}

}  // namespace odesmith
