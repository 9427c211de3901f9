#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/source.hpp"

namespace odesmith::sbml {

struct Term {
  enum class Kind : std::uint8_t { number, name, time, operation, call };
  Kind kind;
  std::string name{};  // An operation has its name in MathML.
  double value = 0;
  std::size_t arguments = 0;
};

/// A formula with the arguments before their operation. It has no terms if it is absent.
struct Math {
  std::vector<Term> terms;
  Span span;

  bool empty() const { return terms.empty(); }
};

/// A compartment, a parameter, a species, a named stoichiometry or a reaction's rate.
struct Symbol {
  enum class Kind : std::uint8_t { compartment, parameter, species, stoichiometry, reaction };
  Kind kind;
  std::string id;
  Span span;
  std::optional<double> value{};
  bool constant = false;

  // Only a species has these.
  std::string compartment{}, conversion_factor{};
  bool value_is_amount = false, means_amount = false, boundary = false;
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
};

/// The mathematics of an SBML file, free of libSBML.
struct Document {
  std::vector<Symbol> symbols;
  std::vector<Rule> rules;
  std::vector<Reaction> reactions;
  std::vector<Function> functions;
  std::vector<Trigger> events;
  std::string time_unit;
  std::vector<std::string> warnings;
};

/// Refuses a file that is not valid, or that needs a package or a fast reaction.
Document parse(const Source& source);

}  // namespace odesmith::sbml
