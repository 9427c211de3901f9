#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "expr/graph.hpp"
#include "formats/modelica/syntax/syntax.hpp"

namespace odesmith::modelica {

struct Instance;
struct Member;

using Shape = std::vector<std::size_t>;

struct Type {
  enum class Base : std::uint8_t {
    real,
    integer,
    boolean,
    string,
    enumeration,
    record,
    object,
    function,
    any
  };
  Base base = Base::real;
  Instance* of = nullptr;  // The class of an enumeration or a record.

  bool is(Base other) const { return base == other; }
  bool is_number() const { return base <= Base::integer || base == Base::any; }
  /// Whether its items are nodes of the graph. The others are places in the evaluator's tables.
  bool is_plain() const { return base <= Base::enumeration || base == Base::any; }
};

/// A scalar, or an array with the last index running fastest.
struct Value {
  Type type{};
  Shape shape{};
  std::vector<Id> items{};

  static Value of(Type::Base base, Id scalar) { return {{base}, {}, {scalar}}; }
  bool is_scalar() const { return shape.empty(); }
  Value element(std::size_t k) const { return {type, {}, {items[k]}}; }
  /// What is left when the first index is `i`, counted from 0.
  Value row(std::size_t i) const;
};

struct Part;

/// A modifier on its way down to what it modifies.
struct Applied {
  /// A step from the modifier's value to the share of it that is meant.
  struct Pick {
    Shape shape{};
    std::size_t element = 0;
    std::string_view field{};
  };

  const Modifier* modifier;
  Part* scope;
  const Modifier* root;  // The modification that it is a piece of; null for an element.
  std::vector<Pick> picks{};
  bool is_value_only = false;    // It is a field's share in the value of a record.
  bool is_optional = false;      // It was written for a class that has been replaced.
  bool is_from_outside = false;  // It may not reach what is protected.
};
using Modifiers = std::vector<Applied>;  // The outermost, which wins, is first.

/// One class among those that make up an instance: its own, or one that it extends. Names in that
/// class's text are looked up from here.
struct Part {
  const Class* syntax;
  Instance* instance;
  Part* enclosing;
  Modifiers modifiers{};
  std::vector<Part*> bases{};
  std::unordered_map<std::string_view, Member*> names{};  // Its own and its inherited elements.
  bool is_protected = false;
  bool is_repeated = false;  // Its class is inherited twice, and its equations count once.
};

struct Declared {
  const Element* element;
  Part* scope;
};

struct Dimension {
  const Expression* size;
  Part* scope;
};

/// A class or a component in an instance. Each is built when first used, so declarations may be in
/// any order, and what is not used is no obstacle.
struct Member {
  enum class State : std::uint8_t { declared, building, built, absent };

  std::string_view name;
  Instance* owner;
  std::vector<Declared> declarations{};  // The one that holds, then those that it replaces.
  Modifiers modifiers{};
  bool is_protected = false, is_final = false, is_inner = false, is_outer = false;
  Member* inner = nullptr;  // What an outer one stands for, once it is known.

  std::unique_ptr<Instance> as_class{};

  // A component has these.
  Member* type = nullptr;
  Prefixes prefixes{};
  std::vector<Dimension> dimensions{};
  State state = State::declared;
  std::vector<std::optional<std::size_t>> sizes{};  // Of the dimensions, as far as they are known.
  std::vector<Type> index_types{};
  std::optional<Value> given{};  // An argument of a call.
  Span given_at{};
  Value value{};  // A structured component has only its shape here.
  std::vector<std::unique_ptr<Instance>> elements{};
  bool is_structured = false;
  bool is_added = false;  // A connection has added it to an expandable connector.

  const Element& element() const { return *declarations[0].element; }
  Part* scope() const { return declarations[0].scope; }
  Span span() const { return element().modifier.span; }
  bool is_conditional() const {
    return !is_added && declarations.back().element->condition.has_value();
  }
  bool is_class() const { return element().definition != nullptr; }
};

/// A class with its modifiers applied and its bases merged in.
struct Instance {
  enum class Use : std::uint8_t {
    lookup,     // A package, or another class in which names are looked up.
    component,  // Its variables are the model's.
    value,      // A call of a function, or a record in the making.
  };

  Use use = Use::lookup;
  Instance* parent = nullptr;
  std::string prefix{};  // The start of its members' names.
  Prefixes prefixes{};   // Its members inherit them.
  bool is_listed = true;

  std::vector<std::unique_ptr<Part>> parts{};  // Its own class is first.
  std::vector<std::unique_ptr<Member>> members{};
  std::unordered_map<std::string_view, Member*> index{};

  // What its classes come to.
  std::string_view kind{};
  std::optional<Type::Base> primitive{};
  const std::vector<std::string_view>* literals = nullptr;
  Modifiers attributes{};  // The modifiers that have reached a primitive type.
  std::vector<Dimension> dimensions{};
  Causality causality = Causality::none;
  bool is_partial = false, is_expandable = false, is_operator = false;

  std::vector<std::unique_ptr<Modifier>> redeclarations{};  // Its elements that act as modifiers.
  std::map<const Modifier*, Value> modifier_values{};       // Of those that are written in it.

  const Class& syntax() const { return *parts[0]->syntax; }
};

}  // namespace odesmith::modelica
