#include "codegen/kernel.hpp"

#include "base/stopwatch.hpp"
#include "codegen/loops.hpp"
#include "codegen/tape.hpp"

namespace odesmith {
namespace {

constexpr std::size_t min_looped_outputs = 256;

thread_local CompileCost compile_cost;

std::vector<Assignment> in_result_argument(std::span<const Id> results) {
  std::vector<Assignment> outputs;
  outputs.reserve(results.size());
  assign_all(outputs, {Argument::result}, results);
  return outputs;
}

}  // namespace

CompileCost compile_cost_so_far() { return compile_cost; }

Kernel::Kernel() = default;
Kernel::Kernel(const Kernel& other) = default;
Kernel::Kernel(Kernel&& other) noexcept = default;
Kernel& Kernel::operator=(const Kernel& other) = default;
Kernel& Kernel::operator=(Kernel&& other) noexcept = default;
Kernel::~Kernel() = default;

Kernel Kernel::straight(const Graph& graph, std::span<const Assignment> outputs, Id returned,
                        Lanes lanes, Backend backend) {
  Kernel kernel;
  const Program program(graph, outputs, returned, lanes);
  if (backend != Backend::tape) kernel.code_ = MachineCode(program, backend, kernel.scratch_);
  if (!kernel.is_machine_code()) {
    kernel.tape_ = std::make_shared<Tape>(program);
    const std::vector<double>& registers = kernel.tape_->initial_registers();
    kernel.scratch_.assign(registers.begin(), registers.end());
  }
  compile_cost.operations += program.lines.size();
  return kernel;
}

Kernel::Kernel(const Graph& graph, std::span<const Assignment> outputs, Id returned, Lanes lanes,
               Backend backend) {
  const Stopwatch stopwatch;
  if (outputs.size() >= min_looped_outputs && lanes.width == 1 && returned == Graph::zero)
    loops_ = find_loops(graph, outputs, backend, scratch_);
  has_loops_ = !loops_.empty();
  if (!has_loops_) *this = straight(graph, outputs, returned, lanes, backend);
  compile_cost.seconds += stopwatch.seconds();
}

Kernel::Kernel(const Graph& graph, std::span<const Id> results)
    : Kernel(graph, in_result_argument(results), Graph::zero) {}

Kernel::Kernel(std::vector<Kernel> parts) : parts_(std::move(parts)) {}

double Kernel::interpret(double* parameter, double* state, double* result, double* work,
                         double time, double step) {
  if (tape_) return tape_->run({parameter, state, result, work, &time, &step}, scratch_.data());
  for (Kernel& part : parts_) part(parameter, state, result, time, work, step);
  if (!has_loops_) return 0;
  scratch_[0] = time;
  scratch_[1] = step;
  for (VectorLoop& loop : loops_) loop.run({parameter, state, result, work, scratch_.data()});
  return 0;
}

}  // namespace odesmith
