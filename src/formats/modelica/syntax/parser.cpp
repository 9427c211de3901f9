#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "formats/modelica/syntax/expression_parser.hpp"

namespace odesmith::modelica {
namespace {

constexpr auto class_kinds = std::to_array<std::string_view>(
    {"model", "block", "class", "package", "connector", "record", "type", "function"});
constexpr auto class_prefixes = std::to_array<std::string_view>(
    {"encapsulated", "partial", "pure", "impure", "expandable", "operator"});

// The grammar is that of the Modelica Language Specification 3.6, appendix A.
class Parser {
 public:
  explicit Parser(const Source& source) : tokens_(source) {}

  StoredDefinition file() {
    StoredDefinition result;
    if (tokens_.accept("within")) {
      if (!tokens_.peek().is(";")) result.within = name();
      tokens_.expect(";");
    }
    while (tokens_.peek().kind != Token::Kind::file_end) {
      Element& element = result.classes.elements.emplace_back();
      element.modifier.is_final = tokens_.accept("final");
      class_definition(element);
      tokens_.expect(";");
    }
    return result;
  }

 private:
  Name name() {
    Name result{.span = tokens_.peek().span, .is_global = tokens_.accept(".")};
    result.path.push_back(tokens_.name().text);
    while (tokens_.peek().is(".") && tokens_.peek(1).kind == Token::Kind::name) {
      tokens_.next();
      result.path.push_back(tokens_.next().text);
    }
    result.span = tokens_.since(result.span);
    return result;
  }

  // Of an annotation, only a class's `experiment` and a parameter's `Evaluate` are read.
  void comment(Class* owner = nullptr, Element* element = nullptr) {
    skip_comment(tokens_, [&](const Token& token) {
      if (owner != nullptr && token.text == "experiment") modification(owner->experiment.emplace());
      if (element != nullptr && token.text == "Evaluate")
        element->is_evaluated = tokens_.peek(1).is("true");
    });
  }

  void modification(Modifier& modifier) {
    const Tokens::Level level(tokens_);
    if (tokens_.accept("(")) {
      for (bool more = !tokens_.peek().is(")"); more; more = tokens_.accept(","))
        argument(modifier);
      tokens_.expect(")");
    }
    if (!tokens_.accept("=") && !tokens_.accept(":=")) return;
    if (!accept_break()) modifier.value = parse_expression(tokens_);
  }

  bool accept_break() {
    if (!tokens_.accept("break")) return false;
    if (current_ != nullptr) current_->unsupported = tokens_.last().span;
    return true;
  }

  void argument(Modifier& parent) {
    if (accept_break()) {
      tokens_.peek().is("connect") ? void(parse_statement(tokens_, "=")) : void(tokens_.name());
      return;
    }
    const bool redeclares = tokens_.accept("redeclare");
    const bool each = tokens_.accept("each");
    const bool is_final = tokens_.accept("final");
    if (redeclares || tokens_.peek().is("replaceable")) {
      std::vector<Element> declared;
      declaration({.modifier = {.is_final = is_final}, .is_redeclaration = true}, declared, false);
      const Modifier& own = declared[0].modifier;
      parent.children.push_back({.name = own.name, .span = own.span, .each = each});
      parent.children.back().redeclaration = std::make_shared<Element>(std::move(declared[0]));
      return;
    }
    parent.children.push_back(modified_name(is_final));
    parent.children.back().each = each;
    comment();
  }

  Modifier modified_name(bool is_final) {
    const Tokens::Level level(tokens_);
    const Token& token = tokens_.name();
    Modifier result{token.text, token.span};
    if (tokens_.accept(".")) {
      result.children.push_back(modified_name(is_final));
    } else {
      result.is_final = is_final;
      modification(result);
    }
    return result;
  }

  Causality causality() {
    if (tokens_.accept("input")) return Causality::input;
    return tokens_.accept("output") ? Causality::output : Causality::none;
  }

  void class_definition(Element& element) {
    const Tokens::Level level(tokens_);
    element.definition = std::make_shared<Class>();
    Class& result = *element.definition;
    while (tokens_.at_any(class_prefixes)) {
      const Token& word = tokens_.next();
      result.is_partial |= word.is("partial");
      result.is_encapsulated |= word.is("encapsulated");
      result.is_expandable |= word.is("expandable");
      result.is_operator |= word.is("operator");
    }
    if (!tokens_.at_any(class_kinds) && !result.is_operator)
      tokens_.unexpected("'model', 'package' or another kind of class");
    result.kind = tokens_.at_any(class_kinds) ? tokens_.next().text : "operator";
    result.extends_itself = tokens_.accept("extends");
    element.modifier.span = result.span = tokens_.peek().span;
    element.modifier.name = result.name = tokens_.name().text;
    Class* const outer = std::exchange(current_, &result);
    if (tokens_.accept("=")) {
      short_definition(result);
      element.text = tokens_.since(result.span);
      comment(&result);
    } else {
      if (result.extends_itself)
        modification(result.bases.emplace_back(Extends{{{result.name}, result.span}}).modifier);
      skip_description(tokens_);
      composition(result);
      if (tokens_.name().text != result.name)
        refuse(tokens_.last().span, fmt::format("expected 'end {}'", result.name));
      element.text = tokens_.since(result.span);
    }
    current_ = outer;
  }

  void short_definition(Class& result) {
    result.is_short = true;
    if (tokens_.accept("enumeration")) {
      auto& literals = result.literals.emplace();
      tokens_.expect("(");
      for (bool more = !tokens_.accept(":") && !tokens_.peek().is(")"); more;
           more = tokens_.accept(",")) {
        literals.push_back(tokens_.name().text);
        comment();
      }
      return tokens_.expect(")");
    }
    if (tokens_.peek().text == "der" && tokens_.peek(1).is("(")) {
      result.unsupported = parse_expression(tokens_).span;
      return;
    }
    result.causality = causality();
    Extends& base = result.bases.emplace_back(Extends{name()});
    result.dimensions = parse_subscripts(tokens_);
    modification(base.modifier);
  }

  // Older versions of the language let a class's annotation stand among its equations.
  void section(Class& owner, std::string_view sign, Statements& list) {
    for (parse_statements(tokens_, sign, list); tokens_.peek().is("annotation");
         parse_statements(tokens_, sign, list)) {
      comment(&owner);
      tokens_.expect(";");
    }
  }

  void composition(Class& owner) {
    bool is_protected = false;
    while (!tokens_.accept("end")) {
      const bool initial = tokens_.accept("initial");
      if (tokens_.accept("equation")) {
        section(owner, "=", initial ? owner.initial_equations : owner.equations);
      } else if (tokens_.accept("algorithm")) {
        section(owner,
                ":=", (initial ? owner.initial_algorithms : owner.algorithms).emplace_back());
      } else if (initial) {
        tokens_.unexpected("'equation'");
      } else if (tokens_.accept("public") || tokens_.accept("protected")) {
        is_protected = tokens_.last().is("protected");
      } else {
        if (tokens_.peek().is("annotation")) {
          comment(&owner);
        } else if (tokens_.accept("external")) {
          external(owner);
        } else {
          element(owner, is_protected);
        }
        tokens_.expect(";");
      }
    }
  }

  void external(Class& owner) {
    owner.external = External{tokens_.last().span, owner.name};
    skip_description(tokens_);
    if (!tokens_.peek().is(";") && !tokens_.peek().is("annotation")) {
      Expression call = parse_expression(tokens_);
      if (tokens_.accept("=")) call = parse_expression(tokens_);
      if (call.called_name().empty()) refuse(call.span, "expected a call of the external function");
      owner.external =
          External{call.span, call.called_name(), {call.operands.begin() + 1, call.operands.end()}};
    }
    comment();
  }

  void import_clause(Class& owner) {
    Name target = name();
    if (tokens_.accept("=")) {
      owner.imports.push_back({target.path[0], name()});
    } else if (tokens_.accept(".*")) {
      owner.imports.push_back({{}, target});
    } else if (tokens_.accept(".")) {
      tokens_.expect("{");
      for (bool more = true; more; more = tokens_.accept(",")) {
        owner.imports.push_back({tokens_.name().text, target});
        owner.imports.back().target.path.push_back(tokens_.last().text);
      }
      tokens_.expect("}");
    } else {
      owner.imports.push_back({target.path.back(), target});
    }
    comment();
  }

  void element(Class& owner, bool is_protected) {
    if (tokens_.accept("import")) return import_clause(owner);
    if (tokens_.accept("extends")) {
      Extends clause{name(), {}, owner.elements.size(), is_protected};
      modification(clause.modifier);
      owner.bases.push_back(std::move(clause));
      return comment();
    }
    Element shared{.is_protected = is_protected};
    shared.is_redeclaration = tokens_.accept("redeclare");
    shared.modifier.is_final = tokens_.accept("final");
    shared.is_inner = tokens_.accept("inner");
    shared.is_outer = tokens_.accept("outer");
    declaration(std::move(shared), owner.elements, true);
  }

  void declaration(Element shared, std::vector<Element>& list, bool may_be_several) {
    const std::size_t first = list.size();
    shared.is_replaceable = tokens_.accept("replaceable");
    if (tokens_.at_any(class_kinds) || tokens_.at_any(class_prefixes)) {
      class_definition(list.emplace_back(std::move(shared)));
    } else {
      components(std::move(shared), list, may_be_several);
    }
    if (!tokens_.accept("constrainedby")) return;
    Extends constraint{name()};
    modification(constraint.modifier);
    for (std::size_t k = first; k < list.size(); ++k) list[k].constraint = constraint;
    comment();
  }

  void components(Element shared, std::vector<Element>& list, bool may_be_several) {
    Prefixes& prefixes = shared.prefixes;
    if (tokens_.accept("flow"))
      prefixes.coupling = Coupling::flow;
    else if (tokens_.accept("stream"))
      prefixes.coupling = Coupling::stream;
    if (tokens_.accept("discrete"))
      prefixes.variability = Variability::discrete;
    else if (tokens_.accept("parameter"))
      prefixes.variability = Variability::parameter;
    else if (tokens_.accept("constant"))
      prefixes.variability = Variability::constant;
    prefixes.causality = causality();
    shared.type = name();
    if (tokens_.peek().is("=") || tokens_.peek().is("(")) {
      refuse(shared.type.span, "expected a declaration, but found an equation",
             "equations follow the word 'equation'");
    }
    shared.dimensions = parse_subscripts(tokens_);
    for (bool more = true; more; more = may_be_several && tokens_.accept(",")) {
      Element& component = list.emplace_back(shared);
      const Token& token = tokens_.name();
      component.modifier.name = token.text;
      component.modifier.span = token.span;
      component.dimensions = parse_subscripts(tokens_);
      std::ranges::copy(shared.dimensions, std::back_inserter(component.dimensions));
      modification(component.modifier);
      if (tokens_.accept("if")) component.condition = parse_expression(tokens_);
      component.text = tokens_.since(token.span);
      comment(nullptr, &component);
    }
  }

  Tokens tokens_;
  Class* current_ = nullptr;
};

}  // namespace

StoredDefinition parse(const Source& source) { return Parser(source).file(); }

}  // namespace odesmith::modelica
