#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "analyse/child_process.hpp"
#include "analyse/path.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "integrate/diagnosis.hpp"
#include "simulate/simulate.hpp"

namespace odesmith {
namespace {

// closed_form.py describes the lines that pass in both directions.
constexpr std::string_view script =
#include "analyse/closed_form.py.inc"
    ;

constexpr std::size_t compared_times = 21;
constexpr double comparison_rtol = 1e-10;
constexpr double notable_error = 1e-6;  // This is a share of a variable's size.
// The script limits its own processor time. The clock is a last resort, for a busy machine.
constexpr double clock_per_limit = 6, clock_to_start = 30;

const std::map<Op, std::string_view> operation_names{
    {Op::neg, "neg"},     {Op::abs, "Abs"},     {Op::sqrt, "sqrt"},   {Op::exp, "exp"},
    {Op::log, "log"},     {Op::sin, "sin"},     {Op::log10, "log10"}, {Op::cos, "cos"},
    {Op::tan, "tan"},     {Op::asin, "asin"},   {Op::acos, "acos"},   {Op::atan, "atan"},
    {Op::sinh, "sinh"},   {Op::cosh, "cosh"},   {Op::tanh, "tanh"},   {Op::add, "add"},
    {Op::sub, "sub"},     {Op::mul, "mul"},     {Op::div, "truediv"}, {Op::pow, "pow"},
    {Op::atan2, "atan2"}, {Op::before, "pos"},  {Op::erf, "erf"},     {Op::erfc, "erfc"},
    {Op::asinh, "asinh"}, {Op::acosh, "acosh"}, {Op::atanh, "atanh"}, {Op::gamma, "gamma"}};

// The equations in the script's terms. Named parameters stay symbols.
class Question {
 public:
  Question(const Equations& model, const Overrides& overrides, std::span<const double> values)
      : model_(model), graph_(model.graph), values_(values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Parameter& parameter = model.parameters[i];
      if (parameter.role == Parameter::Role::ordinary) {
        meanings_.push_back(graph_.symbol(Argument::parameter, i));
      } else if (overrides[i] || parameter.role == Parameter::Role::iterate) {
        meanings_.push_back(graph_.constant(values[i]));
      } else {
        meanings_.push_back(resolved(parameter.value));
      }
    }
  }

  /// The result is empty if a state's equation has a switch. Derived variables with one are left
  /// out.
  std::optional<std::string> text(std::span<const double> times) {
    std::string lines;
    for (const State& state : model_.states) {
      const Id rate = resolved(state.equation);
      if (!is_smooth(rate)) return std::nullopt;
      roots_.insert(roots_.end(), {rate, meanings_[state.initial_value]});
      lines += fmt::format("state\t{}\t{}\t{}\n", printable(state.name), rate, roots_.back());
    }
    for (const Derived& derived : model_.derived) {
      const Id value = resolved(derived.value);
      if (!derived.listed || !is_smooth(value)) continue;
      lines +=
          fmt::format("derived\t{}\t{}\n", printable(derived.name), roots_.emplace_back(value));
    }
    return fmt::format("time\t{}\t{}\t{}\n{}{}", model_.time.name, model_.start,
                       fmt::join(times, "\t"), nodes(), lines);
  }

 private:
  // A choice or a rounding among parameters is made now.
  Id resolved(Id root) {
    root = substitute(graph_, root, [&](Slot slot) {
      return slot.argument == Argument::parameter ? std::optional(meanings_[slot.index])
                                                  : std::nullopt;
    });
    return rewrite(graph_, std::array{root}, [&](Id id) {
      if (is_known(id) || !graph_[id].is_parameter_only()) return id;
      return graph_.constant(
          evaluate(graph_, std::array{id}, [&](Slot slot) { return values_[slot.index]; })[0]);
    })[0];
  }

  bool is_known(Id id) const {
    return arity(graph_[id].op) == 0 || operation_names.contains(graph_[id].op);
  }
  bool is_smooth(Id root) const {
    return std::ranges::all_of(Subgraph(graph_, std::array{root}),
                               [&](Id id) { return is_known(id); });
  }

  std::string nodes() const {
    std::string lines;
    for (const Id id : Subgraph(graph_, roots_)) {
      const Node node = graph_[id];
      lines += fmt::format("node\t{}\t", id);
      if (node.op == Op::constant) {
        lines += fmt::format("number\t{}\n", node.value());
      } else if (node.is_symbol(Argument::parameter)) {
        const std::size_t i = node.slot().index;
        lines +=
            fmt::format("parameter\t{}\t{}\n", printable(model_.parameters[i].name), values_[i]);
      } else if (node.is_symbol(Argument::state)) {
        lines += fmt::format("state\t{}\n", printable(model_.states[node.slot().index].name));
      } else if (node.op == Op::symbol) {
        lines += "time\n";
      } else {
        lines +=
            fmt::format("{}\t{}\n", operation_names.at(node.op), fmt::join(node.operands(), "\t"));
      }
    }
    return lines;
  }

  const Equations& model_;
  Graph graph_;
  std::span<const double> values_;
  std::vector<Id> meanings_, roots_;
};

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.emplace_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

// The script's answer, or a line that says why there is none.
std::string ask_sympy(const std::string& question, const ExactOptions& options) {
  std::vector<std::string> pythons{"python3", "/usr/bin/python3"};
  if (const char* chosen = std::getenv("ODESMITH_PYTHON")) pythons = {chosen};
  if (!options.python.empty()) pythons = {options.python};
  for (const std::string& python : pythons) {
    const auto result = run_child(
        {python, "-c", std::string(script), exact_digits(options.time_limit), option("time_limit")},
        question, clock_to_start + clock_per_limit * options.time_limit);
    if (!result || result->output.starts_with("missing")) continue;
    if (result->timed_out) return "failure\tno closed form was found in time";
    if (result->output.ends_with("end\n")) return result->output;
    const std::vector<std::string> lines = split(result->errors, '\n');
    return "failure\t" + quote(python) + " failed" + (lines.empty() ? "" : ": " + lines.back());
  }
  return "failure\t'exact' needs Python with SymPy, which was not found; run 'pip install sympy', "
         "or set ODESMITH_PYTHON to a Python that has it";
}

std::optional<std::string> obstacle(const Equations& model) {
  if (model.boundary) return "conditions at two times";
  if (model.delay) return "delays";
  if (!model.steady_start.empty()) return "a steady start";
  if (!model.events.empty()) return "events";
  if (!model.inputs.empty()) return "measured inputs";
  if (std::ranges::any_of(model.states, &State::algebraic)) return "algebraic equations";
  return std::nullopt;
}

// Adds the formula in `fields`, which are a line of the answer, and measures its error.
void add_formula(const std::vector<std::string>& fields, const Solution& numerical,
                 ClosedForm& result) {
  const std::vector<double> column = numerical.column(fields[1]);
  double error = 0;
  double size = 0;
  for (std::size_t row = 0; row < column.size(); ++row) {
    const double value = parse_number(fields.at(4 + row)).value_or(std::nan(""));
    if (!std::isfinite(value) && !std::isfinite(column[row])) continue;
    error =
        std::max(error, std::isnan(value - column[row]) ? infinity : std::abs(value - column[row]));
    size = std::max(size, std::abs(column[row]));
  }
  result.solution.push_back({fields[1], fields[2], fields[3]});
  result.max_error = std::max(result.max_error.value_or(0), error);
  if (error > notable_error * size && size > 0) {
    result.warnings.push_back(fmt::format(
        "the formula for {} and the numerical solution differ by {:.2g}; the formula may hold for "
        "only a part of the run, or the problem may be ill-conditioned",
        quote(fields[1]), error));
  }
}

}  // namespace

ClosedForm exact(const std::shared_ptr<const Equations>& model, const ExactOptions& options) {
  const Equations& equations = *model;
  ClosedForm result;
  if (const auto cause = obstacle(equations)) {
    result.failure = "no closed form is sought for a model with " + *cause;
    return result;
  }
  SimulateOptions run{.set = options.set,
                      .from = options.from,
                      .to = options.to,
                      .points = compared_times,
                      .solver = {.rtol = comparison_rtol}};
  if (!run.to && !equations.to) run.to = equations.start + 1;
  for (const Output& variable : variables(equations))
    run.columns.push_back(variable.quantity->name);
  const Solution numerical = simulate(model, {.experiments = {{.start = equations.start}}}, run);
  result.warnings = equations.warnings;

  const Overrides overrides = read_overrides(equations, options.set);
  const std::vector<double> values = parameter_values(equations, overrides);
  const auto question = Question(equations, overrides, values).text(numerical.times);
  if (!question) {
    result.failure = "no closed form is sought for equations that switch";
    return result;
  }
  for (const std::string& line : split(ask_sympy(*question, options), '\n')) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() == 2 && fields[0] == "failure") result.failure = printable(fields[1]);
    if (fields.size() == 2 && fields[0] == "condition") result.conditions.push_back(fields[1]);
    if (fields.size() >= 4 && fields[0] == "formula") add_formula(fields, numerical, result);
  }
  if (numerical.failure && !result.failure)
    result.warnings.push_back("the comparison ends early: " + numerical.failure->message);
  return result;
}

}  // namespace odesmith
