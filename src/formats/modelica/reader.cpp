#include "formats/modelica/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "formats/modelica/flat/flatten.hpp"
#include "model/annotate.hpp"

namespace odesmith::modelica {
namespace {

struct Candidate {
  std::string name;
  const Class* type;
  bool is_inside_model;
};

bool is_model(std::string_view kind) {
  return kind == "model" || kind == "block" || kind == "class";
}

void gather_models(const Class& owner, const std::string& prefix, bool is_inside_model,
                   std::vector<Candidate>& models, std::vector<std::string_view>& used) {
  for (const Extends& clause : owner.bases) used.push_back(clause.base.path.back());
  for (const Element& element : owner.elements) {
    if (!element.definition) {
      used.push_back(element.type.path.back());
      continue;
    }
    const Class& nested = *element.definition;
    const std::string name = prefix + std::string(nested.name);
    if (is_model(nested.kind) && !nested.is_partial)
      models.push_back({name, &nested, is_inside_model});
    gather_models(nested, name + ".", is_inside_model || is_model(nested.kind), models, used);
  }
}

// The full name. One with dots that the file does not hold may lie in a library.
std::string choose_model(const Source& source, const StoredDefinition& file,
                         const std::string& name) {
  std::vector<Candidate> models;
  std::vector<std::string_view> used;
  std::string prefix;
  for (const std::string_view part : file.within.path) prefix += std::string(part) + ".";
  gather_models(file.classes, prefix, false, models, used);
  const auto names = [&] {
    std::vector<std::string> list(models.size());
    std::ranges::transform(models, list.begin(), &Candidate::name);
    return list;
  };
  const auto prefer = [&](const auto& test) {
    const bool any = std::ranges::any_of(models, test);
    if (any) std::erase_if(models, [&](const Candidate& one) { return !test(one); });
    return any;
  };
  if (name.empty()) {
    if (models.empty())
      refuse(quote(source.name()) + " holds no model", "write: model M ... end M;");
    prefer([](const Candidate& one) { return !one.is_inside_model; });
    prefer([](const Candidate& one) { return one.type->experiment.has_value(); });
    if (!models[0].type->experiment)
      prefer([&](const Candidate& one) { return std::ranges::count(used, one.type->name) == 0; });
  } else if (!prefer([&](const Candidate& one) { return one.name == name; }) &&
             !prefer([&](const Candidate& one) { return one.name.ends_with("." + name); })) {
    if (name.find('.') != std::string::npos) return name;
    refuse(
        fmt::format("{}: {} has no model {}", option("model"), quote(source.name()), quote(name)),
        suggestion(name, names()));
  }
  if (models.size() > 1) {
    refuse(quote(source.name()) + " holds several models: " + odesmith::in_words(names()),
           "choose one with " + option("model", "NAME"));
  }
  return models[0].name;
}

Member& find_model(Classes& classes, const std::string& name) {
  Instance* around = classes.top().instance;
  Member* member = nullptr;
  for (const auto piece : std::views::split(name, '.')) {
    const std::string_view part(piece.begin(), piece.end());
    if (member != nullptr) around = &classes.as_class(*member);
    member = classes.find_in(*around, part);
    if (member != nullptr && member->is_class()) continue;
    std::vector<std::string> names = classes.library.stored_names(around->syntax());
    for (const auto& one : around->members) {
      if (one->is_class() && std::ranges::count(names, one->name) == 0)
        names.emplace_back(one->name);
    }
    refuse(fmt::format("{}: {} has no class {}", option("model"),
                       around->parent == nullptr ? "the path" : quote(around->syntax().name),
                       quote(part)),
           classes.library.is_built_in(around->syntax())
               ? "put the folder that holds the Standard Library in MODELICAPATH"
               : suggestion(part, names));
  }
  return *member;
}

// Modelica Language Specification 3.6, section 18.4. A class's own values win over inherited ones.
void read_experiment(Evaluator& evaluator, Instance& top) {
  Equations& model = evaluator.flat.model;
  for (const auto& part : std::views::reverse(top.parts)) {
    if (!part->syntax->experiment) continue;
    for (const Modifier& setting : part->syntax->experiment->children) {
      const std::string_view name = setting.name;
      const bool is_size = name == "Interval" || name == "Tolerance";
      if (!setting.value || (!is_size && name != "StartTime" && name != "StopTime")) continue;
      const Span span = setting.value->span;
      const Id id = evaluator.scalar(*setting.value, {part.get()}, Base::real);
      const double value = evaluator.knowledge.value_now(id, span, "a setting");
      if (is_size && value <= 0) refuse(span, quote(name) + " must be above zero");
      if (name == "StartTime") model.start = evaluator.pinned(id, span, "a setting");
      if (name == "StopTime") model.to = id;
      if (name == "Interval") model.every = value;
      if (name == "Tolerance") model.rtol = value;
    }
  }
}

ParsedModel read_model(Library& library, const std::string& name) {
  Classes classes(library);
  Member& chosen = find_model(classes, name);
  const std::unique_ptr<Instance> top =
      classes.instantiate(chosen, {.use = Instance::Use::component, .parent = chosen.owner});
  if (!is_model(top->kind) || top->is_partial)
    refuse(chosen.span(), fmt::format("{} is {}, so it cannot be simulated", quote(name),
                                      top->is_partial ? "partial" : "a " + std::string(top->kind)));
  classes.model = top.get();

  Equations model{.class_name = name,
                  .time = {.name = top->index.contains("t") ? "time" : "t", .unit = "s"}};
  model.source = *std::ranges::find(library.sources(), chosen.span().file,
                                    [](const Source& one) { return one.span(0, 0).file; });
  FlatModel flat(model);
  Evaluator evaluator(classes, flat);
  read_experiment(evaluator, *top);
  flatten(evaluator, *top);
  share_start_values(flat);
  separate_discrete_variables(flat);
  if (!model.to && model.inputs.empty()) model.to = model.graph.constant(model.start + 1);
  model.libraries = library.sources();
  annotate(model, flat.dae);
  fold_pinned_parameters(flat);
  offer_preferred_states(flat);
  return {.model = std::move(model), .dae = std::move(flat.dae)};
}

}  // namespace

ParsedModel read(const Source& source, const std::string& name, const std::string& encoding) {
  Library library(encoding);
  const StoredDefinition& file = library.open(source);
  return read_model(library, choose_model(source, file, name));
}

ParsedModel read_folder(const std::filesystem::path& folder, const std::string& name,
                        const std::string& encoding) {
  if (name.empty())
    refuse(quote(folder.string()) + " is a folder",
           "if it holds Modelica libraries, name a model with " + option("model", "Library.Model"));
  Library library(encoding);
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(folder / "package.mo", ignored)) {
    library.open(folder);
    return read_model(library, name);
  }
  // The name may start within that package.
  const StoredDefinition& package = library.open(Source::read(folder / "package.mo", encoding));
  std::string prefix;
  for (const std::string_view part : package.within.path) prefix += std::string(part) + ".";
  for (const Element& element : package.classes.elements)
    prefix += std::string(element.modifier.name) + ".";
  const std::string first = name.substr(0, name.find('.'));
  const bool is_full =
      prefix.starts_with(first + ".") || library.stored(library.top(), first) != nullptr;
  return read_model(library, is_full && first != name ? name : prefix + name);
}

}  // namespace odesmith::modelica
