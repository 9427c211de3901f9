#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "analyse/child_process.hpp"
#include "analyse/path.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "integrate/diagnosis.hpp"
#include "simulate/boundary.hpp"
#include "simulate/simulate.hpp"

namespace odesmith {
namespace {

// sympy_main.py describes the lines that pass in both directions.
constexpr std::string_view closed_form_source =
#include "analyse/closed_form.py.inc"
    ;
constexpr std::string_view free_constants_source =
#include "analyse/free_constants.py.inc"
    ;
constexpr std::string_view main_source =
#include "analyse/sympy_main.py.inc"
    ;

// It makes a module of each name and text among the arguments, and runs the last. A file beside the
// user's model must not stand in for a module.
constexpr std::string_view module_loader = R"(
import sys
sys.path[:] = filter(None, sys.path)
for name, text in zip(sys.argv[3::2], sys.argv[4::2]):
    module = sys.modules[name] = type(sys)(name)
    exec(text, vars(module))
module.main()
)";

constexpr std::size_t compared_times = 21;
constexpr double comparison_rtol = 1e-10;
constexpr double notable_error = 1e-6;  // This is a share of a variable's size.
// The script limits its own processor time. The clock is a last resort, for a busy machine.
constexpr double clock_per_limit = 6, clock_to_start = 30;

const std::map<Op, std::string_view> operation_names{
    {Op::neg, "neg"},         {Op::abs, "Abs"},     {Op::sqrt, "sqrt"},   {Op::exp, "exp"},
    {Op::log, "log"},         {Op::sin, "sin"},     {Op::log10, "log10"}, {Op::cos, "cos"},
    {Op::tan, "tan"},         {Op::asin, "asin"},   {Op::acos, "acos"},   {Op::atan, "atan"},
    {Op::sinh, "sinh"},       {Op::cosh, "cosh"},   {Op::tanh, "tanh"},   {Op::add, "add"},
    {Op::sub, "sub"},         {Op::mul, "mul"},     {Op::div, "truediv"}, {Op::pow, "pow"},
    {Op::atan2, "atan2"},     {Op::before, "pos"},  {Op::erf, "erf"},     {Op::erfc, "erfc"},
    {Op::asinh, "asinh"},     {Op::acosh, "acosh"}, {Op::atanh, "atanh"}, {Op::gamma, "gamma"},
    {Op::lgamma, "loggamma"}, {Op::log2, "log2"},   {Op::log1p, "log1p"}, {Op::expm1, "expm1"},
    {Op::hypot, "hypot"},     {Op::cbrt, "cbrt"}};

// The script keeps the value of a parameter only where it must. A symbol has no value but a trial
// one, and a constant is an initial value that is open.
enum class Standing : std::uint8_t { parameter, symbol, constant };

std::vector<Standing> standings_in(const Equations& model, const Gaps& gaps,
                                   const Overrides& overrides) {
  std::vector<Standing> standings(model.parameters.size());
  for (std::size_t i = 0; i < standings.size(); ++i) {
    if (!overrides[i] && std::ranges::count(gaps.names, model.parameters[i].name) > 0)
      standings[i] = Standing::symbol;
  }
  for (const State& state : model.states) {
    const std::size_t i = state.initial_value;
    if ((model.boundary && std::ranges::count(model.boundary->open, i) > 0) ||
        (!overrides[i] && std::ranges::count(gaps.starts, state.name) > 0))
      standings[i] = Standing::constant;
  }
  return standings;
}

// The equations in the script's terms. Named parameters stay symbols.
class Question {
 public:
  Question(const Equations& model, const Overrides& overrides, std::span<const double> values,
           std::span<const Standing> standings)
      : model_(model), graph_(model.graph), values_(values), standings_(standings) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Parameter& parameter = model.parameters[i];
      if (parameter.role == Parameter::Role::ordinary || standings[i] == Standing::constant) {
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
    for (const Id condition : boundary_conditions()) {
      if (!is_smooth(condition)) return std::nullopt;
      lines += fmt::format("zero\t{}\t{}\n", end_, roots_.emplace_back(condition));
    }
    if (has_hidden_symbol_) return std::nullopt;
    return fmt::format("time\t{}\t{}{}{}\n{}{}", model_.time.name, model_.start,
                       times.empty() ? "" : "\t", fmt::join(times, "\t"), nodes(), lines);
  }

 private:
  // These expressions are zero. Their work slot 2i is the state i at the start, and 2i + 1 at the
  // end.
  std::vector<Id> boundary_conditions() {
    std::vector<Id> list;
    if (!model_.boundary) return list;
    const Boundary& boundary = *model_.boundary;
    end_ = boundary.time;
    for (std::size_t i = 0; i < model_.states.size(); ++i) {
      if (const auto given = find_parameter(model_, model_.states[i].name + "(end)"))
        list.push_back(
            graph_.make(Op::sub, graph_.symbol(Argument::work, 2 * i + 1), meanings_[*given]));
    }
    for (const Id coupled : boundary.coupled) {
      list.push_back(substitute(graph_, resolved(coupled), [&](Slot slot) -> std::optional<Id> {
        if (slot.argument != Argument::state) return std::nullopt;
        const auto state =
            std::ranges::find(model_.states, boundary.read[slot.index / 2], &State::name);
        const auto i = static_cast<std::size_t>(state - model_.states.begin());
        return graph_.symbol(Argument::work, 2 * i + slot.index % 2);
      }));
    }
    return list;
  }

  // A choice or a rounding among parameters is made now.
  Id resolved(Id root) {
    root = substitute(graph_, root, [&](Slot slot) {
      return slot.argument == Argument::parameter ? std::optional(meanings_[slot.index])
                                                  : std::nullopt;
    });
    return rewrite(graph_, std::array{root}, [&](Id id) {
      if (is_known(id) || !graph_[id].is_parameter_only()) return id;
      for (const std::size_t i : symbols_in(graph_, id, Argument::parameter))
        has_hidden_symbol_ |= standings_[i] != Standing::parameter;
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
        constexpr std::array kinds{"parameter", "symbol", "constant"};
        lines += fmt::format("{}\t{}\t{}\n", kinds.at(static_cast<std::size_t>(standings_[i])),
                             printable(model_.parameters[i].name), values_[i]);
      } else if (node.is_symbol(Argument::work)) {
        lines += fmt::format("{}\t{}\n", node.slot().index % 2 == 0 ? "first" : "last",
                             printable(model_.states[node.slot().index / 2].name));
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
  std::span<const Standing> standings_;
  std::vector<Id> meanings_, roots_;
  double end_ = 0;                  // The time of the second conditions.
  bool has_hidden_symbol_ = false;  // A choice was made with a trial value.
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
        {python, "-c", std::string(module_loader), exact_digits(options.time_limit),
         option("time_limit"), "closed_form", std::string(closed_form_source), "free_constants",
         std::string(free_constants_source), "sympy_main", std::string(main_source)},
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
  if (model.delay) return "delays";
  if (!model.steady_start.empty() && !model.boundary) return "a steady start";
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
  if (!column.empty()) result.max_error = std::max(result.max_error.value_or(0), error);
  if (error > notable_error * size && size > 0) {
    result.warnings.push_back(fmt::format(
        "the formula for {} and the numerical solution differ by {:.2g}; the formula may hold for "
        "only a part of the run, or the problem may be ill-conditioned",
        quote(fields[1]), error));
  }
}

// A general solution needs some start, and the default of 0 does not suit a term such as y / t.
std::shared_ptr<const Equations> with_regular_start(const std::shared_ptr<const Equations>& model,
                                                    std::span<const double> values) {
  const auto is_regular = [&](double t) {
    const auto rates = evaluate(model->graph, right_hand_sides(*model), [&](Slot slot) {
      if (slot.argument == Argument::time) return t;
      return values[slot.argument == Argument::state ? model->states[slot.index].initial_value
                                                     : slot.index];
    });
    return std::ranges::all_of(rates, [](double rate) { return std::isfinite(rate); });
  };
  for (const double shift : {0, 1, 2, 3}) {
    if (!is_regular(model->start + shift)) continue;
    if (shift == 0) break;
    auto shifted = std::make_shared<Equations>(*model);
    shifted->start += shift;
    shifted->from = shifted->to = std::nullopt;
    return shifted;
  }
  return model;
}

// The solution to compare with. It has no rows if no start meets the boundary conditions; else the
// start that does is put into `values`.
Solution numerical_solution(const std::shared_ptr<const Equations>& model,
                            const ExactOptions& options, std::vector<double>& values) {
  SimulateOptions run{.set = options.set,
                      .from = options.from,
                      .to = options.to,
                      .points = compared_times,
                      .solver = {.rtol = comparison_rtol}};
  if (!run.to && !model->to) run.to = model->start + 1;
  for (const Output& variable : variables(*model)) run.columns.push_back(variable.quantity->name);
  const Study study{.experiments = {{.start = model->start}}};
  try {
    const auto solved = with_boundaries_met(model, study, options.set);
    const std::vector<double> found = parameter_values(*solved, options.set);
    for (std::size_t i = 0; model->boundary && i < model->states.size(); ++i)
      values[model->states[i].initial_value] = found[solved->states[i].initial_value];
    return simulate(solved, study, run);
  } catch (const NoSolution& error) {
    return {
        .names = run.columns,
        .failure = Failure{Failure::Reason::no_boundary_solution, model->start, "", error.what()}};
  }
}

// A name that is undefined by mistake would pass for a symbol. In a start it is surely meant as
// one.
void warn_of_symbols(const Equations& model, std::span<const Standing> standings,
                     ClosedForm& result) {
  std::set<std::size_t> in_starts;
  for (const Parameter& parameter : model.parameters) {
    if (parameter.role != Parameter::Role::initial_value) continue;
    for (const std::size_t i : symbols_in(model.graph, parameter.value, Argument::parameter))
      in_starts.insert(i);
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < standings.size(); ++i) {
    if (standings[i] == Standing::symbol && !in_starts.contains(i))
      names.push_back(quote(model.parameters[i].name));
  }
  if (names.empty()) return;
  result.warnings.push_back(
      in_words(names) + (names.size() == 1 ? " is not defined, and is taken to be a constant"
                                           : " are not defined, and are taken to be constants"));
}

void read_answer(const std::string& answer, const Solution& numerical, ClosedForm& result) {
  for (const std::string& line : split(answer, '\n')) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() >= 4 && fields[0] == "formula") add_formula(fields, numerical, result);
    if (fields.size() != 2) continue;
    if (fields[0] == "failure") result.failure = printable(fields[1]);
    if (fields[0] == "condition") result.conditions.push_back(fields[1]);
    if (fields[0] == "constant") result.constants.push_back(fields[1]);
    if (fields[0] == "warning") result.warnings.push_back(fields[1]);
  }
}

}  // namespace

ClosedForm exact(const std::shared_ptr<const Equations>& given, const Gaps& gaps,
                 const ExactOptions& options) {
  ClosedForm result;
  if (const auto cause = obstacle(*given)) {
    result.failure = "no closed form is sought for a model with " + *cause;
    return result;
  }
  const Overrides overrides = read_overrides(*given, options.set);
  std::vector<double> values = parameter_values(*given, overrides);
  const std::vector<Standing> standings = standings_in(*given, gaps, overrides);
  const auto constants =
      static_cast<std::size_t>(std::ranges::count(standings, Standing::constant));
  const bool is_general = !given->boundary && constants == given->states.size();
  const auto model = is_general ? with_regular_start(given, values) : given;
  const Solution numerical = numerical_solution(model, options, values);
  result.warnings = model->warnings;
  warn_of_symbols(*model, standings, result);

  const auto question = Question(*model, overrides, values, standings).text(numerical.times);
  if (!question) {
    result.failure = "no closed form is sought for equations that switch";
    return result;
  }
  read_answer(ask_sympy(*question, options), numerical, result);
  result.has_trial_values =
      !result.constants.empty() || std::ranges::count(standings, Standing::symbol) > 0;
  // Where trial values make the solution end early, that says nothing of the user's problem.
  if (numerical.failure && !result.failure &&
      !(result.has_trial_values && numerical.times.size() > 2))
    result.warnings.push_back("the comparison ends early: " + numerical.failure->message);
  return result;
}

}  // namespace odesmith
