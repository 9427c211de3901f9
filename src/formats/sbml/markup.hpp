#pragma once

#include <pugixml.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.hpp"

namespace odesmith::sbml {

using Element = pugi::xml_node;

/// An element's name without its prefix.
std::string_view name_of(Element element);
/// The namespace that `prefix` stands for within `scope`.
std::string_view namespace_of(std::string_view prefix, Element scope);
std::string_view prefix_of(std::string_view qualified_name);

/// The elements within `parent`, or those of one name.
std::vector<Element> children(Element parent, std::string_view name = {});
Element child(Element parent, std::string_view name);
/// An attribute, whatever its prefix.
pugi::xml_attribute attribute(Element element, std::string_view name);
/// Gives an attribute a value, and adds it if it is new.
void set_attribute(Element element, const char* name, const std::string& value);

/// A number as XML writes it, with INF, -INF and NaN.
std::optional<double> xml_number(std::string_view text);

/// The tree of an XML file, with messages that show their place in it.
class Markup {
 public:
  static constexpr std::size_t max_depth = 2000;  // Formulas are read by recursion.
  enum class Use : std::uint8_t { reading, editing };

  /// Refuses text that is not XML, that has entities, or whose first element is not `root`.
  /// `format` is what messages call such a file. To edit, comments and spaces are kept.
  Markup(Source source, std::string_view root, std::string_view format, Use use = Use::reading);

  const Source& source() const { return source_; }
  Element root() const { return document_.document_element(); }
  Span span(Element element) const;
  [[noreturn]] void fail(Element element, std::string_view message,
                         std::string_view hint = {}) const;
  /// Refuses elements that lie deeper than `depth`, or that have more than `width` children.
  void limit_nesting(std::size_t depth, std::ptrdiff_t width) const;

  // These refuse an attribute that is not of their kind, or that is needed and missing.
  std::string text(Element element, const char* name) const;
  std::optional<double> number(Element element, const char* name) const;
  bool flag(Element element, const char* name, std::optional<bool> otherwise) const;

  /// The tree as it now is, in UTF-8.
  std::string written(bool indented = false) const;

 private:
  Source source_;
  pugi::xml_document document_;
};

}  // namespace odesmith::sbml
