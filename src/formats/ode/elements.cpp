#include "formats/ode/elements.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/elements.hpp"
#include "base/text.hpp"

namespace odesmith::ode {
namespace {

constexpr std::size_t min_shared_terms = 100;
constexpr std::size_t max_written = 10'000'000;  // They take about 1 GB.

void require_room(std::size_t written, Span span) {
  if (written > max_written)
    refuse(span, "written out, the arrays have more than 10 million names, numbers and signs");
}

bool mentions(const Item& item, const Bindings& bindings) {
  if (std::ranges::count(bindings, item.text, &Binding::name) > 0) return true;
  if (item.nested == nullptr) return false;
  const auto has_one = [&](const Expression& part) {
    return std::ranges::any_of(part.items,
                               [&](const Item& one) { return mentions(one, bindings); });
  };
  return std::ranges::any_of(item.nested->parts, has_one) ||
         std::ranges::any_of(item.nested->ranges, [&](const Range& range) {
           return has_one(range.first) || has_one(range.last);
         });
}

std::string in_indices(std::size_t count) {
  return count == 0 ? "no index" : count == 1 ? "one index" : fmt::format("{} indices", count);
}

}  // namespace

void Elements::declare(std::string_view array, std::span<const long> indices, Span span) {
  const auto [place, added] = arrays_.try_emplace(array, Array{span, {}});
  auto& ranges = place->second.ranges;
  for (std::size_t k = 0; added && k < indices.size(); ++k)
    ranges.emplace_back(indices[k], indices[k]);
  if (ranges.size() != indices.size()) {
    refuse(
        span,
        fmt::format("{} has {} here, but {} on line {}", quote(array), in_indices(indices.size()),
                    in_indices(ranges.size()), place->second.span.line()),
        fmt::format("to treat all elements alike, write {}[i] and end with: for i in 1..n", array));
  }
  for (std::size_t k = 0; k < indices.size(); ++k)
    ranges[k] = {std::min(ranges[k].first, indices[k]), std::max(ranges[k].second, indices[k])};
  if (!indices.empty()) defined_.insert(*names_.insert(element_text(array, indices)).first);
}

Item Elements::named(Item item, std::span<const long> indices) {
  if (!indices.empty()) item.text = *names_.insert(element_text(item.text, indices)).first;
  item.nested = nullptr;
  return item;
}

Fault Elements::wrong_count(const Item& item, const Array& array) const {
  if (array.ranges.empty())
    return {item.span, quote(item.text) + " is not an array", "put a space before a unit"};
  const std::string takes =
      fmt::format("{} takes {}", quote(item.text), in_indices(array.ranges.size()));
  if (item.nested != nullptr) return {item.span, takes, "several indices are written u[i, j]"};
  return {item.span, takes,
          fmt::format("write {0}[i], {0}[i]' or sum({0}[i] for i in {1}..{2})", item.text,
                      array.ranges[0].first, array.ranges[0].second)};
}

Fault Elements::missing(const Item& item, std::span<const long> indices, const Array& array) const {
  std::string ranges;
  bool is_inside = true;
  for (std::size_t k = 0; k < indices.size(); ++k) {
    const auto [first, last] = array.ranges[k];
    ranges += fmt::format("{}{}..{}", k == 0 ? "" : ", ", first, last);
    is_inside &= indices[k] >= first && indices[k] <= last;
  }
  return {item.span,
          fmt::format("{} is {}{}", quote(element_text(item.text, indices)),
                      is_inside ? "never defined" : "out of range", for_indices(bindings_)),
          is_inside ? "give it a statement of its own"
                    : fmt::format("there is {}[{}]; define this element too, or pass it by with "
                                  "an 'if' on the indices",
                                  item.text, ranges)};
}

Elements::Pending Elements::write_name(const Item& item, std::vector<Item>& output) {
  if (const Binding* binding = find_binding(bindings_, item)) {
    output.push_back(binding->value ? count_item(*binding->value, item.span) : item);
    return nullptr;
  }
  output.push_back(item);
  const auto array = arrays_.find(item.text);
  if (array != arrays_.end() && array->second.ranges.size() != item.indices().size())
    return std::make_shared<Fault>(wrong_count(item, array->second));
  if (item.nested == nullptr) return nullptr;
  indices_.clear();
  if (auto fault = constants_.read_indices(item, bindings_, indices_))
    return std::make_shared<Fault>(std::move(*fault));
  output.back() = named(item, indices_);
  // A name that no statement defines is left to the scope, which knows what it may stand for.
  if (array == arrays_.end() || defined_.contains(output.back().text)) return nullptr;
  return std::make_shared<Fault>(missing(item, indices_, array->second));
}

Elements::Pending Elements::write_reduction(const Item& item, std::vector<Item>& output) {
  const std::size_t terms = constants_.count(item.nested->ranges, bindings_);
  require_room(written_ + terms * (item.nested->parts[0].items.size() + 1), item.span);
  Pending fault;
  double count = 0;
  constants_.for_each(item.nested->ranges, bindings_, [&] {
    Pending own = write(item.nested->parts[0].items, output);
    if (!fault) fault = std::move(own);
    if (++count > 1)
      output.push_back({Item::Kind::operation, reduction_operator(item.text), item.span, 2});
  });
  if (count > 0 && item.text == "mean") {
    output.push_back(count_item(count, item.span));
    output.push_back({Item::Kind::operation, "/", item.span, 2});
  }
  if (count > 0) return fault;
  output.push_back(count_item(item.text == "product" ? 1 : 0, item.span));
  if (item.text == "sum" || item.text == "product") return nullptr;
  return std::make_shared<Fault>(Fault{
      item.span, fmt::format("this {} has no terms{}", item.text, for_indices(bindings_)), ""});
}

Elements::Pending Elements::write_shared(const Item& item, std::vector<Item>& output) {
  if (shared_reductions == nullptr || bindings_.empty()) return write_reduction(item, output);
  const auto [known, is_new] = shared_.try_emplace(item.nested);
  std::optional<Item>& name = known->second;
  if (is_new && !mentions(item, bindings_) &&
      constants_.count(item.nested->ranges, bindings_) >= min_shared_terms) {
    Expression terms{.span = item.span};
    if (write_reduction(item, terms.items)) return write_reduction(item, output);
    const std::string text = fmt::format("{}#{}", item.text, item.span.begin);
    const Item made{Item::Kind::name, *names_.insert(text).first, item.span};
    shared_reductions->push_back({{{made}, item.span}, std::move(terms), {}, item.span});
    name = made;
  }
  if (!name) return write_reduction(item, output);
  output.push_back(*name);
  return nullptr;
}

// Keeps only what counts of an `if`, `and` or `or` whose condition is known. A condition on other
// parameters than sizes stays free to change, unless it guards an element that does not exist.
bool Elements::settle(std::span<const Item> items, const Item& item, std::span<Part> parts,
                      std::vector<Item>& output) {
  const bool is_if = item.text == "if";
  const bool guards =
      std::ranges::any_of(parts.subspan(1), [](const Part& part) { return !!part.fault; });
  if (!is_if && !(guards && (item.text == "and" || item.text == "or"))) return false;
  Constants::Reads reads;
  const auto condition = constants_.evaluate(
      items.subspan(parts[0].source, parts[1].source - parts[0].source), bindings_, reads);
  const bool holds = condition.number != 0;
  if (!condition.is_known() || !(guards || Constants::are_fixed(reads)) ||
      (!is_if && holds != (item.text == "or")))
    return false;
  Constants::fix(std::move(reads));
  const auto at = [&](const Part& part) {
    return output.begin() + static_cast<std::ptrdiff_t>(part.output);
  };
  if (is_if) {
    if (holds) output.erase(at(parts[2]), output.end());
    output.erase(at(parts[0]), at(parts[holds ? 1 : 2]));
    parts[0].fault = parts[holds ? 1 : 2].fault;
  } else {
    output.erase(at(parts[0]), output.end());
    output.push_back(count_item(holds ? 1 : 0, item.span));
  }
  return true;
}

Elements::Pending Elements::write(std::span<const Item> items, std::vector<Item>& output) {
  written_ += items.size() + 1;
  require_room(written_, items.back().span);
  std::vector<Part> stack;
  stack.reserve(items.size());
  for (std::size_t place = 0; place < items.size(); ++place) {
    const Item& item = items[place];
    if (item.arguments == 0) stack.push_back({place, output.size(), nullptr});
    const auto parts = std::span(stack).last(std::max<std::size_t>(item.arguments, 1));
    if (item.kind != Item::Kind::operation || !settle(items, item, parts, output)) {
      Pending own;
      if (item.kind == Item::Kind::list) {
        refuse(item.span, "a list must be the whole right side of a name",
               "write k = [1, 2, 3], and use k[i]");
      } else if (item.kind == Item::Kind::reduction) {
        own = write_shared(item, output);
      } else if (item.kind == Item::Kind::name || item.kind == Item::Kind::call) {
        own = write_name(item, output);
      } else {
        output.push_back(item);
      }
      const auto first = std::ranges::find_if(parts, [](const Part& part) { return !!part.fault; });
      parts[0].fault = first == parts.end() ? own : first->fault;
    }
    stack.resize(stack.size() + 1 - parts.size());
  }
  return stack.back().fault;
}

Expression Elements::expand(const Expression& expression) {
  Expression result{.span = expression.span};
  result.items.reserve(expression.items.size());
  if (const Pending fault = write(expression.items, result.items))
    refuse(fault->span, fault->message, fault->hint);
  return result;
}

}  // namespace odesmith::ode
