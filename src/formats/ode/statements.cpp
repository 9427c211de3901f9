#include "formats/ode/statements.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace odesmith::ode {
namespace {

bool reads_derivative(const Equation& equation) {
  const auto is_primed = [](const Item& item) { return item.primes > 0; };
  const auto left = std::span(equation.left.items);
  const bool defines_name = classify(equation.left).shape < LeftSide::Shape::zero;
  return std::ranges::any_of(equation.right.items, is_primed) ||
         std::ranges::any_of(left.first(left.size() - (defines_name ? 1 : 0)), is_primed);
}

}  // namespace

Statements::Statements(const Syntax& syntax) : equations_(syntax.equations) {
  for (const Equation& first : equations_)
    shapes_.insert(shapes_.end(), 1 + first.copies.count, classify(first.left).shape);
}

void Statements::for_each(Shape first, Shape last, const Visitor& visit) const {
  std::size_t place = 0;
  for (const Equation& original : equations_) {
    for (std::size_t copy = 0; copy <= original.copies.count; ++copy, ++place) {
      if (shapes_[place] < first || shapes_[place] > last) continue;
      const EquationRef lasting(original, copy);
      const auto equation = lasting.write_out();
      visit({*equation, classify(equation->left), lasting, place});
    }
  }
}

std::size_t Statements::count(Shape shape) const {
  return static_cast<std::size_t>(std::ranges::count(shapes_, shape));
}

std::vector<Primed> Statements::implicit_states() const {
  if (std::ranges::none_of(equations_, reads_derivative)) return {};
  std::set<std::string_view> defined;
  std::set<std::string_view> started;
  for_each(Shape::name, Shape::history, [&](const Statement& one) {
    (one.side.shape < Shape::at_time ? defined : started).insert(one.side.name);
  });
  std::vector<Primed> list;
  std::map<std::string_view, std::size_t> places;
  for_each(Shape::name, Shape::implicit, [&](const Statement& one) {
    if (one.side.shape == Shape::at_time || one.side.shape == Shape::history) return;
    const bool is_implicit = one.side.shape >= Shape::zero;
    for (const Expression* side : {&one.equation.left, &one.equation.right}) {
      for (const Item& item : side->items) {
        if (item.primes == 0 || defined.contains(item.text)) continue;
        if (!is_implicit && !started.contains(item.text)) continue;
        const auto [place, added] = places.try_emplace(item.text, list.size());
        if (added) list.push_back({item.text, 0, item.span});
        list[place->second].primes = std::max(list[place->second].primes, item.primes);
      }
    }
  });
  return list;
}

}  // namespace odesmith::ode
