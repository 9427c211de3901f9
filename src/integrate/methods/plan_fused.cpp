#include "integrate/methods/plan_fused.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "expr/traverse.hpp"
#include "integrate/linear/symbolic_lu.hpp"

namespace odesmith {
namespace {

using Kind = Plan::Instruction::Kind;

// Past this, vector loops over arrays win. An implicit step also saves KLU's overhead by fusing.
constexpr std::size_t max_explicit_states = 32;
constexpr std::size_t max_fused_operations = 30'000;
constexpr std::size_t max_inverted_states = 4;

// The vectors that some program reads before it has written them, or that the driver reads.
std::set<Plan::Vector> vectors_to_store(const Plan& plan) {
  std::set<Plan::Vector> stored{Plan::end, Plan::end_rhs};
  for (const auto [first, degree] : plan.polynomials) {
    for (std::size_t k = 0; k < degree; ++k) stored.insert(first + k);
  }
  for (const Plan::Program& program : plan.programs) {
    std::set<Plan::Vector> written;
    for (const Plan::Instruction& instruction : program) {
      std::vector<Plan::Vector> read = instruction.sum.base;
      read.push_back(instruction.source);
      for (const Plan::Term& term : instruction.sum.terms) read.push_back(term.vector);
      std::ranges::copy_if(read, std::inserter(stored, stored.end()),
                           [&](Plan::Vector v) { return !written.contains(v); });
      written.insert(instruction.target);
    }
  }
  return stored;
}

// The places of `roots` in the order that a processor finishes them.
std::vector<std::size_t> by_depth(const Graph& graph, std::span<const Id> roots) {
  const auto depths =
      fold<std::size_t>(graph, roots, [](Id, const Node&, const std::array<std::size_t, 3>& args) {
        return 1 + std::ranges::max(args);
      });
  std::vector<std::size_t> order(roots.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return depths[i]; });
  return order;
}

// Runs a plan's programs on graph nodes.
class Fuser {
 public:
  Fuser(Workspace& workspace, const Plan& plan)
      : workspace_(workspace),
        graph_(workspace.compiled.graph()),
        plan_(plan),
        stored_(vectors_to_store(plan)),
        t_(graph_, graph_.symbol(Argument::time)),
        h_(graph_, graph_.symbol(Argument::step)) {}

  FusedProgram fuse(Plan::Part part) {
    vectors_.assign(plan_.vectors, {});
    result_ = Graph::zero;
    solves_ = 0;
    for (const Plan::Instruction& instruction : plan_.programs[part]) execute(instruction);
    return {std::exchange(stores_, {}), result_};
  }

 private:
  Slot home(Plan::Vector v) const {
    if (v >= Plan::first_scratch) return {Argument::work, (v - Plan::first_scratch) * workspace_.n};
    return {v < Plan::end ? Argument::state : Argument::result, (v % 2) * workspace_.n};
  }

  // What this program has not computed is loaded.
  const std::vector<Id>& read(Plan::Vector v) {
    const auto [argument, first] = home(v);
    for (std::size_t i = vectors_[v].size(); i < workspace_.n; ++i)
      vectors_[v].push_back(graph_.symbol(argument, first + i));
    return vectors_[v];
  }

  void write(Plan::Vector v, std::vector<Id> values) {
    if (stored_.contains(v)) assign_all(stores_, home(v), values);
    vectors_[v] = std::move(values);
  }

  void execute(const Plan::Instruction& instruction) {
    const auto& [kind, target, source, c, sum] = instruction;
    switch (kind) {
      case Kind::combine: {
        std::vector<Id> values(workspace_.n);
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = combine(sum, i).id;
        return write(target, std::move(values));
      }
      case Kind::rhs:
        return write(target, workspace_.compiled.rhs_at((t_ + c * h_).id, read(source)));
      case Kind::linearise: factor(); return write(target, workspace_.compiled.time_derivative());
      case Kind::solve: return write(target, solved(read(source)));
      case Kind::measure:
        result_ = graph_.make(Op::add, result_,
                              workspace_.compiled.mean_square(read(source), read(sum.base[0])));
    }
  }

  void factor() {
    factors_.emplace(workspace_, ComplexExpr{plan_.shift * (1 / h_), h_.number(0)});
    stores_.push_back({home(plan_.vectors), factors_->pivot_excess()});
  }

  std::vector<Id> substituted(std::span<const Id> source) {
    std::vector<ComplexExpr> x;
    x.reserve(source.size());
    for (const Id value : source) x.push_back({{graph_, value}, h_.number(0)});
    std::vector<Id> solved;
    for (const ComplexExpr& value : factors_->solve(std::move(x))) solved.push_back(value.re.id);
    return solved;
  }

  // A product with the inverse has a shorter chain than a substitution, and in a tiny system no
  // more operations. The first solve does not wait for it, and lanes hide any chain.
  std::vector<Id> solved(std::span<const Id> source) {
    const std::size_t n = workspace_.n;
    if (solves_++ == 0 || n > max_inverted_states || workspace_.in_lanes)
      return substituted(source);
    std::vector<Id> result(n, Graph::zero);
    for (const std::size_t j : by_depth(graph_, workspace_.system.rhs)) {
      std::vector<Id> unit(n, Graph::zero);
      unit[j] = Graph::one;
      const std::vector<Id> column = substituted(unit);
      for (std::size_t i = 0; i < n; ++i)
        result[i] = graph_.make(Op::add, result[i], graph_.make(Op::mul, column[i], source[j]));
    }
    return result;
  }

  // The last term is the one just computed. All else is summed first, so it waits for one
  // operation.
  Expr combine(const Plan::Sum& sum, std::size_t i) {
    const auto element = [&](Plan::Vector v) { return Expr(graph_, read(v)[i]); };
    Expr result = h_.number(0);
    for (const Plan::Vector base : sum.base) result = result + element(base);
    if (sum.terms.empty() || (sum.with_mass && workspace_.mass[i] == 0)) return result;

    const Expr factor = call(Op::pow, h_, h_.number(sum.power));
    Expr earlier = sum.power == 0 ? std::exchange(result, h_.number(0)) : h_.number(0);
    for (const Plan::Term& term : std::span(sum.terms).first(sum.terms.size() - 1)) {
      earlier = earlier + term.weight * element(term.vector);
    }
    const Plan::Term& last = sum.terms.back();
    return (result + factor * earlier) + (last.weight * factor) * element(last.vector);
  }

  Workspace& workspace_;
  Graph& graph_;
  const Plan& plan_;
  std::set<Plan::Vector> stored_;
  Expr t_, h_;
  std::optional<SymbolicLu> factors_;

  std::vector<std::vector<Id>> vectors_;
  std::vector<Assignment> stores_;
  Id result_ = Graph::zero;
  std::size_t solves_ = 0;
};

}  // namespace

std::size_t count_operations(Workspace& workspace, const Plan& plan, Plan::Part part) {
  const Elimination* order = plan.shift == 0 ? nullptr : workspace.compiled.elimination();
  std::size_t count = 0;
  for (const Plan::Instruction& instruction : plan.programs[part]) {
    count += instruction.sum.terms.size() * workspace.n;
    if (instruction.kind == Kind::rhs) count += workspace.compiled.rhs_size();
    if (order == nullptr) continue;
    if (instruction.kind == Kind::solve) count += order->solve_operations;
    if (instruction.kind == Kind::linearise) count += order->factor_operations;
  }
  return count;
}

bool is_worth_fusing(Workspace& workspace, const Plan& plan) {
  const bool is_small = plan.shift == 0 ? workspace.n <= max_explicit_states
                                        : workspace.compiled.elimination() != nullptr;
  return is_small && count_operations(workspace, plan, Plan::step) <= max_fused_operations;
}

std::array<FusedProgram, 2> fuse(Workspace& workspace, const Plan& plan) {
  Fuser fuser(workspace, plan);
  return {fuser.fuse(Plan::step), fuser.fuse(Plan::dense)};
}

FusedProgram fuse_outline(Workspace& workspace, const Plan& plan) {
  return Fuser(workspace, plan).fuse(Plan::outline);
}

}  // namespace odesmith
