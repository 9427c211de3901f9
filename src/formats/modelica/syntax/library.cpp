#include "formats/modelica/syntax/library.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "base/text.hpp"

namespace odesmith::modelica {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view predefined_text = R"(
type Real end Real; type Integer end Integer; type Boolean end Boolean; type String end String;
type StateSelect = enumeration(never, avoid, default, prefer, always);
type AssertionLevel = enumeration(warning, error);
class ExternalObject end ExternalObject;
// The package ModelicaServices, as it is distributed with that tool, calls these.
package OpenModelica
  package Scripting
    function uriToFilename input String uri; output String file; external "builtin"; end uriToFilename;
  end Scripting;
  package Internal package Architecture
    function integerMax output Integer n = 2147483647; end integerMax;
  end Architecture; end Internal;
end OpenModelica;
)";

fs::path normal(const fs::path& path) {
  std::error_code ignored;
  const fs::path result = fs::absolute(path, ignored).lexically_normal();
  return result.has_filename() ? result : result.parent_path();
}

// It stays relative if it can, since messages show it.
fs::path folder_above(const fs::path& path) {
  const fs::path above = (path / "..").lexically_normal();
  return above.has_filename() ? above : above.parent_path();
}

bool is_package(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_regular_file(folder / "package.mo", ignored);
}

const Element* element_named(const Class& owner, std::string_view name) {
  const auto place =
      std::ranges::find(owner.elements, name, [](const Element& one) { return one.modifier.name; });
  return place == owner.elements.end() ? nullptr : &*place;
}

}  // namespace

Library::Library(std::string encoding)
    : encoding_(std::move(encoding)),
      predefined_(&read({"the predefined types", predefined_text})) {
  for (Element& element : predefined_->classes.elements) element.definition->is_predefined = true;
  const char* const paths = std::getenv("MODELICAPATH");
  for (const auto part : std::views::split(std::string_view(paths == nullptr ? "" : paths), ':')) {
    if (part.empty()) continue;
    const fs::path folder(part.begin(), part.end());
    roots_.push_back(is_package(folder) ? folder_above(folder) : folder);
  }
}

StoredDefinition& Library::read(const Source& source) {
  return definitions_.emplace_back(parse(sources_.emplace_back(source)));
}

const StoredDefinition& Library::open(const Source& source) {
  StoredDefinition& definition = read(source);
  const fs::path file = source.name();
  fs::path folder = folder_above(file);
  if (file.filename() == "package.mo" && definition.classes.elements.size() == 1) {
    definition.classes.elements[0].definition->folder = folder;
    folder = folder_above(folder);
  }
  if (!definition.within.path.empty() && is_package(folder)) {
    files_[normal(file)] = &definition;
    for (std::size_t up = 0; up < definition.within.path.size(); ++up)
      folder = folder_above(folder);
  } else {
    // A file that has left its package stands alone.
    definition.within.path.clear();
    top_.elements = definition.classes.elements;
  }
  roots_.insert(roots_.begin(), folder);
  return definition;
}

void Library::open(const fs::path& folder) { roots_.insert(roots_.begin(), folder); }

// A library's name may have its version after it. Of several versions, the last by name is taken.
const Library::Listing& Library::listing(const fs::path& folder) {
  const auto [place, added] = listings_.try_emplace(folder);
  if (!added) return place->second;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path path = entry->path().lexically_normal();
    const bool is_file = path.extension() == ".mo";
    if (is_file ? path.stem() == "package" : !is_package(path)) continue;
    const std::string name = (is_file ? path.stem() : path.filename()).string();
    fs::path& known = place->second[name.substr(0, name.find(' '))];
    known = std::max(known, is_file ? path : path / "package.mo");
  }
  return place->second;
}

const Element* Library::read_class(const fs::path& file, std::string_view name) {
  StoredDefinition*& definition = files_[normal(file)];
  if (definition == nullptr) definition = &read(Source::read(file, encoding_));
  const Element* element = element_named(definition->classes, name);
  if (element != nullptr && file.filename() == "package.mo")
    element->definition->folder = file.parent_path();
  return element;
}

const Element& Library::built_in() {
  if (built_in_ == nullptr)
    built_in_ = read({"the built-in library", built_in_library()}).classes.elements.data();
  return *built_in_;
}

bool Library::is_built_in(const Class& type) const {
  return built_in_ != nullptr && type.span.file == built_in_->text.file;
}

const Element* Library::stored(const Class& owner, std::string_view name) {
  if (&owner != &top_ && owner.folder.empty()) return nullptr;
  for (const fs::path& folder :
       &owner == &top_ ? std::span<const fs::path>(roots_) : std::span(&owner.folder, 1)) {
    const Listing& files = listing(folder);
    const auto place = files.find(name);
    if (place == files.end()) continue;
    if (const Element* element = read_class(place->second, name)) return element;
  }
  if (&owner == &top_) return name == "Modelica" ? &built_in() : nullptr;
  // Each version of the Standard Library has only one of the two packages of units.
  const bool lacks_units = owner.name == "Modelica" && (name == "Units" || name == "SIunits");
  return lacks_units ? element_named(*built_in().definition, name) : nullptr;
}

std::vector<std::string> Library::stored_names(const Class& owner) {
  std::vector<std::string> names;
  if (&owner != &top_ && owner.folder.empty()) return names;
  for (const fs::path& folder :
       &owner == &top_ ? std::span<const fs::path>(roots_) : std::span(&owner.folder, 1)) {
    for (const auto& [name, file] : listing(folder)) names.push_back(name);
  }
  return names;
}

fs::path Library::folder_of(std::string_view name) {
  const Element* element = element_named(top_, name);
  if (element == nullptr) element = stored(top_, name);
  return element == nullptr ? fs::path() : element->definition->folder;
}

}  // namespace odesmith::modelica
