#include "formats/ode/text.hpp"

#include "base/text.hpp"

namespace odesmith::ode {
namespace {

struct Phrase {
  std::string text;
  Precedence level = Precedence::atom;

  std::string within(Precedence outer) && {
    return level < outer ? "(" + text + ")" : std::move(text);
  }
};

Phrase joined(const Item& item, std::span<Phrase> parts) {
  using enum Precedence;
  const auto part = [&](std::size_t k, Precedence outer) {
    return std::move(parts[k]).within(outer);
  };
  if (item.kind == Item::Kind::number)
    return {exact_digits(item.number), item.number < 0 ? sum : atom};
  const bool is_operator = item.kind == Item::Kind::operation;
  if (is_operator && item.text == "if")
    return {"if " + part(0, either) + " then " + part(1, either) + " else " + part(2, none), none};
  if (is_operator && item.text == "not") return {"not " + part(0, negation), negation};
  if (is_operator && item.text == "negate") return {"-" + part(0, product), sum};
  if (const Precedence level = precedence_of(item.text); is_operator && level != none) {
    if (level == power) return {part(0, atom) + "^" + part(1, atom), power};
    std::string text = part(0, level == comparison ? tighter(level) : level);
    ((text += ' ') += item.text) += ' ';
    text += part(1, item.text == "*" ? level : tighter(level));
    return {std::move(text), level};
  }
  std::string text = std::string(item.text) + std::string(item.primes, '\'');
  for (std::size_t k = 0; k < parts.size(); ++k) text += (k == 0 ? "(" : ", ") + part(k, none);
  return {parts.empty() ? text : text + ")"};
}

}  // namespace

std::string text_of(std::span<const Item> items) {
  std::vector<Phrase> stack;
  for (const Item& item : items) {
    Phrase phrase = joined(item, std::span(stack).last(item.arguments));
    stack.resize(stack.size() - item.arguments);
    stack.push_back(std::move(phrase));
  }
  return std::move(stack.back().text);
}

}  // namespace odesmith::ode
