#include "formats/sbml/markup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>

#include "base/text.hpp"

namespace odesmith::sbml {
namespace {

Span span_at(const Source& source, std::ptrdiff_t offset, std::size_t size) {
  const std::size_t end = source.text().size();
  const std::size_t begin = std::min(static_cast<std::size_t>(std::max(offset, {})), end);
  return source.span(begin, std::min(begin + size, end));
}

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

struct TextWriter : pugi::xml_writer {
  void write(const void* data, std::size_t size) override {
    text.append(static_cast<const char*>(data), size);
  }
  std::string text;
};

}  // namespace

std::string_view name_of(Element element) { return without_prefix(element.name()); }

std::string_view prefix_of(std::string_view qualified_name) {
  const std::size_t colon = qualified_name.find(':');
  return qualified_name.substr(0, colon == std::string_view::npos ? 0 : colon);
}

std::string_view namespace_of(std::string_view prefix, Element scope) {
  const std::string declaration = prefix.empty() ? "xmlns" : "xmlns:" + std::string(prefix);
  for (; scope; scope = scope.parent()) {
    if (const auto found = scope.attribute(declaration.c_str())) return found.value();
  }
  return {};
}

std::vector<Element> children(Element parent, std::string_view name) {
  std::vector<Element> list;
  for (const Element one : parent) {
    if (one.type() == pugi::node_element && (name.empty() || name_of(one) == name))
      list.push_back(one);
  }
  return list;
}

Element child(Element parent, std::string_view name) {
  return parent.find_child([&](Element one) { return name_of(one) == name; });
}

pugi::xml_attribute attribute(Element element, std::string_view name) {
  return element.find_attribute(
      [&](pugi::xml_attribute one) { return without_prefix(one.name()) == name; });
}

void set_attribute(Element element, const char* name, const std::string& value) {
  pugi::xml_attribute known = element.attribute(name);
  (known ? known : element.append_attribute(name)).set_value(value.c_str());
}

std::optional<double> xml_number(std::string_view text) {
  text = trim(text);
  if (const auto finite = parse_number(text)) return finite;
  if (lower_case(text) == "nan") return std::numeric_limits<double>::quiet_NaN();
  const bool is_negative = text.starts_with('-');
  if (!is_infinity(text.substr(is_negative ? 1 : 0))) return std::nullopt;
  return (is_negative ? -1 : 1) * std::numeric_limits<double>::infinity();
}

Markup::Markup(Source source, std::string_view root_name, std::string_view format, Use use)
    : source_(std::move(source)) {
  const unsigned kept = use == Use::editing ? pugi::parse_comments | pugi::parse_ws_pcdata : 0;
  const pugi::xml_parse_result parsed =
      document_.load_buffer(source_.text().data(), source_.text().size(),
                            pugi::parse_default | pugi::parse_doctype | kept, pugi::encoding_utf8);
  if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
  for (const Element node : document_) {
    if (node.type() == pugi::node_doctype)
      fail(node, fmt::format("{} has no DOCTYPE and no entities", format),
           "delete this declaration");
  }
  if (!root()) {
    refuse(source_.span(0, 0), fmt::format("this is not an {} file", format),
           fmt::format("it has no <{}> element", root_name));
  }
  if (name_of(root()) != root_name) {
    fail(root(), fmt::format("this XML file is not {}", format),
         fmt::format("its first element should be <{}>", root_name));
  }
  if (!parsed) {
    refuse(span_at(source_, parsed.offset, 0),
           "this is not valid XML: " + lower_case(parsed.description()));
  }
  if (const std::vector<Element> roots = children(document_); roots.size() > 1)
    fail(roots[1], "this is not valid XML: it goes on after its first element has ended");
  limit_nesting(max_depth, PTRDIFF_MAX);
}

Span Markup::span(Element element) const {
  return span_at(source_, element.offset_debug(), std::string_view(element.name()).size());
}

void Markup::fail(Element element, std::string_view message, std::string_view hint) const {
  refuse(span(element), message, hint);
}

void Markup::limit_nesting(std::size_t depth, std::ptrdiff_t width) const {
  const auto visit = [&](const auto& self, Element element, std::size_t level) -> void {
    if (level > depth || (width < PTRDIFF_MAX && name_of(element) == "apply" &&
                          std::distance(element.begin(), element.end()) > width))
      fail(element, "this formula is too deep or too long", "split it with assignment rules");
    for (Element one = element.first_child(); one; one = one.next_sibling())
      self(self, one, level + 1);
  };
  visit(visit, root(), 1);
}

std::string Markup::text(Element element, const char* name) const {
  const std::string_view value = trim(element.attribute(name).value());
  if (value.empty())
    fail(element, fmt::format("this {} needs the attribute '{}'", quote(name_of(element)), name));
  return std::string(value);
}

std::optional<double> Markup::number(Element element, const char* name) const {
  const pugi::xml_attribute given = element.attribute(name);
  if (!given) return std::nullopt;
  if (const auto value = xml_number(given.value())) return value;
  fail(element, fmt::format("'{}' is {} here, which is not a number", name, quote(given.value())),
       "write decimals with a point, and no unit");
}

bool Markup::flag(Element element, const char* name, std::optional<bool> otherwise) const {
  if (otherwise && !element.attribute(name)) return *otherwise;
  const std::string word = lower_case(text(element, name));
  if (word != "true" && word != "1" && word != "false" && word != "0")
    fail(element, fmt::format("'{}' is {} here, and must be true or false", name, quote(word)));
  return word == "true" || word == "1";
}

std::string Markup::written(bool indented) const {
  TextWriter writer;
  writer.text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  for (const Element node : document_) {
    node.print(writer, "  ", indented ? pugi::format_indent : pugi::format_raw,
               pugi::encoding_utf8);
    if (!indented) writer.text += '\n';
  }
  return std::move(writer.text);
}

}  // namespace odesmith::sbml
