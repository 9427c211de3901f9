#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/source.hpp"

namespace odesmith::modelica {

struct Expression {
  enum class Kind : std::uint8_t {
    number,
    boolean,
    string,
    reference,      // Its operands are its parts. Its text is "." if it starts at the top.
    part,           // A name; its operands are its subscripts.
    call,           // A reference, then the arguments; `labels` has each one's name, if any.
    closure,        // The same after the word `function`.
    chain,          // Operands of one precedence, with the operators between them as `labels`.
    prefix,         // `text` is the operator.
    conditional,    // Conditions and values in turns, and the last value.
    range,          // First, last, and a step between them if there are three.
    array,          // {a, b}, or a comprehension in braces.
    matrix,         // [a, b; c, d]; each row is an array.
    comprehension,  // The element, then the range of the name in `text`.
    tuple,          // (a, b)
    subscripted,    // (a)[i]: the value, then a part without a name.
    omitted,        // A gap in a tuple, or a range that follows from the use of its iterator.
    colon,
    end,
  };
  Kind kind = Kind::number;
  Span span{};
  std::string_view text{};
  double number = 0;
  std::vector<Expression> operands{};
  std::vector<std::string_view> labels{};

  /// The name, if it is a reference of one part without subscripts.
  std::string_view plain_name() const {
    const bool is_plain =
        kind == Kind::reference && operands.size() == 1 && operands[0].operands.empty();
    return is_plain ? operands[0].text : "";
  }
  /// The name, if it calls a function by a plain one.
  std::string_view called_name() const {
    return kind == Kind::call ? operands[0].plain_name() : "";
  }
};

struct Name {
  std::vector<std::string_view> path;
  Span span;
  bool is_global = false;
};

struct Element;

/// `name(children) = value`, or a redeclaration of `name`.
struct Modifier {
  std::string_view name{};
  Span span{};
  bool each = false;
  bool is_final = false;
  std::optional<Expression> value{};
  std::vector<Modifier> children{};
  std::shared_ptr<const Element> redeclaration{};
};

/// An equation, or a statement of an algorithm.
struct Statement {
  enum class Kind : std::uint8_t {
    equality,
    call,
    connect,
    loop,
    choice,
    when,
    repetition,  // while
    leave_loop,
    leave_function,
  };
  Kind kind = Kind::equality;
  Span span{};
  std::string_view iterator{};
  std::vector<Expression> expressions{};  // The two sides, the call, the range or the conditions.
  std::vector<std::vector<Statement>> bodies{};  // One for each condition, and one for `else`.
  bool shares_loop = false;                      // It is a later iterator of the `for` around it.
};
using Statements = std::vector<Statement>;

enum class Variability : std::uint8_t { continuous, discrete, parameter, constant };
enum class Causality : std::uint8_t { none, input, output };
enum class Coupling : std::uint8_t { potential, flow, stream };

struct Prefixes {
  Variability variability = Variability::continuous;
  Causality causality = Causality::none;
  Coupling coupling = Coupling::potential;
};

struct Extends {
  Name base;
  Modifier modifier{};
  std::size_t place = 0;  // How many elements come before it.
  bool is_protected = false;
};

struct Import {
  std::string_view alias;  // It is empty for `.*`.
  Name target;
};

struct Class;

/// A component, or a class.
struct Element {
  Modifier modifier{};  // It holds the name, and a component's own modification.
  Span text{};          // From the name to the end of what it means.
  std::shared_ptr<Class> definition{};
  Name type{};
  std::vector<Expression> dimensions{};
  Prefixes prefixes{};
  std::optional<Expression> condition{};
  std::optional<Extends> constraint{};
  bool is_protected = false, is_inner = false, is_outer = false;
  bool is_replaceable = false, is_redeclaration = false;
  bool is_evaluated = false;  // It has the annotation `Evaluate = true`.
};

struct External {
  Span span;
  std::string_view name;
  std::vector<Expression> arguments{};
};

/// A short definition, `type A = B(...)`, is a class that only extends.
struct Class {
  std::string_view kind, name;
  Span span;
  bool is_partial = false, is_encapsulated = false, is_expandable = false, is_operator = false;
  bool is_short = false;
  bool extends_itself = false;  // `model extends M`: its first base is the class that it replaces.
  bool is_predefined = false;
  Causality causality = Causality::none;
  std::vector<Expression> dimensions;
  std::optional<std::vector<std::string_view>> literals;  // Of an enumeration.
  std::vector<Element> elements;
  std::vector<Extends> bases;
  std::vector<Import> imports;
  Statements equations, initial_equations;
  std::vector<Statements> algorithms, initial_algorithms;
  std::optional<External> external;
  std::optional<Span>
      unsupported;  // A definition as a partial derivative, or `break` as a modifier.
  std::optional<Modifier> experiment;
  std::filesystem::path folder;  // Where more of its classes lie, each in a file or a folder.
};

struct StoredDefinition {
  Name within;
  Class classes;  // A class without a name, which holds those of the file.
};

/// The result points into the text of `source`.
StoredDefinition parse(const Source& source);

}  // namespace odesmith::modelica
