#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "model/annotate.hpp"
#include "model/unit.hpp"

namespace odesmith {
namespace {

constexpr int max_unit_passes = 20;  // A pass carries units through the file in one direction.
constexpr std::size_t max_warnings = 20;

// What is known of an expression's unit.
struct Measure {
  enum class Kind : std::uint8_t {
    any,      // It holds a number or a name without a unit.
    pure,     // A sine or a truth value: 1 as a factor, but alone it is a number like any other.
    of_time,  // It has a unit only because the time has one.
    declared,
  };
  enum class Zero : std::uint8_t { either, absolute, celsius };  // Where a temperature counts from.

  bool has_unit() const { return kind >= Kind::of_time; }

  Kind kind = Kind::any;
  Unit unit{};
  Zero zero = Zero::either;
};
using Kind = Measure::Kind;
using Zero = Measure::Zero;

class UnitCheck {
 public:
  UnitCheck(Equations& model, const Written& written)
      : model_(model), graph_(model.graph), written_(written), time_(declared(model.time)) {
    if (time_.has_unit()) time_.kind = Kind::of_time;
    for (const Quantity* variable : written.variables) variables_.push_back(declared(*variable));
    for (const Parameter& parameter : model.parameters) parameters_.push_back(declared(parameter));
  }

  void run() {
    std::vector<Equality> all = written_.others;
    all.insert(all.end(), written_.equations.begin(), written_.equations.end());
    std::vector<Equality> order = all;
    for (int pass = 0; pass < max_unit_passes && learnt_; ++pass) {
      learnt_ = false;
      for (const Equality& equation : order) infer(equation);
      std::ranges::reverse(order);
    }
    std::ranges::stable_sort(all, {}, [](const Equality& one) { return one.span.begin; });
    for (const auto& [left, right, span] : all) {
      reporting_ = span;
      const auto sides = measure({left, right});
      agree(sides[0], sides[1], "the left side is in {}, but the right side is in {}");
    }
    for (std::size_t v = 0; v < variables_.size(); ++v) fill(*written_.variables[v], variables_[v]);
    for (std::size_t i = 0; i < parameters_.size(); ++i) fill(model_.parameters[i], parameters_[i]);
  }

 private:
  static void fill(Quantity& quantity, const Measure& found) {
    if (quantity.unit.empty() && found.has_unit() && !found.unit.is_same({}))
      quantity.unit = found.unit.text();
  }

  Measure declared(const Quantity& quantity) {
    if (quantity.unit.empty()) return {};
    const auto [place, added] = parsed_.try_emplace(quantity.unit);
    if (!added) return place->second;
    if (const auto unit = Unit::parse(quantity.unit)) {
      place->second = {Kind::declared, *unit,
                       unit->is_celsius()     ? Zero::celsius
                       : quantity.unit == "K" ? Zero::absolute
                                              : Zero::either};
    } else {
      model_.warnings.push_back(
          fmt::format("the unit {} of {} cannot be read, so it is not checked",
                      quote(quantity.unit), quote(quantity.name)));
    }
    return place->second;
  }

  void warn(const std::string& problem) {
    // A library's own equations are not the user's to mend.
    if (reporting_ && !model_.libraries.empty() &&
        reporting_->file != model_.source.span(0, 0).file)
      return;
    if (!reporting_ || warned_.size() > max_warnings || !warned_.insert(reporting_->begin).second)
      return;
    model_.warnings.push_back(
        warned_.size() > max_warnings
            ? "more units do not agree"
            : fmt::format("units do not agree on line {}: {}", reporting_->line(), problem));
  }

  // The measure that both share. `wording` takes their units.
  Measure agree(const Measure& a, const Measure& b, std::string_view wording) {
    if (!a.has_unit() || !b.has_unit()) return a.kind > b.kind ? a : b;
    const bool offset = a.zero != b.zero && a.zero != Zero::either && b.zero != Zero::either;
    if (a.unit.is_same(b.unit) && !offset) return a.kind >= b.kind ? a : b;
    if (reporting_ && std::max(a.kind, b.kind) == Kind::declared) {
      std::string problem =
          fmt::format(fmt::runtime(wording), printable(a.unit.text()), printable(b.unit.text()));
      const double ratio = a.unit.ratio_to(b.unit);
      if (a.unit.has_dimension_of(b.unit) && !offset)
        problem += fmt::format(" (a factor of {:.6g})", std::max(ratio, 1 / ratio));
      warn(problem);
    }
    return {};
  }

  // A temperature in degC may gain or lose one in K, and two in degC differ by one in K.
  Measure sum(Op op, Measure a, Measure b) {
    const bool both_celsius = a.zero == Zero::celsius && b.zero == Zero::celsius;
    const Measure celsius = a.zero == Zero::celsius ? a : b;
    const bool has_celsius = celsius.zero == Zero::celsius;
    const bool has_both = a.has_unit() && b.has_unit();
    if (op == Op::add || a.zero == Zero::celsius) a.zero = b.zero = Zero::either;
    Measure result = agree(a, b, "a term in {} meets one in {}");
    result.zero = Zero::either;
    if (!has_celsius || !result.has_unit()) return result;
    // With a plain number it may be a conversion, or a difference.
    if (!has_both) return {Kind::declared, result.unit.as_difference()};
    if (both_celsius)
      return {Kind::declared, op == Op::sub ? result.unit.as_difference() : result.unit};
    return {Kind::declared, celsius.unit, op == Op::add ? Zero::celsius : Zero::either};
  }

  static Measure product(const Measure& a, const Measure& b, double power) {
    if (a.kind == Kind::any || b.kind == Kind::any) return {};
    return {std::max(a.kind, b.kind), a.unit.times(b.unit, power)};
  }

  Measure function_of(const Measure& argument) {
    if (argument.kind == Kind::declared)
      agree(argument, {Kind::declared}, "a function's argument is in {}, but must be in {}");
    return {Kind::pure};
  }

  Measure* named(const Node& node) {
    if (node.is_symbol(Argument::state)) return &variables_[node.slot().index];
    if (node.is_symbol(Argument::parameter)) return &parameters_[node.slot().index];
    return node.is_symbol(Argument::time) ? &time_ : nullptr;
  }

  Measure of_node(const Node& node, const std::array<Measure, 3>& args) {
    const auto& [a, b, c] = args;
    switch (node.op) {
      case Op::constant:
      case Op::floor:
      case Op::log:
      case Op::log2:
      case Op::log10: return {};
      case Op::symbol: return named(node) != nullptr ? *named(node) : Measure{};
      case Op::past: agree(time_, b, "the time is in {}, but a past one is in {}"); return a;
      case Op::before:
      case Op::neg:
      case Op::abs: return a;
      case Op::sqrt: return product({Kind::pure}, a, 0.5);
      case Op::cbrt: return product({Kind::pure}, a, 1. / 3);
      case Op::hypot: return agree(a, b, "a term in {} meets one in {}");
      case Op::add:
      case Op::sub: return sum(node.op, a, b);
      case Op::mul: return product(a, b, 1);
      case Op::div: return product(node.args[0] == Graph::one ? Measure{Kind::pure} : a, b, -1);
      case Op::pow:
        function_of(b);
        if (const auto power = graph_.constant_value(node.args[1]))
          return product({Kind::pure}, a, *power);
        return a.kind != Kind::any && a.unit.is_same({}) ? a : Measure{};
      case Op::select: return agree(b, c, "one branch is in {}, and the other in {}");
      case Op::min:
      case Op::max: return agree(a, b, "{} is compared with {}");
      case Op::less:
      case Op::less_equal:
      case Op::equal:
      case Op::atan2: agree(a, b, "{} is compared with {}"); return {Kind::pure};
      default: return function_of(a);
    }
  }

  std::vector<Measure> measure(std::array<Id, 2> sides) {
    return fold<Measure>(
        graph_, sides, [&](Id, const Node& node, const auto& args) { return of_node(node, args); });
  }

  void adopt(Measure& open, const Measure& found) {
    if (open.kind != Kind::any) return;
    open = found;
    learnt_ = true;
  }

  // A name that stands alone on one side takes the other's unit. States and parameters with a
  // value of their own stay free, so that a model may give units to only a part.
  void infer(const Equality& equation) {
    const std::array nodes{graph_[equation.left], graph_[equation.right]};
    const auto is_open = [&](std::size_t side) {
      const Node& node = nodes[side];
      if (node.op == Op::div)
        return graph_[node.args[1]].is_symbol(Argument::time) && !time_.has_unit();
      if (node.op != Op::symbol || named(node) == nullptr || named(node)->kind != Kind::any)
        return false;
      if (node.is_symbol(Argument::state)) return !written_.has_rate[node.slot().index];
      if (!node.is_symbol(Argument::parameter)) return false;
      const Parameter& parameter = model_.parameters[node.slot().index];
      return !parameter.is_public() || (side == 0 && parameter.role == Parameter::Role::ordinary &&
                                        parameter.value == equation.right);
    };
    for (std::size_t side = 0; side < nodes.size(); ++side) {
      if (!is_open(side)) continue;
      const Node& node = nodes[side];
      const auto [other, top] =
          std::array{side == 0 ? equation.right : equation.left, node.args[0]};
      const auto found = measure({other, node.op == Op::div ? top : Graph::zero});
      if (found[0].kind != Kind::declared) continue;
      if (node.op == Op::symbol) {
        adopt(*named(node), found[0]);
      } else if (const Measure time = product(found[1], found[0], -1);
                 time.has_unit() && time.unit.has_dimension_of(Unit::parse("s").value_or(Unit()))) {
        adopt(time_, {Kind::of_time, time.unit.as_difference()});
      }
    }
  }

  Equations& model_;
  Graph& graph_;
  const Written& written_;
  std::map<std::string, Measure> parsed_;
  Measure time_;
  std::vector<Measure> variables_, parameters_;
  bool learnt_ = true;
  std::optional<Span> reporting_;
  std::set<std::size_t> warned_;
};

}  // namespace

void check_units(Equations& model, const Written& written) { UnitCheck(model, written).run(); }

}  // namespace odesmith
