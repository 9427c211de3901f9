#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/sbml/math.hpp"

namespace odesmith::sbml {

/// A compartment, a parameter, a species, a named stoichiometry or a reaction's rate.
struct Symbol {
  enum class Kind : std::uint8_t { compartment, parameter, species, stoichiometry, reaction };
  /// A start value that holds in place of the file's while the parameter `choice` is not zero.
  struct Alternative {
    std::string choice;
    Math value;
  };

  Kind kind;
  std::string id;
  Span span;
  std::optional<double> value{};
  bool constant = false;

  // Only a species has these.
  std::string compartment{}, conversion_factor{};
  bool value_is_amount = false, means_amount = false, boundary = false;

  // PEtab adds these.
  bool is_given = false;    // Tables may give it a value, so it gets no default.
  bool is_carried = false;  // It is a state, so that one run can hand its value to the next.
  std::vector<Alternative> alternatives{};
};

struct Rule {
  enum class Kind : std::uint8_t { initial, assignment, rate, algebraic };
  Kind kind;
  std::string variable;
  Math math;
};

struct Reaction {
  struct Participant {
    std::string species;
    Math stoichiometry;
    bool consumed;
  };
  std::string id;
  Math rate;  // Its local parameters are named "id.name".
  std::vector<Participant> participants;
  bool fast = false;
};

struct Function {
  std::string id;
  std::vector<std::string> arguments;
  Math body;
};

struct Trigger {
  Math condition, delay, priority;
  bool true_before_start, persistent, values_from_trigger;
  std::vector<Rule> assignments;
  /// A change that PEtab makes acts before the model's events, and keeps concentrations.
  bool is_intervention = false;
};

/// The run that a file asks for. SBML has no such thing, so it stands in an annotation of ours.
struct TimeCourse {
  static constexpr const char* uri = "urn:odesmith:time-course";
  struct Column {
    std::string name;
    Math math;  // Without one, it is the model's own column of that name.
  };

  double start = 0;
  std::optional<double> from, to, every;
  std::vector<Column> columns;
};

/// The mathematics of an SBML file without submodels.
struct Document {
  std::vector<Symbol> symbols;
  std::vector<Rule> rules;
  std::vector<Reaction> reactions;
  std::vector<Function> functions;
  std::vector<Trigger> events;
  std::optional<Span> delay;  // The first use of that function.
  TimeCourse course;
  std::string start_parameter;  // If there is one, initial values are those at its time.
  std::string time_unit;
  std::vector<std::string> warnings;
};

/// Refuses a file that is not valid, or that needs a package.
Document parse(const Markup& markup);
Document parse(const Source& source);

}  // namespace odesmith::sbml
