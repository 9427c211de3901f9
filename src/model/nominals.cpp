#include <algorithm>
#include <utility>

#include "expr/traverse.hpp"
#include "model/annotate.hpp"

namespace odesmith {
namespace {

constexpr int max_passes = 50;  // A pass carries sizes through the file in one direction.

// An expression's typical size, in terms of parameters so that it follows them.
struct Size {
  bool is_known = false;
  Id value = Graph::zero;
  const Quantity* source = nullptr;  // A nominal value that it rests on; only such a size spreads.
};

class Propagation {
 public:
  Propagation(Equations& model, const Written& written)
      : model_(model), graph_(model.graph), written_(written) {
    for (const Quantity* variable : written.variables) sizes_.push_back(declared(*variable));
  }

  void run() {
    std::vector<Id> aliases;
    std::vector<Id> all;
    for (const auto& [left, right, span] : written_.equations) {
      all.push_back(graph_.make(Op::sub, left, right));
      if (graph_[left].op == Op::symbol && graph_[right].op == Op::symbol)
        aliases.push_back(all.back());
    }
    // An equal variable is the best witness, so those go first.
    for (std::vector<Id>* residuals : {&aliases, &all}) {
      learnt_ = true;
      for (int pass = 0; pass < max_passes && std::exchange(learnt_, false); ++pass) {
        std::erase_if(*residuals, [&](Id residual) { return balance(residual); });
        std::ranges::reverse(*residuals);
      }
    }
    for (std::size_t v = 0; v < sizes_.size(); ++v) {
      Quantity& variable = *written_.variables[v];
      if (variable.nominal || sizes_[v].source == nullptr) continue;
      variable.scale = sizes_[v].value;
      variable.scale_from = std::make_shared<std::string>(sizes_[v].source->name);
    }
  }

 private:
  Size declared(const Quantity& quantity) {
    return quantity.nominal ? Size{true, graph_.constant(*quantity.nominal), &quantity} : Size{};
  }

  Size combined(Op op, const Size& a, const Size& b) {
    if (!a.is_known || !b.is_known) return {};
    return {true, graph_.make(op, a.value, b.value), a.source != nullptr ? a.source : b.source};
  }

  Size of_node(Id id, const Node& node, const Size& a, const Size& b, const Size& c) {
    if (node.is_symbol(Argument::state)) return sizes_[node.slot().index];
    if (node.is_symbol(Argument::parameter)) {
      const Parameter& parameter = model_.parameters[node.slot().index];
      if (parameter.nominal || !parameter.is_public()) return declared(parameter);
    }
    const auto is_plain = [](const Size& one) { return one.is_known && one.source == nullptr; };
    const std::array plain{is_plain(a), is_plain(b), is_plain(c)};
    if (node.is_parameter_only() && std::ranges::count(plain, true) == arity(node.op))
      return {true, graph_.make(Op::abs, id)};
    switch (node.op) {
      case Op::before:
      case Op::past:
      case Op::neg:
      case Op::abs: return a;
      case Op::sqrt: return combined(Op::sqrt, a, {true});
      case Op::cbrt: return combined(Op::cbrt, a, {true});
      case Op::hypot:
      case Op::add:
      case Op::sub:
      case Op::min:
      case Op::max: return combined(Op::max, a, b);
      case Op::select: return combined(Op::max, b, c);
      case Op::mul:
      case Op::div: return combined(node.op, a, b);
      case Op::pow:
        return plain[1] && graph_[node.args[1]].is_parameter_only()
                   ? combined(Op::pow, a, {true, node.args[1]})
                   : Size{};
      case Op::sin:
      case Op::cos:
      case Op::less:
      case Op::less_equal: return {true, Graph::one};
      default: return {};
    }
  }

  // Where all but one part of an equation have a size, that part gets what is left. It returns true
  // once the equation has no more to give.
  bool balance(Id residual) {
    const Subgraph nodes(graph_, std::array{residual});
    std::vector<Size> known;
    known.reserve(nodes.size());
    const auto size = [&](Id id) { return known[nodes.position(id)]; };
    for (const Id id : nodes) {
      const Node node = graph_[id];
      std::array<Size, 3> args{};
      for (unsigned k = 0; k < arity(node.op); ++k) args[k] = size(node.args[k]);
      known.push_back(of_node(id, node, args[0], args[1], args[2]));
    }
    if (size(residual).is_known) return true;
    Size wanted{true};
    for (Node node = graph_[residual]; node.op != Op::symbol;) {
      const Size a = size(node.args[0]);
      const Size b = arity(node.op) == 2 ? size(node.args[1]) : Size{};
      const Size other = a.is_known ? a : b;
      if (node.op == Op::add || node.op == Op::sub) {
        wanted = combined(Op::max, other, wanted);
      } else if (node.op == Op::mul) {
        wanted = node.args[0] == node.args[1] ? combined(Op::sqrt, wanted, {true})
                                              : combined(Op::div, wanted, other);
      } else if (node.op == Op::div) {
        wanted = a.is_known ? combined(Op::div, a, wanted) : combined(Op::mul, wanted, b);
      } else if (node.op == Op::sqrt) {
        wanted = combined(Op::mul, wanted, wanted);
      } else if (node.op != Op::neg && node.op != Op::abs) {
        return false;
      }
      if (!wanted.is_known) return false;
      node = graph_[node.args[a.is_known ? 1 : 0]];
      if (!node.is_symbol(Argument::state) || wanted.source == nullptr) continue;
      sizes_[node.slot().index] = wanted;
      learnt_ = true;
    }
    return wanted.source != nullptr;
  }

  Equations& model_;
  Graph& graph_;
  const Written& written_;
  std::vector<Size> sizes_;
  bool learnt_ = false;
};

}  // namespace

void propagate_nominals(Equations& model, const Written& written) {
  Propagation(model, written).run();
}

}  // namespace odesmith
