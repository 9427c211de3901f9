#pragma once

#include <set>

#include "formats/modelica/classes/instance.hpp"
#include "formats/modelica/syntax/library.hpp"

namespace odesmith::modelica {

/// Lookup and instantiation, by the Modelica Language Specification 3.6, chapters 5 and 7. Nothing
/// here evaluates an expression.
class Classes {
 public:
  explicit Classes(Library& source);

  // lookup.cpp

  Part& top() { return *top_.parts[0]; }
  /// What the first name of a reference stands for in `scope`, or null.
  Member* find(std::string_view name, Part& scope, Span span);
  /// The same, but it refuses a name that is not defined.
  Member& require(std::string_view name, Part& scope, Span span);
  /// What a name after a dot stands for, or null.
  Member* find_in(Instance& instance, std::string_view name);
  /// The same, but it refuses what is missing or cannot be reached from outside.
  Member& require_in(Instance& instance, std::string_view name, Span span);
  Member& require_class(const Name& name, Part& scope);
  /// The member itself, or the inner one that it stands for.
  Member& resolved(Member& member);

  // instantiation.cpp

  /// The class of `member`, made once for lookup.
  Instance& as_class(Member& member);
  /// The class of a component. This also gives the component its prefixes and dimensions.
  Instance& type_of(Member& component);
  /// Fills the `blank` instance with the members of a class.
  std::unique_ptr<Instance> instantiate(Member& type, Instance blank, Modifiers modifiers = {});
  /// Adds a member that no class declares for that instance.
  Member& add_member(Instance& instance, std::string_view name, Declared declared);

  Library& library;
  Instance* model = nullptr;  // It takes the inner elements that are missing.

 private:
  Member* find_in(Part& part, std::string_view name);
  Member* find_imported(std::string_view name, Part& scope, Span span);
  Member& imported(const Import& import);
  Member& require_path(Member& first, const Name& name);
  [[noreturn]] void refuse_unknown(std::string_view name, Part& scope, Span span, bool is_inside);

  Part& expand(Instance& instance, Member& type, std::size_t version, Modifiers modifiers,
               Part* heir, bool is_protected);
  void add_elements(Part& part, Member& type, std::size_t version, const Modifiers& beneath);
  void add_base(Part& part, const Extends& clause, Member& base, std::size_t version,
                const Modifiers& redeclared, const Modifiers& beneath);
  Member& declare(Part& part, const Element& element);
  void check_constraint(Member& member, Instance& actual);

  Instance top_, predefined_;
  std::vector<std::unique_ptr<Instance>> discarded_;  // Others may still point into them.
  std::set<const Class*> checked_;
  std::vector<const Part*> expanding_;
};

// modifiers.cpp

/// What `modifiers` say of their child `name`. An array's attribute keeps the picks of `each`.
Modifiers modifiers_of(const Modifiers& modifiers, std::string_view name, bool is_of_array = false);
/// Refuses a value that is given twice, and a change of what is final.
void check_overriding(const Modifiers& modifiers);
/// Sorts what applies to a member into its declarations and its modifiers.
void apply_modifiers(Member& member, Declared original, const Modifiers& outer);
/// Refuses a modifier of something that `part` lacks.
void require_targets(const Applied& applied, const Part& part);
/// Refuses two members of one name unless they mean the same.
void require_twins(const Member& first, const Member& second);

// rules.cpp

/// Whether it names one of the four types that no class can hide.
bool is_reserved(std::string_view name);
/// What a class of its kind may hold (section 4.7), and what it may extend (section 7.1.3).
void check_class(const Class& type);
void check_base(const Class& heir, std::string_view base_kind, Span span);
void check_instance(const Instance& instance);
/// What the prefixes of a component demand of its class (section 4.4.2).
void check_component(const Member& component, const Instance& type);
/// Refuses `actual` unless it can stand where `wanted` is declared (section 6.4).
void require_subtype(Classes& classes, Instance& actual, Instance& wanted, Span span);

}  // namespace odesmith::modelica
