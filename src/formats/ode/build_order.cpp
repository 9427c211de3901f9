#include "formats/ode/build_order.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace odesmith::ode {
namespace {

// One level of the search, kept on the heap because chains can be very long.
struct Waiting {
  std::size_t place;
  std::shared_ptr<const Equation> equation;
  std::vector<std::size_t> needs;
  std::size_t next = 0;
};

[[noreturn]] void refuse_circle(Scope& scope, std::span<const Waiting> path, std::size_t start) {
  std::vector<std::size_t> circle;
  for (auto one = std::ranges::find(path, start, &Waiting::place); one != path.end(); ++one)
    circle.push_back(one->place);
  std::ranges::sort(circle);
  std::vector<std::string> others;
  for (const std::size_t other : std::span(circle).subspan(1))
    others.push_back(quote(scope.definitions()[other].key));
  const Definition& first = scope.definitions()[circle[0]];
  refuse(first.span,
         quote(first.key) + " is defined in terms of itself" +
             (others.empty() ? "" : ", through " + in_words(others)),
         "to have such an equation solved, write it as 0 = ... and give the unknown an initial "
         "value");
}

}  // namespace

void build_in_order(Scope& scope, const std::function<void(Definition&, const Equation&)>& build) {
  enum class Stage : std::uint8_t { untouched, waiting, built };
  auto& definitions = scope.definitions();
  std::vector<Stage> stages(definitions.size());
  std::vector<Waiting> path;
  const auto enter = [&](std::size_t place) {
    const Definition& definition = definitions[place];
    if (stages[place] == Stage::waiting) refuse_circle(scope, path, place);
    if (stages[place] == Stage::built || !definition.equation) return;
    stages[place] = Stage::waiting;
    const auto equation = definition.equation.write_out();
    path.push_back({place, equation, scope.needs(definition, equation->right.items)});
  };
  for (std::size_t root = 0; root < definitions.size(); ++root) {
    enter(root);
    while (!path.empty()) {
      Waiting& last = path.back();
      if (last.next < last.needs.size()) {
        enter(last.needs[last.next++]);
        continue;
      }
      build(definitions[last.place], *last.equation);
      stages[last.place] = Stage::built;
      path.pop_back();
    }
  }
}

}  // namespace odesmith::ode
