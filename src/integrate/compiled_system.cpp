#include "integrate/compiled_system.hpp"

namespace odesmith {
namespace {

// Past this, writing the LU out takes longer than most solves would with KLU.
constexpr std::size_t max_unrolled_operations = 120'000;
constexpr std::size_t min_bordered_states = 64;
// Each part works out a shared sum anew, so there are few.
constexpr std::size_t min_part = 50'000, max_parts = 16;

}  // namespace

CompiledSystem::CompiledSystem(System lowered)
    : system_(std::move(lowered)),
      mass_(system_.size()),
      narrow_terms_(find_narrow_terms(system_)) {
  for (std::size_t i = 0; i < size(); ++i) mass_[i] = system_.state(i).algebraic ? 0 : 1;
  for (const Id id : Subgraph(system_.graph, system_.rhs))
    rhs_size_ += arity(system_.graph[id].op) > 0 ? 1 : 0;
}

Id CompiledSystem::error_weight(std::size_t i, Id size) {
  Graph& graph = system_.graph;
  const auto slot = [&](std::size_t k) {
    return Expr(graph, graph.symbol(Argument::parameter, system_.slots + k));
  };
  return (slot(0) * Expr(graph, size) + slot(1 + i)).id;
}

Id CompiledSystem::mean_square(std::span<const Id> error, std::span<const Id> end) {
  Graph& graph = system_.graph;
  const std::size_t n = size();
  std::vector<Id> terms;
  for (std::size_t i = 0; i < n; ++i) {
    const Id start = graph.make(Op::abs, graph.symbol(Argument::state, i));
    const Id larger = graph.make(Op::max, start, graph.make(Op::abs, end[i]));
    // The end is known before the error, so the division need not wait for that.
    const Id ratio =
        graph.make(Op::mul, error[i], graph.make(Op::div, Graph::one, error_weight(i, larger)));
    terms.push_back(graph.make(Op::mul, ratio, ratio));
  }
  return n == 0 ? Graph::zero
                : ((1 / static_cast<double>(n)) * Expr(graph, reduce(graph, Op::add, terms))).id;
}

std::vector<Id> CompiledSystem::rhs_at(Id time, std::span<const Id> states) {
  return substitute(system_.graph, system_.rhs, [&](Slot slot) -> std::optional<Id> {
    if (slot.argument == Argument::state) return states[slot.index];
    return slot.argument == Argument::time ? std::optional(time) : std::nullopt;
  });
}

const Elimination* CompiledSystem::elimination() {
  if (size() > max_unrolled_operations / 2 || jacobian().size() > size()) return nullptr;
  if (!elimination_) elimination_.emplace(jacobian(), max_unrolled_operations);
  return elimination_->is_complete ? &*elimination_ : nullptr;
}

const SparseRows& CompiledSystem::jacobian() {
  if (!jacobian_) {
    jacobian_ = system_.block_size() < min_bordered_states
                    ? odesmith::jacobian(system_.graph, system_.rhs)
                    : bordered_jacobian(system_.graph, system_.rhs);
  }
  return *jacobian_;
}

const std::vector<Id>& CompiledSystem::time_derivative() {
  if (!time_derivative_) time_derivative_ = time_derivatives(system_.graph, system_.rhs);
  return *time_derivative_;
}

std::shared_ptr<CompiledSystem> CompiledSystem::with(const Remedies& remedies) {
  if (auto known = remedied_[remedies].lock()) return known;
  SystemRequest request = system_.request;
  request.remedies = remedies;
  auto made = std::make_shared<CompiledSystem>(System(system_.model, std::move(request)));
  remedied_[remedies] = made;
  return made;
}

Kernel CompiledSystem::kernel(std::span<const Assignment> outputs, Id returned, Lanes lanes) {
  const auto word = [](auto value) { return static_cast<std::uint32_t>(value); };
  std::vector<std::uint32_t> key{returned, word(lanes.width), word(lanes.wide_arguments)};
  key.reserve(key.size() + outputs.size() + 3);
  Slot expected{Argument::result};
  for (const auto& [slot, value] : outputs) {
    if (slot != expected)
      key.insert(key.end(), {UINT32_MAX, word(slot.argument), word(slot.index)});
    key.push_back(value);
    expected = {slot.argument, slot.index + 1};
  }
  return kernels_.try_emplace(std::move(key), system_.graph, outputs, returned, lanes)
      .first->second;
}

Kernel CompiledSystem::kernel(std::span<const Id> results) {
  std::vector<Assignment> outputs;
  outputs.reserve(results.size());
  assign_all(outputs, {Argument::result}, results);
  return kernel(outputs);
}

Kernel CompiledSystem::kernel_by_rows(const std::function<std::vector<Id>(const Rows&)>& results,
                                      bool with_diagonal) {
  std::vector<Id> diagonal(size(), Graph::zero);
  for (std::size_t i = 0; with_diagonal && i < size(); ++i) {
    for (const auto& [j, value] : jacobian()[i]) diagonal[i] = j == i ? value : diagonal[i];
  }
  const std::size_t most = std::max(min_part, (size() + max_parts - 1) / max_parts);
  if (size() <= most) return kernel(results({system_.graph, 0, system_.rhs, diagonal}));
  std::vector<Kernel> parts;
  for (std::size_t first = 0; first < size(); first += most) {
    const std::size_t count = std::min(most, size() - first);
    Graph graph;
    const auto rates = copy_to(graph, system_.graph, std::span(system_.rhs).subspan(first, count));
    const auto own = copy_to(graph, system_.graph, std::span(diagonal).subspan(first, count));
    std::vector<Assignment> outputs;
    assign_all(outputs, {Argument::result, first}, results({graph, first, rates, own}));
    parts.emplace_back(graph, outputs, Graph::zero);
  }
  return Kernel(std::move(parts));
}

}  // namespace odesmith
