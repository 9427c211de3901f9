#include "formats/ode/left_side.hpp"

#include <algorithm>

#include "formats/builtins.hpp"

namespace odesmith::ode {
namespace {

using Shape = LeftSide::Shape;

bool is_plain_name(const Item& item) {
  return item.kind == Item::Kind::name && item.primes == 0 && item.text != "pi" && item.text != "π";
}

bool is_argument(const Item& item) {
  return is_plain_name(item) && item.nested == nullptr && !item.text.ends_with(']');
}

bool is_variable(const Item& item) { return is_plain_name(item) || item.primes > 0; }

bool is_differential(const Item& item) {
  return is_plain_name(item) && item.text.size() > 1 && item.text[0] == 'd';
}

// Whether no operation among the items takes an argument from before them.
bool is_whole(std::span<const Item> items) {
  std::size_t values = 0;
  for (const Item& item : items) {
    if (item.arguments > values) return false;
    values += 1 - item.arguments;
  }
  return true;
}

// Leibniz's notation is dx/dt, and d2x/dt2 or d2x/dt^2 for higher orders.
std::optional<LeftSide> leibniz(std::span<const Item> items) {
  const bool with_power =
      items.size() == 5 && items[2].kind == Item::Kind::number && items[3].text == "^";
  if ((items.size() != 3 && !with_power) || items.back().text != "/" ||
      !is_differential(items[0]) || !is_differential(items[1])) {
    return std::nullopt;
  }
  std::string_view name = items[0].text.substr(1);
  std::string_view variable = items[1].text.substr(1);
  const char digit = name[0];
  if (digit < '0' || digit > '9') {
    return with_power ? std::nullopt : std::optional(LeftSide{Shape::rate, name, 1, {variable}});
  }
  const auto order = static_cast<std::size_t>(digit - '0');
  const bool agrees = with_power ? items[2].number == static_cast<double>(order)
                                 : variable.size() > 1 && variable.back() == digit;
  if (!agrees || order == 0 || name.size() == 1) return std::nullopt;
  name.remove_prefix(1);
  if (!with_power) variable.remove_suffix(1);
  return LeftSide{Shape::rate, name, order, {variable}};
}

}  // namespace

LeftSide classify(const Expression& left) {
  const std::span<const Item> items = left.items;
  const Item& head = items.back();
  if (head.kind == Item::Kind::number && head.number == 0) return {Shape::zero};
  if (head.kind == Item::Kind::name)
    return {head.primes > 0 ? Shape::rate : Shape::name, head.text, head.primes};
  if (head.kind != Item::Kind::call) return leibniz(items).value_or(LeftSide{Shape::implicit});

  const auto inside = items.first(items.size() - 1);
  LeftSide side{Shape::implicit, head.text, head.primes};
  if (std::ranges::all_of(inside, is_argument) && (head.primes == 0 || head.arguments == 1)) {
    side.shape = head.primes > 0 ? Shape::rate : Shape::function;
    for (const Item& argument : inside) side.arguments.push_back(argument.text);
  } else if (head.arguments == 1 && inside.size() > 2 && is_plain_name(inside[0]) &&
             (inside.back().text == "<" || inside.back().text == "<=") &&
             find_builtin(head.text) == nullptr && is_whole(inside.subspan(1, inside.size() - 2))) {
    side.shape = Shape::history;
    side.arguments = {inside[0].text};
    side.time = inside.subspan(1, inside.size() - 2);
  } else if (head.arguments == 1 &&
             (find_builtin(head.text) == nullptr || std::ranges::none_of(inside, is_variable))) {
    side.shape = Shape::at_time;
    side.time = inside;
  }
  return side;
}

}  // namespace odesmith::ode
