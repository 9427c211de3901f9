#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "formats/modelica/syntax/syntax.hpp"

namespace odesmith::modelica {

/// Classes in files and folders (Modelica Language Specification 3.6, section 13.4). A file is read
/// when one of its classes is first asked for.
class Library {
 public:
  explicit Library(std::string encoding);

  /// Makes the classes of a file available, with the package that it lies in and the libraries
  /// beside that.
  const StoredDefinition& open(const Source& source);
  /// The same for a package's folder, or a folder of libraries.
  void open(const std::filesystem::path& folder);

  /// The class without a name that holds all others.
  const Class& top() const { return top_; }
  const Class& predefined() const { return predefined_->classes; }
  /// A class of `owner` that is stored apart from it.
  const Element* stored(const Class& owner, std::string_view name);
  std::vector<std::string> stored_names(const Class& owner);
  bool is_built_in(const Class& type) const;

  /// The folder of the top-level package `name`, if it has one.
  std::filesystem::path folder_of(std::string_view name);
  const std::vector<Source>& sources() const { return sources_; }

 private:
  using Listing = std::map<std::string, std::filesystem::path, std::less<>>;

  StoredDefinition& read(const Source& source);
  const Element* read_class(const std::filesystem::path& file, std::string_view name);
  const Listing& listing(const std::filesystem::path& folder);
  const Element& built_in();

  std::string encoding_;
  std::vector<std::filesystem::path> roots_;  // Where top-level classes are sought, in order.
  Class top_;
  std::deque<StoredDefinition> definitions_;
  std::vector<Source> sources_;
  std::map<std::filesystem::path, StoredDefinition*> files_;
  std::map<std::filesystem::path, Listing> listings_;
  StoredDefinition* predefined_;
  const Element* built_in_ = nullptr;
};

/// The text of a package `Modelica` with units, constants and elementary functions.
std::string built_in_library();

}  // namespace odesmith::modelica
