#include "report/picture.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace odesmith {
namespace {

constexpr double digit_width = 7.6, exponent_letter_width = 5.2, note_letter_width = 6;

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      default: result += c;
    }
  }
  return result;
}

std::string shortened(std::string_view text) {
  std::size_t end = 0;
  for (std::size_t count = 0; count < longest_label && end < text.size(); ++count)
    end += first_character(text.substr(end)).bytes;
  return escaped(text.substr(0, end)) + (end < text.size() ? "…" : "");
}

void Picture::add_title(std::string_view title) {
  if (title.empty()) return;
  body += fmt::format(R"(<text x="{}" y="28" font-size="15" font-weight="bold">{}</text>)"
                      "\n",
                      plot_left, escaped(title));
}

void Picture::add_note(std::string_view note, bool warns) {
  if (note.empty()) return;
  height += line_height;
  width =
      std::max(width, plot_left + note_letter_width * static_cast<double>(character_count(note)));
  body += fmt::format(R"(<text x="{}" y="{}" fill="{}">{}</text>)"
                      "\n",
                      plot_left, height - 10, warns ? "#a33" : "#555", escaped(note));
}

void Picture::add_label(double x, double y, std::string_view text) {
  body += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle" font-size="13">{}</text>)"
                      "\n",
                      x, y, shortened(text));
}

void Picture::add_upright_label(double x, double y, std::string_view text) {
  body += fmt::format(
      R"svg(<text transform="translate({} {}) rotate(-90)" text-anchor="middle" font-size="13">{}</text>)svg"
      "\n",
      x, y, shortened(text));
}

// Renderers disagree on how to anchor a text with a tspan. So an exponent is a text of its own,
// which starts where the number before it ends.
void Picture::add_tick(double x, double y, const Tick& tick, Anchor anchor) {
  const auto add = [&](double at, double line, std::string_view look, const std::string& text) {
    body += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", at, line, look, text);
  };
  if (!tick.exponent) {
    constexpr std::array names{"start", "middle", "end"};
    return add(x, y, fmt::format("text-anchor=\"{}\"", names.at(static_cast<std::size_t>(anchor))),
               tick.label);
  }
  const std::string exponent =
      (*tick.exponent < 0 ? "−" : "") + std::to_string(std::abs(*tick.exponent));
  const double before = digit_width * static_cast<double>(character_count(tick.label));
  const double after = exponent_letter_width * static_cast<double>(character_count(exponent));
  const double joint = x + before - static_cast<double>(anchor) / 2 * (before + after);
  add(joint, y, R"(text-anchor="end")", tick.label);
  add(joint, y - 5, R"(font-size="9")", exponent);
}

std::string to_svg(std::string_view title, std::span<const Picture> pictures) {
  double width = 0;
  double height = 0;
  std::string body;
  for (const Picture& picture : pictures) {
    body += height == 0
                ? picture.body
                : fmt::format("<g transform=\"translate(0 {})\">\n{}</g>\n", height, picture.body);
    width = std::max(width, picture.width);
    height += picture.height;
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" )"
      R"(font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#222">)"
      "\n"
      R"(<title>{2}</title>)"
      "\n"
      R"(<rect width="{0}" height="{1}" fill="white"/>)"
      "\n{3}</svg>\n",
      width, height, escaped(title), body);
}

}  // namespace odesmith
