#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace odesmith {

/// A one-step method, written once as three short programs over whole vectors. Run on arrays they
/// serve a model of any size; run on graph nodes each becomes one straight-line kernel.
struct Plan {
  using Vector = std::size_t;

  // The first four vectors are the halves of `Workspace::now` and `next`; the rest are scratch.
  static constexpr Vector start = 0, start_rhs = 1, end = 2, end_rhs = 3, first_scratch = 4;

  struct Term {
    double weight;
    Vector vector;
  };

  /// The sum of `base`, plus h^`power` times the sum of `terms`; that part times M if `with_mass`.
  struct Sum {
    std::vector<Vector> base{};
    std::vector<Term> terms{};
    int power = 0;
    bool with_mass = false;
  };

  struct Instruction {
    enum class Kind : std::uint8_t {
      combine,    // target = sum
      rhs,        // target = f(t + c h, source)
      linearise,  // target = df/dt at the start; factors shift M / h - J there
      solve,      // target = (shift M / h - J)^-1 source
      measure,    // adds the mean square of source to the program's result
    };
    Kind kind;
    Vector target = 0;
    Vector source = 0;
    double c = 0;
    Sum sum{};
  };

  using Program = std::vector<Instruction>;

  /// `dense` is run only for steps that hold an output time or may hold an event. `outline` gives
  /// the `Stepper::outline`, and solves nothing.
  enum Part : std::uint8_t { step, dense, outline };
  std::array<Program, 3> programs{};

  /// A polynomial in `degree` consecutive vectors.
  struct Coefficients {
    Vector first = 0;
    std::size_t degree = 0;
  };
  std::array<Coefficients, 3> polynomials{};  // The one that each program fills.

  double shift = 0;  // 0 for an explicit method.
  std::size_t vectors = first_scratch;
  int order = 0;  // Of the error estimate.
  double stability_limit = 0;
};

/// Appends instructions to one program of a plan; each returns a new vector unless given one.
class PlanWriter {
 public:
  using Vector = Plan::Vector;
  using Kind = Plan::Instruction::Kind;

  PlanWriter(Plan& plan, std::size_t program) : plan_(plan), program_(program) {}

  Vector fresh() { return plan_.vectors++; }

  Vector combine(Plan::Sum sum) { return combine(std::move(sum), fresh()); }
  Vector combine(Plan::Sum sum, Vector target);
  Vector rhs(double c, Vector at) { return rhs(c, at, fresh()); }
  Vector rhs(double c, Vector at, Vector target) { return add({Kind::rhs, target, at, c}); }
  Vector linearise() { return add({Kind::linearise, fresh()}); }
  Vector solve(Vector source) { return add({Kind::solve, fresh(), source}); }
  /// A fused step takes the tolerances from `near_end`, and need not wait for its end to have them.
  void measure(Vector error, Vector near_end = Plan::end) {
    add({.kind = Kind::measure, .source = error, .sum = {{near_end}}});
  }

  /// Fills the program's polynomial, one sum for each power of theta.
  void polynomial(std::vector<Plan::Sum> coefficients);
  /// Fills it with the cubic through the step's ends and these slopes.
  void cubic(Vector start_slope, Vector end_slope);

  /// A stiff component can be right at both ends of a step and far off between them. This measures
  /// the polynomial's residual f - M y' at `theta`; passed through the step's matrix, it is that
  /// error.
  void measure_residual(double theta);

 private:
  Vector add(Plan::Instruction instruction);

  Plan& plan_;
  std::size_t program_;
};

/// Pairs weights with vectors, as far as the weights go.
std::vector<Plan::Term> weighted(const std::vector<double>& weights,
                                 const std::vector<Plan::Vector>& vectors);

}  // namespace odesmith
