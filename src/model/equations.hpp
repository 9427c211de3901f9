#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "base/interval.hpp"
#include "base/name_index.hpp"
#include "base/source.hpp"
#include "expr/graph.hpp"
#include "model/event.hpp"
#include "model/implicit_block.hpp"
#include "model/reaction.hpp"
#include "model/trial.hpp"

namespace odesmith {

/// What every named thing in a model has.
struct Quantity {
  std::string name;
  std::string unit;
  Span span;
  std::optional<double> nominal;
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  std::optional<Id> min_formula, max_formula;  // A bound that follows parameters.
  bool listed = true;       // An unlisted variable is a column only when asked for by name.
  std::optional<Id> scale;  // The size that follows from others' nominal values, if it has none.
  std::shared_ptr<const std::string> scale_from;  // The name of one of those others.
  std::optional<Id> history;        // A formula for a state or an input before the start.
  std::optional<std::size_t> open;  // A state's place in `Equations::steady_start`.
};

struct Parameter : Quantity {
  enum class Role : std::uint8_t {
    ordinary,
    initial_value,  // It is named "x(0)", whatever the start time.
    from_data,      // The solver sets it at the rows of a table; it has no public name.
    internal,       // It follows from the initial equations; it has no public name.
    iterate,        // It is an unknown of an `ImplicitBlock`, and its derivatives count as zero.
    weight,         // A network's weight can be set by name, but is in no list.
  };
  Role role = Role::ordinary;
  Id value = Graph::zero;  // It reads only earlier parameters.
  bool is_final = false;   // An internal one that the model names, and that can be a column.

  bool has_bounds() const {
    return std::isfinite(min) || std::isfinite(max) || min_formula || max_formula;
  }
  bool is_public() const { return role == Role::ordinary || role == Role::initial_value; }
};

struct State : Quantity {
  Id equation = Graph::zero;  // Its rate; or, if it is algebraic, the expression that is zero.
  std::size_t initial_value = 0;
  bool algebraic = false;
};

struct Derived : Quantity {
  Id value = Graph::zero;
};

/// A measured variable. Between two samples it is `level + slope * (t - since)`, three parameters.
struct Input : Quantity {
  Id value = Graph::zero;
  std::size_t level = 0, slope = 0, since = 0;
  std::optional<bool> held;
};

/// A neural network. Its outputs are derived variables; see model/network.hpp.
struct Network {
  std::vector<std::string> inputs, outputs;
  std::vector<std::size_t> widths;  // The width of each layer, from the inputs to the outputs.
  std::size_t first = 0;            // The index of its first parameter.
  Span span;
};

/// Something that the parameters' values must satisfy at the start.
struct Requirement {
  Id holds;
  Span span;
  std::string message, hint;
};

/// An initial value that the constraints override if it does not fit them.
struct Overruled {
  std::size_t parameter;
  Id found;
};

/// Conditions at a second time. A plain one is a parameter named after its state, as "x(end)".
struct Boundary {
  double time;
  std::vector<std::size_t> open{};  // The initial values that they determine.
  /// Expressions that are zero. Their state 2k is `read[k]` at the start, and 2k + 1 at the end.
  std::vector<Id> coupled{};
  std::vector<std::string> read{};
};

/// An initial value that is found for each run, since the state starts at rest or repeats itself.
struct SteadyStart {
  std::size_t value, guess;           // Two parameters, or the same one twice.
  std::optional<std::size_t> rate{};  // The parameter "x'(0)". Without it, the state is periodic.
};

/// A statement with a `for`. What it defines has its span within this one; see `members_of`.
struct Loop {
  struct Index {
    std::string name;
    long first, last;  // Its least and its greatest value.
  };
  Span span;
  std::vector<Index> indices{};  // The last changes fastest.
  std::size_t count = 0;  // It is less than their product if one range follows another's index.
};

/// The one model that every format becomes. Expressions read the time, states and parameters.
struct Equations {
  Source source;
  std::vector<Source> libraries;  // The other files that its spans point into.
  /// The full name of a Modelica model. Its instants follow that language's event iteration.
  std::string class_name;
  std::optional<std::size_t> terminal;  // The parameter that is 1 at the end of a run.
  Graph graph;
  Quantity time{.name = "t"};
  double start = 0;  // The time at which the initial values hold.
  std::optional<Id> from, to;
  std::vector<Parameter> parameters;
  std::vector<State> states;
  std::vector<Derived> derived;
  std::vector<Input> inputs;
  std::vector<Event> events;
  std::vector<Network> networks;
  Trial trial;
  std::vector<ImplicitBlock> implicit_blocks;
  std::vector<Requirement> requirements;
  std::vector<Overruled> overruled;
  std::optional<Boundary> boundary;
  std::vector<SteadyStart> steady_start;
  Id period = Graph::zero;    // Of the periodic ones among those.
  std::optional<Span> delay;  // The first past value, if the model has any; see model/delay.hpp.
  std::optional<double> rtol, every;  // The options that the file asks for.
  std::vector<std::string> warnings;  // They were found while loading.
  double load_seconds = 0;
  std::vector<MassBalance> balances;  // Of the species. Their rates are in the states' equations.
  std::vector<Reaction> reactions;    // Those of the balances, unless states were chosen anew.
  std::vector<Loop> loops;
  bool has_parameter_arrays = false;
  /// The parameters that fix sizes and indices, and those whose definitions were replaced.
  std::map<std::string, double> sizes, given_sizes;
  std::map<std::string, std::string> dotted;  // What names with Newton's dots stand for.
  NameIndex parameter_places;                 // Hints for `find_parameter`.

  bool iterates_events() const { return !class_name.empty(); }
  /// Whether boundary conditions have still to determine some initial values.
  bool has_open_start() const { return boundary && !boundary->open.empty(); }
};

/// The places of the states and of the derived variables that `loop` defines, in its order.
std::pair<std::vector<std::size_t>, std::vector<std::size_t>> members_of(const Equations& model,
                                                                         const Loop& loop);

/// The name as the model spells it: "x(0)" for `x.0` or with the model's start time, "u[3,4]" for
/// `u[3, 4]`, and with its accents composed.
std::string canonical_name(const Equations& model, std::string_view spelling);

std::optional<std::size_t> find_parameter(const Equations& model, std::string_view name);

/// Like `find_parameter`, but refuses an unknown name on behalf of the option `asker`.
std::size_t require_parameter(const Equations& model, std::string_view name,
                              std::string_view asker);

/// Values that take the place of parameters' definitions; one entry for each parameter.
using Overrides = std::vector<std::optional<double>>;

/// The value of every parameter at the start.
std::vector<double> parameter_values(const Equations& model, const Overrides& overrides);

/// The same for values by name. Names of no parameter are passed over.
std::vector<double> parameter_values(const Equations& model,
                                     const std::map<std::string, double>& set);

/// Appends the value of the next parameter, or those of the whole implicit block that it starts.
void append_parameter_value(const Equations& model, std::vector<double>& values);

/// Refuses the first of `values` that is not finite, showing its definition, and values that miss
/// one of the model's requirements.
void require_finite(const Equations& model, std::span<const double> values);

/// The bounds of the parameter `index`, where all have these `values`.
Interval bounds_at(const Equations& model, std::size_t index, std::span<const double> values);

/// Refuses a `value` for that parameter which lies outside them.
void require_within_bounds(const Equations& model, std::size_t index, double value,
                           std::span<const double> values);

/// The value of an expression of numbers and parameters.
double parameter_only_value(const Equations& model, Id expression,
                            std::span<const double> parameters);

/// Adds a parameter, and returns its symbol.
Id add_parameter(Equations& model, Quantity quantity, Parameter::Role role, Id value);

/// Adds a measured variable with the parameters that it needs, and returns its value.
Id add_input(Equations& model, Input input);

/// Something that can be a column of the output. It is a state, an expression or a parameter.
struct Output {
  const Quantity* quantity;
  std::variant<Slot, Id> value;
};

/// The states, then the derived variables.
std::vector<Output> variables(const Equations& model);

/// The place among `variables` of one that is known to exist.
std::size_t find_variable(std::span<const Output> variables, std::string_view name);

/// The variables, then the inputs and parameters.
std::vector<Output> all_outputs(const Equations& model);

}  // namespace odesmith
