#pragma once

#include <memory>
#include <span>
#include <vector>

#include "codegen/machine_code.hpp"

namespace odesmith {

class Tape;
struct VectorLoop;

/// What a thread has spent on making kernels.
struct CompileCost {
  double seconds = 0;
  std::size_t operations = 0;
};
CompileCost compile_cost_so_far();

/// Expressions made callable: as machine code, or else on the tape. One thread at a time may call
/// it. A copy shares the code, and has scratch memory of its own.
class Kernel {
 public:
  Kernel();
  Kernel(const Kernel& other);
  Kernel(Kernel&& other) noexcept;
  Kernel& operator=(const Kernel& other);
  Kernel& operator=(Kernel&& other) noexcept;
  ~Kernel();

  /// Many outputs of one shape become vector loops.
  Kernel(const Graph& graph, std::span<const Assignment> outputs, Id returned, Lanes lanes = {},
         Backend backend = default_backend());
  /// Writes `results` to the start of the result argument.
  Kernel(const Graph& graph, std::span<const Id> results);

  /// Without a look for loops.
  static Kernel straight(const Graph& graph, std::span<const Assignment> outputs, Id returned,
                         Lanes lanes, Backend backend);

  /// Calls the `parts` one after another.
  explicit Kernel(std::vector<Kernel> parts);

  /// The arrays that the kernel uses must not overlap.
  double operator()(double* parameter, double* state, double* result, double time,
                    double* work = nullptr, double step = 0) {
    if (const KernelFunction function = code_.function()) [[likely]]
      return function(parameter, state, result, work, time, step, scratch_.data());
    return interpret(parameter, state, result, work, time, step);
  }

  bool is_machine_code() const { return code_.function() != nullptr; }
  bool has_loops() const { return has_loops_; }
  /// False for one that was made of nothing.
  explicit operator bool() const {
    return is_machine_code() || tape_ != nullptr || has_loops_ || !parts_.empty();
  }

 private:
  double interpret(double* parameter, double* state, double* result, double* work, double time,
                   double step);

  AlignedVector scratch_;
  MachineCode code_;
  std::shared_ptr<const Tape> tape_;
  std::vector<VectorLoop> loops_;  // They keep their temporaries in `scratch_`.
  std::vector<Kernel> parts_;
  bool has_loops_ = false;
};

}  // namespace odesmith
