#include "integrate/guards/narrow_terms.hpp"

#include <map>
#include <numbers>
#include <ranges>

#include "expr/traverse.hpp"

namespace odesmith {
namespace {

using TermKind = NarrowTerm::Kind;

constexpr double gentle_power = 4;     // Up to it, a power is no narrower than a pole.
constexpr double logistic_reach = 20;  // With c this near to 1, c + exp(u) bends where exp(u) does.
constexpr int max_factors = 32;

class TermFinder {
 public:
  explicit TermFinder(System& system) : system_(system), graph_(system.graph) {}

  std::vector<NarrowTerm> find() {
    const auto rates = std::span(system_.rhs).first(system_.block_size());
    const Subgraph nodes(graph_, rates);
    std::vector<Id> is_read(nodes.size(), Graph::zero);
    for (const Id rate : rates) is_read[nodes.position(rate)] = Graph::one;
    for (std::size_t place = nodes.size(); place-- > 0;) {
      function_ = nodes[place];
      is_read_ = is_read[place];
      const Node node = graph_[function_];
      if (node.is_parameter_only()) continue;
      for (unsigned k = 0; k < arity(node.op); ++k) {
        Id& own = is_read[nodes.position(node.args[k])];
        own = either(own, reads_argument(node, k));
      }
      if (arity(node.op) > 0) add_function(node);
    }
    for (std::size_t k = 0; k < terms_.size(); ++k)
      terms_[k].argument = graph_.make(Op::select, are_read_[k], terms_[k].argument, Graph::one);
    mark_corners();
    return std::move(terms_);
  }

 private:
  void mark_corners() {
    std::vector<Id> arguments(terms_.size());
    std::ranges::transform(terms_, arguments.begin(), &NarrowTerm::argument);
    const auto corners =
        fold<int>(graph_, arguments, [](Id, const Node& node, const std::array<int, 3>& below) {
          const bool is_kink = node.op == Op::abs || node.op == Op::min || node.op == Op::max;
          return is_kink && !node.is_parameter_only() ? 1 : std::ranges::max(below);
        });
    for (std::size_t k = 0; k < terms_.size(); ++k) terms_[k].has_corners = corners[k] > 0;
  }

  Expr at(Id id) { return {graph_, id}; }

  Id either(Id a, Id b) {
    if (a == Graph::zero || a == b || b == Graph::one) return b;
    return a == Graph::one ? a : graph_.make(Op::max, a, b);
  }

  // The condition on the parameters under which the right-hand side reads argument `k`.
  Id reads_argument(const Node& node, unsigned k) {
    if (node.op != Op::select || k == 0 || !graph_[node.args[0]].is_parameter_only())
      return is_read_;
    return k == 1 ? graph_.make(Op::select, node.args[0], is_read_, Graph::zero)
                  : graph_.make(Op::select, node.args[0], Graph::zero, is_read_);
  }

  void add(TermKind kind, Expr argument, Id quotient = Graph::zero) {
    if (graph_[argument.id].is_parameter_only()) return;
    const auto [place, added] = places_.try_emplace({kind, argument.id}, terms_.size());
    if (added) {
      terms_.push_back({kind, argument.id, {}, quotient});
      are_read_.push_back(Graph::zero);
    }
    NarrowTerm& term = terms_[place->second];
    if (!added) term.quotient = Graph::zero;
    if (term.functions.empty() || term.functions.back() != function_)
      term.functions.push_back(function_);
    are_read_[place->second] = either(are_read_[place->second], is_read_);
  }

  bool is_logistic(const Node& node) const {
    const auto shift = graph_.constant_value(node.args[0]);
    return node.op == Op::add && shift && *shift < logistic_reach && *shift * logistic_reach > 1 &&
           graph_[node.args[1]].op == Op::exp;
  }

  // A product vanishes only with a factor, and factors move less than their product.
  void add_zeros(Id whole, Id quotient = Graph::zero) {
    for (std::vector<Id> factors{whole}; !factors.empty();) {
      const Id id = factors.back();
      factors.pop_back();
      const Node node = graph_[id];
      if (node.is_parameter_only() || node.op == Op::exp || node.op == Op::cosh ||
          node.op == Op::gamma || node.op == Op::erfc || is_logistic(node))
        continue;
      if (node.op == Op::mul && node.args[0] != node.args[1]) factors.push_back(node.args[1]);
      if (node.op == Op::mul || node.op == Op::div || node.op == Op::neg || node.op == Op::abs ||
          node.op == Op::sqrt || node.op == Op::cbrt || node.op == Op::pow) {
        factors.push_back(node.args[0]);
      } else {
        add(TermKind::pole, at(id), id == whole ? quotient : Graph::zero);
      }
    }
  }

  // A square or an absolute value hides that its factor passes zero. This gives the sign back.
  void add_bell(Expr argument) {
    std::vector<Id> seen;
    std::vector<Id> factors{argument.id};
    for (int looks = 0; !factors.empty() && looks < max_factors; ++looks) {
      const Id id = factors.back();
      factors.pop_back();
      const Node node = graph_[id];
      if (node.is_parameter_only()) continue;
      if (node.op == Op::mul) factors.push_back(node.args[1]);
      if (node.op == Op::mul || node.op == Op::div || node.op == Op::neg) {
        factors.push_back(node.args[0]);
      } else if (node.op == Op::abs || node.op == Op::pow || std::ranges::count(seen, id) > 0) {
        const Expr factor = at(node.op == Op::abs || node.op == Op::pow ? node.args[0] : id);
        return add(TermKind::bell,
                   select(call(Op::less, factor, factor.number(0)), -argument, argument));
      } else {
        seen.push_back(id);
      }
    }
    add(TermKind::bell, argument);
  }

  void add_power(Expr base, Expr exponent) {
    add_zeros(base.id);
    const auto constant = graph_.constant_value(exponent.id);
    if (constant && std::abs(*constant) <= gentle_power) return;
    const Expr tiny = base.number(std::numeric_limits<double>::min());
    add_bell(exponent * call(Op::log, max(tiny, call(Op::abs, base))));
  }

  // They lie at zero and at the negative whole numbers.
  void add_poles_of_gamma(Expr a) {
    add_zeros(a.id);
    const Expr angle = std::numbers::pi * min(a, a.number(0.5));
    add(TermKind::wave, angle);
    add(TermKind::pole, call(Op::sin, angle));
  }

  void add_function(const Node& node) {
    const Expr a = at(node.args[0]);
    const Expr b = at(node.args[1]);
    switch (node.op) {
      case Op::exp:
      case Op::sinh:
      case Op::cosh:
      case Op::tanh:
      case Op::expm1:
      case Op::erf:
      case Op::erfc:
      case Op::asinh:
      case Op::atan: return add_bell(a);
      case Op::tan: add(TermKind::pole, call(Op::cos, a)); [[fallthrough]];
      case Op::sin:
      case Op::cos: return add(TermKind::wave, a);
      case Op::sqrt:
      case Op::log:
      case Op::cbrt:
      case Op::log2:
      case Op::log10: return add_zeros(a.id);
      case Op::log1p: return add_zeros((1 + a).id);
      case Op::acosh: return add_zeros((-1 + a).id);
      case Op::gamma:
      case Op::lgamma:
      case Op::polygamma: return add_poles_of_gamma(a);
      case Op::atanh:
      case Op::asin:
      case Op::acos: return add(TermKind::pole, 1 - a * a);
      case Op::hypot:
      case Op::atan2: return add(TermKind::pole, a * a + b * b);
      case Op::div:
        return add_zeros(b.id, graph_[a.id].is_parameter_only() ? Graph::zero : function_);
      case Op::pow: return add_power(a, b);
      case Op::abs: return add(TermKind::kink, a);
      case Op::min:
      case Op::max: return add(TermKind::kink, b - a);
      case Op::less_equal: return add(TermKind::edge, a);  // All other comparisons are held.
      default: return;
    }
  }

  System& system_;
  Graph& graph_;
  std::vector<NarrowTerm> terms_;
  std::vector<Id> are_read_;  // For each term.
  std::map<std::pair<TermKind, Id>, std::size_t> places_;
  Id function_ = Graph::zero, is_read_ = Graph::zero;  // The node at hand.
};

}  // namespace

std::vector<NarrowTerm> find_narrow_terms(System& system) { return TermFinder(system).find(); }

}  // namespace odesmith
