#include "formats/combine/sedml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "formats/combine/changes.hpp"
#include "formats/combine/target.hpp"
#include "formats/sbml/edit.hpp"
#include "formats/sbml/reader.hpp"

namespace odesmith::combine {
namespace {

using sbml::child;
using sbml::children;
using sbml::Element;
using sbml::Markup;

// The algorithms of KiSAO that solve ordinary or algebraic differential equations, none of them by
// chance. Any of them asks for the same solution.
constexpr std::array deterministic_terms{
    19,  20,  30,  31,  32,  33,  64,  71,  86,  87,  88,  89,  90,  91,  93,  94,  232, 233,
    234, 261, 276, 279, 280, 283, 288, 289, 290, 296, 297, 299, 301, 302, 303, 304, 305, 314,
    318, 321, 355, 356, 364, 367, 377, 378, 379, 380, 381, 382, 383, 384, 432, 433, 434, 435,
    436, 496, 535, 536, 537, 544, 560, 587, 607, 609, 612, 668, 672, 694, 699};
constexpr int time_term = 832, amount_term = 836, concentration_term = 838;

int kisao_number(std::string_view term) {
  if (term == "urn:sedml:symbol:time") return time_term;
  const auto number = lower_case(term).starts_with("kisao") && term.size() == 13
                          ? parse_number(term.substr(6))
                          : std::nullopt;
  return number && *number >= 0 && *number < 1e7 ? static_cast<int>(*number) : 0;
}

Element by_id(const Markup& sedml, const char* list, Element user, const char* reference) {
  std::string id = sedml.text(user, reference);
  if (id.starts_with('#')) id.erase(0, 1);
  const Element found = child(sedml.root(), list).find_child_by_attribute("id", id.c_str());
  if (!found) sedml.fail(user, quote(id) + " is not defined");
  return found;
}

struct Task {
  const Markup* sedml;
  Element element;
  std::string name;

  Element simulation() const {
    return by_id(*sedml, "listOfSimulations", element, "simulationReference");
  }

  // The element that we cannot run, and its name in a message.
  std::optional<std::pair<Element, std::string>> obstacle() const {
    const auto named = [](Element one) { return std::pair{one, quote(sbml::name_of(one))}; };
    if (sbml::name_of(element) != "task") return named(element);
    if (sbml::name_of(simulation()) != "uniformTimeCourse") return named(simulation());
    const Element algorithm = child(simulation(), "algorithm");
    const std::string_view term = algorithm.attribute("kisaoID").value();
    if (algorithm && std::ranges::count(deterministic_terms, kisao_number(term)) == 0)
      return std::pair{algorithm, "algorithm " + quote(term) + ", which is no ODE solver,"};
    const Element model = by_id(*sedml, "listOfModels", element, "modelReference");
    const std::string_view language = model.attribute("language").as_string("sbml");
    if (language.find("sbml") == std::string_view::npos)
      return std::pair{model, "language " + quote(language)};
    return std::nullopt;
  }
};

// Writes one task into its model.
class CourseWriter {
 public:
  CourseWriter(const Task& task, const sbml::Neighbours& neighbours,
               std::vector<std::string> warnings)
      : sedml_(*task.sedml), task_(task), warnings_(std::move(warnings)) {
    std::vector<Element> chain{by_id(sedml_, "listOfModels", task.element, "modelReference")};
    const auto is_derived = [&](Element model) {
      const std::string source = sedml_.text(model, "source");
      return source.starts_with('#') ||
             model.parent().find_child_by_attribute("id", source.c_str());
    };
    while (is_derived(chain.back())) {
      const Element base = by_id(sedml_, "listOfModels", chain.back(), "source");
      if (std::ranges::count(chain, base) > 0) sedml_.fail(base, "this model is its own source");
      chain.push_back(base);
    }
    model_.emplace(
        neighbours(sedml_.source(), sedml_.text(chain.back(), "source"), sedml_.span(chain.back())),
        "sbml", "SBML", Markup::Use::editing);
    for (; !chain.empty(); chain.pop_back())
      apply_changes(sedml_, chain.back(), *model_, warnings_);
  }

  Source write() {
    course_ = sbml::new_time_course(*model_);
    write_span(task_.simulation());
    for (const Element generator : generators()) write_column(generator);
    for (const std::string& warning : warnings_)
      course_.append_child("warning").text().set(warning.c_str());
    return {model_->source().name(), model_->written()};
  }

 private:
  void write_span(Element simulation) {
    const auto number = [&](const char* name) {
      sedml_.text(simulation, name);
      const double value = sedml_.number(simulation, name).value_or(0);
      if (!std::isfinite(value)) sedml_.fail(simulation, fmt::format("'{}' must be finite", name));
      return value;
    };
    const double start = number("initialTime");
    const double from = number("outputStartTime"), to = number("outputEndTime");
    // The older name counts the steps too.
    const double steps =
        number(simulation.attribute("numberOfSteps") ? "numberOfSteps" : "numberOfPoints");
    if (!(start <= from && from <= to && steps == std::floor(steps) &&
          steps >= (from < to ? 1 : 0)))
      sedml_.fail(simulation, "a time course needs rising times, and a whole number of steps");
    sbml::set_attribute(course_, "start", exact_digits(start));
    sbml::set_attribute(course_, "from", exact_digits(from));
    sbml::set_attribute(course_, "to", exact_digits(to));
    if (from < to) sbml::set_attribute(course_, "every", exact_digits((to - from) / steps));
  }

  // Those that some report or plot shows; all of them if there is none.
  std::vector<Element> generators() const {
    std::set<std::string_view> shown;
    for (std::vector pending{child(sedml_.root(), "listOfOutputs")}; !pending.empty();) {
      const Element one = pending.back();
      pending.pop_back();
      for (const pugi::xml_attribute attribute : one.attributes()) {
        if (std::string_view(attribute.name()).find("ataReference") != std::string_view::npos)
          shown.insert(attribute.value());
      }
      std::ranges::copy(children(one), std::back_inserter(pending));
    }
    std::vector<Element> list =
        children(child(sedml_.root(), "listOfDataGenerators"), "dataGenerator");
    std::erase_if(list, [&](Element one) {
      return !shown.empty() && !shown.contains(one.attribute("id").value());
    });
    return list;
  }

  // The name of the model's column, which is empty for the time.
  std::string column_of(Element variable) const {
    for (const char* feature : {"term", "dimensionTerm", "target2", "symbol2"}) {
      if (variable.attribute(feature))
        sedml_.fail(variable, fmt::format("SED-ML's '{}' is not supported", feature));
    }
    const std::string_view symbol = variable.attribute("symbol").value();
    const int term = kisao_number(symbol);
    if (term == time_term) return {};
    if (!symbol.empty() && term != amount_term && term != concentration_term)
      sedml_.fail(variable, "SED-ML's symbol " + quote(symbol) + " is not supported");
    const Target target = find_target(sedml_, variable, *model_);
    if (!target.attribute.empty() && target.attribute != "value" && target.attribute != "size")
      sedml_.fail(variable,
                  "an output of the attribute " + quote(target.attribute) + " is not supported",
                  "let the target end at its element");
    std::string id = symbol_of(sedml_, variable, target);
    if (symbol.empty() || sbml::name_of(target.element) != "species" ||
        (term == amount_term) == (sbml::value_attribute(target.element) == "initialAmount"))
      return id;
    return (term == amount_term ? "amount(" : "concentration(") + id + ")";
  }

  void rename(Element generator, Element formula) const {
    for (const Element one : children(formula)) rename(generator, one);
    const std::string kind(sbml::name_of(formula));
    formula.set_name(kind.c_str());
    if (kind != "ci") return;
    const std::string name(trim(formula.text().get()));
    const auto named = [&](const char* list) {
      return child(generator, list).find_child_by_attribute("id", name.c_str());
    };
    if (const Element parameter = named("listOfParameters")) {
      formula.set_name("cn");
      formula.text().set(sedml_.text(parameter, "value").c_str());
      return;
    }
    if (!named("listOfVariables")) sedml_.fail(generator, quote(name) + " is not defined here");
    const std::string column = column_of(named("listOfVariables"));
    if (const std::string id = sbml::id_of(column); id != column) {
      const Element species = find_target(sedml_, named("listOfVariables"), *model_).element;
      formula.set_name("apply");
      formula.remove_children();
      formula.append_child(column.starts_with("amount") ? "times" : "divide");
      for (const char* part : {id.c_str(), species.attribute("compartment").value()})
        formula.append_child("ci").text().set(part);
      return;
    }
    formula.text().set(column.empty() ? "time" : column.c_str());
    if (!column.empty()) return;
    formula.set_name("csymbol");
    sbml::set_attribute(formula, "definitionURL", "http://www.sbml.org/sbml/symbols/time");
  }

  void write_column(Element generator) {
    const std::vector<Element> variables =
        children(child(generator, "listOfVariables"), "variable");
    const auto own = std::ranges::count_if(variables, [&](Element one) {
      return sedml_.text(task_.element, "id") == one.attribute("taskReference").value();
    });
    if (own == 0) return;
    std::string name = sedml_.text(generator, "id");
    if (own < std::ssize(variables)) {
      warnings_.push_back("the output " + quote(name) + " needs another task, and is left out");
      return;
    }
    const sbml::Math math = sbml::math_within(sedml_, generator);
    if (math.empty()) sedml_.fail(generator, "this output has no formula");
    const bool is_plain = math.terms.size() == 1 && variables.size() == 1 &&
                          math.terms[0].name == variables[0].attribute("id").value();
    if (is_plain) name = column_of(variables[0]);
    if (name.empty() || !columns_.insert(name).second) return;
    Element column = course_.append_child("column");
    sbml::set_attribute(column, "name", name);
    if (is_plain) return;
    const Element copy = column.append_copy(child(generator, "math"));
    sbml::set_attribute(copy, "xmlns", sbml::mathml_uri);
    rename(generator, copy);
  }

  const Markup& sedml_;
  const Task& task_;
  std::vector<std::string> warnings_;
  std::optional<Markup> model_;
  Element course_;
  std::set<std::string> columns_;
};

std::vector<Task> tasks_of(const std::deque<Markup>& files) {
  std::vector<Task> tasks;
  for (const Markup& file : files) {
    const std::string stem = std::filesystem::path(file.source().name()).stem();
    for (const Element one : children(child(file.root(), "listOfTasks"))) {
      if (sbml::name_of(one) == "notes" || sbml::name_of(one) == "annotation") continue;
      tasks.push_back({&file, one, (files.size() > 1 ? stem + "/" : "") + file.text(one, "id")});
    }
  }
  return tasks;
}

}  // namespace

Source time_course(std::span<const Source> files, const std::string& task,
                   const sbml::Neighbours& neighbours, const std::string& remedy) {
  std::deque<Markup> trees;
  for (const Source& file : files) trees.emplace_back(file, "sedML", "SED-ML");
  const std::vector<Task> tasks = tasks_of(trees);
  if (tasks.empty()) trees[0].fail(trees[0].root(), "this SED-ML has no task", remedy);
  std::vector<const Task*> wanted, runnable;
  std::vector<std::string> names, warnings;
  for (const Task& one : tasks) {
    const auto obstacle = one.obstacle();
    if (!obstacle) names.push_back(one.name);
    if (!task.empty() && one.name != task) continue;
    (obstacle ? wanted : runnable).push_back(&one);
    if (obstacle)
      warnings.push_back(fmt::format("the task {} is not run: SED-ML's {} is not supported",
                                     quote(one.name), obstacle->second));
  }
  if (runnable.empty() && !wanted.empty()) {
    const auto [element, what] = wanted[0]->obstacle().value();
    wanted[0]->sedml->fail(element, "SED-ML's " + what + " is not supported", remedy);
  }
  if (runnable.empty())
    refuse(option("model") + ": there is no time course " + quote(task), suggestion(task, names));
  if (runnable.size() > 1) {
    refuse(fmt::format("{} has several time courses: {}", quote(files[0].name()),
                       printable(in_words(names))),
           "choose one with " + option("model", printable(names[0])));
  }
  return sbml::flattened(CourseWriter(*runnable[0], neighbours, std::move(warnings)).write(),
                         neighbours);
}

}  // namespace odesmith::combine
