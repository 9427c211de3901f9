#include "formats/sbml/document.hpp"

#include <fmt/core.h>
#include <sbml/SBMLTypes.h>

#include <algorithm>
#include <memory>
#include <numbers>

#include "base/text.hpp"
#include "formats/sbml/markup.hpp"
#include "model/unit.hpp"
#include "odesmith/shared_library.hpp"

LIBSBML_CPP_NAMESPACE_USE

namespace odesmith::sbml {
namespace {

constexpr double avogadro = 6.02214179e23;  // SBML Level 3 fixes this value.

const SharedLibrary& libsbml() {
  static const SharedLibrary library(ODESMITH_LIBSBML, "reading SBML",
                                     "install libSBML 5.19 or later, and build odesmith again");
  return library;
}

#define LIBSBML(function) SHARED_FUNCTION(libsbml, function)

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

Term number(double value) { return {.kind = Term::Kind::number, .value = value}; }

Term term_of(const ASTNode_t* node) {
  const auto operation = [&](std::string name, Term::Kind kind = Term::Kind::operation) {
    return Term{kind, std::move(name), 0, LIBSBML(ASTNode_getNumChildren)(node)};
  };
  const std::string name = text_of(LIBSBML(ASTNode_getName)(node));
  switch (LIBSBML(ASTNode_getType)(node)) {
    case AST_INTEGER: return number(static_cast<double>(LIBSBML(ASTNode_getInteger)(node)));
    case AST_REAL_E: {
      // The library multiplies by a power of ten, which rounds twice.
      const std::string digits = fmt::format("{}e{}", LIBSBML(ASTNode_getMantissa)(node),
                                             LIBSBML(ASTNode_getExponent)(node));
      return number(parse_number(digits).value_or(LIBSBML(ASTNode_getReal)(node)));
    }
    case AST_REAL:
    case AST_RATIONAL: return number(LIBSBML(ASTNode_getReal)(node));
    case AST_NAME_AVOGADRO: return number(avogadro);
    case AST_CONSTANT_E: return number(std::numbers::e);
    case AST_CONSTANT_PI: return number(std::numbers::pi);
    case AST_CONSTANT_TRUE: return number(1);
    case AST_CONSTANT_FALSE: return number(0);
    case AST_NAME: return {Term::Kind::name, name};
    case AST_NAME_TIME: return {Term::Kind::time};
    case AST_FUNCTION: return operation(name, Term::Kind::call);
    case AST_PLUS: return operation("plus");
    case AST_MINUS: return operation("minus");
    case AST_TIMES: return operation("times");
    case AST_DIVIDE: return operation("divide");
    case AST_POWER: return operation("power");
    case AST_FUNCTION_DELAY: return operation("delay");
    case AST_FUNCTION_RATE_OF: return operation("rateOf");
    default: return operation(name);
  }
}

// Level 2 takes seconds where a file says nothing, but such files mostly mean another unit.
std::string time_unit_of(Model_t* model, unsigned level) {
  const std::string id = level < 3 ? "time" : text_of(LIBSBML(Model_getTimeUnits)(model));
  UnitDefinition_t* definition = LIBSBML(Model_getUnitDefinitionById)(model, id.c_str());
  if (definition == nullptr) return id == "second" ? "s" : "";
  if (LIBSBML(UnitDefinition_getNumUnits)(definition) != 1) return "";
  const Unit_t* unit = LIBSBML(UnitDefinition_getUnit)(definition, 0);
  if (LIBSBML(Unit_getKind)(unit) != UNIT_KIND_SECOND ||
      LIBSBML(Unit_getExponentAsDouble)(unit) != 1)
    return "";
  const double seconds =
      LIBSBML(Unit_getMultiplier)(unit) * std::pow(10, LIBSBML(Unit_getScale)(unit));
  if (!(seconds > 0 && std::isfinite(seconds))) return "";
  const std::string text = exact_digits(seconds) + " s";
  return name_of_time_unit(odesmith::Unit::parse(text).value_or(odesmith::Unit())).value_or(text);
}

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source), lines_(line_spans(source)) {}

  Document parse() {
    const std::unique_ptr<SBMLDocument_t, void (*)(SBMLDocument_t*)> file(
        LIBSBML(readSBMLFromString)(checked_markup(source_).c_str()), LIBSBML(SBMLDocument_free));
    refuse_errors(file.get());
    level_ = LIBSBML(SBMLDocument_getLevel)(file.get());
    if (level_ < 2)
      refuse(span(file.get()), "SBML Level 1 is not supported", "convert the file to Level 2 or 3");
    model_ = LIBSBML(SBMLDocument_getModel)(file.get());
    if (model_ == nullptr) refuse(span(file.get()), "this SBML file holds no model");
    document_.time_unit = time_unit_of(model_, level_);
    read_functions();
    read_species();
    read_values();
    read_rules();
    for (unsigned i = 0; i < LIBSBML(Model_getNumReactions)(model_); ++i)
      read_reaction(LIBSBML(Model_getReaction)(model_, i));
    for (unsigned i = 0; i < LIBSBML(Model_getNumEvents)(model_); ++i)
      read_event(LIBSBML(Model_getEvent)(model_, i));
    if (LIBSBML(Model_getNumConstraints)(model_) > 0) warn("its constraints are not checked");
    return std::move(document_);
  }

 private:
  Span line(std::size_t number) const {
    return lines_[std::clamp<std::size_t>(number, 1, lines_.size()) - 1];
  }
  Span span(const SBase_t* element) const { return line(LIBSBML(SBase_getLine)(element)); }
  static std::string id_of(const SBase_t* element) {
    return text_of(LIBSBML(SBase_getIdAttribute)(element));
  }
  void warn(const std::string& text) {
    document_.warnings.push_back(printable(source_.name() + ": " + text));
  }

  void refuse_errors(SBMLDocument_t* file) const {
    for (unsigned i = 0; i < LIBSBML(SBMLDocument_getNumErrors)(file); ++i) {
      const XMLError_t* error = LIBSBML(SBMLDocument_getError)(file, i);
      if (LIBSBML(XMLError_isError)(error) == 0 && LIBSBML(XMLError_isFatal)(error) == 0) continue;
      // The last line of the long message is about this file; the rest quotes the specification.
      const std::string whole = text_of(LIBSBML(XMLError_getMessage)(error));
      const std::string_view message =
          trim(std::string_view(whole).substr(0, whole.find_last_not_of(" \n") + 1));
      refuse(
          line(LIBSBML(XMLError_getLine)(error)),
          "this is not valid SBML: " + printable(text_of(LIBSBML(XMLError_getShortMessage)(error))),
          printable(trim(message.substr(message.rfind('\n') + 1))));
    }
  }

  Math math(const ASTNode_t* root, const SBase_t* owner) const {
    Math result{.span = span(owner)};
    std::vector<const ASTNode_t*> pending;
    if (root != nullptr) pending.push_back(root);
    while (!pending.empty()) {
      const ASTNode_t* node = pending.back();
      pending.pop_back();
      const Term& term = result.terms.emplace_back(term_of(node));
      if (term.kind == Term::Kind::operation && term.name == "delay")
        refuse(result.span, "the delay() function is not supported",
               "it makes a delay differential equation");
      for (unsigned i = 0; i < term.arguments; ++i)
        pending.push_back(LIBSBML(ASTNode_getChild)(node, i));
    }
    std::ranges::reverse(result.terms);
    return result;
  }

  Symbol& add(Symbol::Kind kind, const SBase_t* element, std::string id) {
    return document_.symbols.emplace_back(Symbol{kind, std::move(id), span(element)});
  }

  void read_functions() {
    for (unsigned i = 0; i < LIBSBML(Model_getNumFunctionDefinitions)(model_); ++i) {
      const auto* from = LIBSBML(Model_getFunctionDefinition)(model_, i);
      Function function{id_of(from), {}, math(LIBSBML(FunctionDefinition_getBody)(from), from)};
      for (unsigned k = 0; k < LIBSBML(FunctionDefinition_getNumArguments)(from); ++k)
        function.arguments.push_back(
            text_of(LIBSBML(ASTNode_getName)(LIBSBML(FunctionDefinition_getArgument)(from, k))));
      document_.functions.push_back(std::move(function));
    }
  }

  void read_species() {
    for (unsigned i = 0; i < LIBSBML(Model_getNumSpecies)(model_); ++i) {
      const auto* from = LIBSBML(Model_getSpecies)(model_, i);
      Symbol& species = add(Symbol::Kind::species, from, id_of(from));
      species.constant = LIBSBML(Species_getConstant)(from) != 0;
      species.boundary = LIBSBML(Species_getBoundaryCondition)(from) != 0;
      species.compartment = text_of(LIBSBML(Species_getCompartment)(from));
      const auto* compartment =
          LIBSBML(Model_getCompartmentById)(model_, species.compartment.c_str());
      if (compartment == nullptr)
        refuse(species.span, "there is no compartment " + quote(species.compartment));
      species.means_amount = LIBSBML(Species_getHasOnlySubstanceUnits)(from) != 0 ||
                             (LIBSBML(Compartment_getSpatialDimensionsAsDouble)(compartment) == 0 &&
                              LIBSBML(Compartment_isSetSize)(compartment) == 0);
      species.conversion_factor = text_of(LIBSBML(Species_getConversionFactor)(from));
      if (species.conversion_factor.empty())
        species.conversion_factor = text_of(LIBSBML(Model_getConversionFactor)(model_));
      species.value_is_amount = LIBSBML(Species_isSetInitialAmount)(from) != 0;
      if (species.value_is_amount) species.value = LIBSBML(Species_getInitialAmount)(from);
      if (LIBSBML(Species_isSetInitialConcentration)(from) != 0)
        species.value = LIBSBML(Species_getInitialConcentration)(from);
    }
  }

  void read_values() {
    for (unsigned i = 0; i < LIBSBML(Model_getNumCompartments)(model_); ++i) {
      const auto* from = LIBSBML(Model_getCompartment)(model_, i);
      Symbol& compartment = add(Symbol::Kind::compartment, from, id_of(from));
      compartment.constant = LIBSBML(Compartment_getConstant)(from) != 0;
      if (LIBSBML(Compartment_getSpatialDimensionsAsDouble)(from) == 0) compartment.value = 1;
      if (LIBSBML(Compartment_isSetSize)(from) != 0)
        compartment.value = LIBSBML(Compartment_getSize)(from);
    }
    for (unsigned i = 0; i < LIBSBML(Model_getNumParameters)(model_); ++i) {
      const auto* from = LIBSBML(Model_getParameter)(model_, i);
      add_parameter(from, id_of(from)).constant = LIBSBML(Parameter_getConstant)(from) != 0;
    }
  }

  Symbol& add_parameter(const Parameter_t* from, std::string id) {
    Symbol& parameter = add(Symbol::Kind::parameter, from, std::move(id));
    if (LIBSBML(Parameter_isSetValue)(from) != 0)
      parameter.value = LIBSBML(Parameter_getValue)(from);
    return parameter;
  }

  // Level 3 Version 2 allows an element without mathematics; it then has no effect.
  static void add_rule(std::vector<Rule>& rules, Rule rule) {
    if (!rule.math.empty()) rules.push_back(std::move(rule));
  }

  void read_rules() {
    for (unsigned i = 0; i < LIBSBML(Model_getNumInitialAssignments)(model_); ++i) {
      const auto* from = LIBSBML(Model_getInitialAssignment)(model_, i);
      add_rule(document_.rules,
               {Rule::Kind::initial, text_of(LIBSBML(InitialAssignment_getSymbol)(from)),
                math(LIBSBML(InitialAssignment_getMath)(from), from)});
    }
    for (unsigned i = 0; i < LIBSBML(Model_getNumRules)(model_); ++i) {
      const auto* from = LIBSBML(Model_getRule)(model_, i);
      Rule::Kind kind = LIBSBML(Rule_isRate)(from) != 0 ? Rule::Kind::rate : Rule::Kind::assignment;
      if (LIBSBML(Rule_isAlgebraic)(from) != 0) kind = Rule::Kind::algebraic;
      add_rule(document_.rules, {kind, text_of(LIBSBML(Rule_getVariable)(from)),
                                 math(LIBSBML(Rule_getMath)(from), from)});
    }
  }

  Reaction::Participant participant(SpeciesReference_t* from, bool consumed) {
    Math amount{{number(1)}, span(from)};
    const double value = LIBSBML(SpeciesReference_getStoichiometry)(from);
    const bool is_set = level_ == 2 || LIBSBML(SpeciesReference_isSetStoichiometry)(from) != 0;
    const std::string id = id_of(from);
    if (LIBSBML(SpeciesReference_isSetStoichiometryMath)(from) != 0) {
      amount = math(
          LIBSBML(StoichiometryMath_getMath)(LIBSBML(SpeciesReference_getStoichiometryMath)(from)),
          from);
    } else if (level_ > 2 && !id.empty()) {
      Symbol& symbol = add(Symbol::Kind::stoichiometry, from, id);
      symbol.constant = LIBSBML(SpeciesReference_getConstant)(from) != 0;
      if (is_set) symbol.value = value;
      amount.terms = {{Term::Kind::name, id}};
    } else if (is_set) {
      amount.terms = {number(value / LIBSBML(SpeciesReference_getDenominator)(from))};
    } else {
      warn(fmt::format("line {} gives no stoichiometry, so 1 is used", amount.span.line()));
    }
    return {text_of(LIBSBML(SpeciesReference_getSpecies)(from)), std::move(amount), consumed};
  }

  void read_reaction(Reaction_t* from) {
    Reaction reaction{id_of(from), {{number(0)}, span(from)}};
    if (LIBSBML(Reaction_isSetFast)(from) != 0 && LIBSBML(Reaction_getFast)(from) != 0)
      refuse(span(from), "fast reactions are not supported",
             "give " + quote(reaction.id) +
                 " large rate constants, or write its equilibrium as an algebraic rule");
    add(Symbol::Kind::reaction, from, reaction.id);
    auto* law = LIBSBML(Reaction_getKineticLaw)(from);
    if (law != nullptr && LIBSBML(KineticLaw_isSetMath)(law) != 0) {
      reaction.rate = math(LIBSBML(KineticLaw_getMath)(law), law);
      for (unsigned i = 0; i < LIBSBML(KineticLaw_getNumParameters)(law); ++i) {
        const auto* local = LIBSBML(KineticLaw_getParameter)(law, i);
        const std::string id = id_of(local);
        add_parameter(local, reaction.id + "." + id).constant = true;
        for (Term& term : reaction.rate.terms) {
          if (term.kind == Term::Kind::name && term.name == id)
            term.name = document_.symbols.back().id;
        }
      }
    } else {
      warn("the reaction " + quote(reaction.id) + " has no kinetic law, so it does not run");
    }
    for (unsigned i = 0; i < LIBSBML(Reaction_getNumReactants)(from); ++i)
      reaction.participants.push_back(participant(LIBSBML(Reaction_getReactant)(from, i), true));
    for (unsigned i = 0; i < LIBSBML(Reaction_getNumProducts)(from); ++i)
      reaction.participants.push_back(participant(LIBSBML(Reaction_getProduct)(from, i), false));
    document_.reactions.push_back(std::move(reaction));
  }

  void read_event(Event_t* from) {
    const auto* trigger = LIBSBML(Event_getTrigger)(from);
    if (trigger == nullptr || LIBSBML(Trigger_isSetMath)(trigger) == 0) return;
    Trigger event{.condition = math(LIBSBML(Trigger_getMath)(trigger), from),
                  .true_before_start = LIBSBML(Trigger_getInitialValue)(trigger) != 0,
                  .persistent = LIBSBML(Trigger_getPersistent)(trigger) != 0,
                  .values_from_trigger = LIBSBML(Event_getUseValuesFromTriggerTime)(from) != 0};
    if (const auto* delay = LIBSBML(Event_getDelay)(from))
      event.delay = math(LIBSBML(Delay_getMath)(delay), delay);
    if (const auto* priority = LIBSBML(Event_getPriority)(from))
      event.priority = math(LIBSBML(Priority_getMath)(priority), priority);
    for (unsigned i = 0; i < LIBSBML(Event_getNumEventAssignments)(from); ++i) {
      const auto* one = LIBSBML(Event_getEventAssignment)(from, i);
      add_rule(event.assignments,
               {Rule::Kind::assignment, text_of(LIBSBML(EventAssignment_getVariable)(one)),
                math(LIBSBML(EventAssignment_getMath)(one), one)});
    }
    document_.events.push_back(std::move(event));
  }

  const Source& source_;
  std::vector<Span> lines_;
  Model_t* model_ = nullptr;
  unsigned level_ = 0;
  Document document_;
};

}  // namespace

Document parse(const Source& source) { return Parser(source).parse(); }

}  // namespace odesmith::sbml
