#include "report/check_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/elements.hpp"
#include "base/text.hpp"
#include "report/tables.hpp"

namespace odesmith {
namespace {

using CheckRows = std::vector<std::vector<std::string>>;

constexpr std::size_t most_listed = 6;  // Of the elements of one array.

// The items in their order, but an array's elements where its first one stands. Those of a long
// array are one group.
template <class Item, class KeyOf>
std::vector<std::vector<const Item*>> by_array(const std::vector<Item>& items,
                                               const KeyOf& key_of) {
  std::map<std::string, std::vector<const Item*>> arrays;
  for (const Item& item : items) arrays[key_of(item)].push_back(&item);
  std::vector<std::vector<const Item*>> groups;
  for (const Item& item : items) {
    const std::vector<const Item*>& all = arrays[key_of(item)];
    if (all[0] != &item) continue;
    if (all.size() > most_listed) {
      groups.push_back(all);
    } else {
      for (const Item* element : all) groups.push_back({element});
    }
  }
  return groups;
}

// "u[1..9,1..3](0)"
template <class Item>
std::string name_of_group(const std::vector<const Item*>& group) {
  const std::string& first = group[0]->name;
  if (group.size() == 1) return first;
  std::vector<long> least = array_member(first).indices;
  std::vector<long> greatest = least;
  for (const Item* item : group) {
    const std::vector<long> indices = array_member(item->name).indices;
    for (std::size_t k = 0; k < std::min(indices.size(), least.size()); ++k) {
      least[k] = std::min(least[k], indices[k]);
      greatest[k] = std::max(greatest[k], indices[k]);
    }
  }
  std::string name;
  std::size_t k = 0;
  bool is_inside = false;
  for (const char c : first) {
    if (c == ']') is_inside = false;
    if (!is_inside || c == ',') name += c;
    if ((c != '[' && !(is_inside && c == ',')) || k == least.size()) continue;
    is_inside = true;
    name += fmt::format("{}..{}", least[k], greatest[k]);
    ++k;
  }
  return name;
}

template <class Item, class Member>
std::string range_of_group(const std::vector<const Item*>& group, Member member, int digits) {
  std::vector<double> values;
  for (const Item* item : group) {
    if (const std::optional<double> value = item->*member) values.push_back(*value);
  }
  if (values.empty()) return "-";
  const auto [least, greatest] = std::ranges::minmax(values);
  const std::string low = fmt::format("{:.{}g}", least, digits);
  const std::string high = fmt::format("{:.{}g}", greatest, digits);
  return low == high ? low : low + " to " + high;
}

template <class Item>
std::string array_and_unit(const Item& item) {
  return array_member(item.name).array + " " + item.unit;
}

CheckRows variable_rows(const std::string& heading, const std::vector<Check::Variable>& list) {
  CheckRows rows{{heading, "unit", "scale", "atol", "scale from"}};
  for (const auto& group : by_array(list, array_and_unit<Check::Variable>)) {
    const bool are_alike = std::ranges::all_of(group, [&](const Check::Variable* one) {
      return scale_origin(*one) == scale_origin(*group[0]);
    });
    rows.push_back({name_of_group(group), group[0]->unit,
                    range_of_group(group, &Check::Variable::scale, 3),
                    range_of_group(group, &Check::Variable::atol, 3),
                    are_alike ? scale_origin(*group[0]) : "various"});
  }
  return rows;
}

std::string conserved_line(const Check::Conserved& sum) {
  constexpr std::size_t most_terms = 20, shown = 3;
  const auto& terms = sum.weights;
  std::string line;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (terms.size() > most_terms && k == shown) {
      line += " + ...";
      k = terms.size() - 1;
    }
    const auto& [name, weight] = terms[k];
    if (k > 0) line += weight < 0 ? " - " : " + ";
    line += std::abs(weight) == 1 ? name : fmt::format("{:.6g} * {}", std::abs(weight), name);
  }
  return fmt::format("{} = {:.6g}{}", line, sum.total,
                     sum.is_set_by_events ? ", but for events" : "");
}

// Of a long array's lines, the first two and the last are shown.
template <class Item, class LineOf>
std::string section(std::string_view heading, const std::vector<std::vector<const Item*>>& groups,
                    const LineOf& line_of) {
  std::string text = fmt::format("\n{}\n", heading);
  const auto add = [&](const Item* item) { text += "  " + printable(line_of(*item)) + "\n"; };
  for (const auto& group : groups) {
    add(group[0]);
    if (group.size() == 1) continue;
    add(group[1]);
    text += fmt::format("  ({} more)\n", group.size() - 3);
    add(group.back());
  }
  return text;
}

}  // namespace

std::vector<CheckRows> check_tables(const Check& check) {
  CheckRows parameters{{"parameter", "unit", "value"}};
  for (const auto& group : by_array(check.parameters, array_and_unit<Check::Parameter>))
    parameters.push_back(
        {name_of_group(group), group[0]->unit, range_of_group(group, &Check::Parameter::value, 6)});
  CheckRows loops{{"line", "for", "statements", "states", "derived"}};
  for (const auto& [line, ranges, count, states, derived] : check.loops) {
    loops.push_back({std::to_string(line), ranges, std::to_string(count), std::to_string(states),
                     std::to_string(derived)});
  }
  return {variable_rows("state", check.states), variable_rows("derived", check.derived), parameters,
          loops};
}

std::string reactions_text(const Check& check) {
  if (check.equations.empty()) return {};
  const auto species =
      by_array(check.equations, [](const auto& one) { return array_member(one.first).array; });
  const auto sums = by_array(check.conserved, [](const Check::Conserved& sum) {
    std::string arrays;
    for (const auto& [name, weight] : sum.weights) arrays += array_member(name).array + " ";
    return arrays;
  });
  return section("equations", species,
                 [](const auto& one) { return one.first + "' = " + one.second; }) +
         section("conserved", sums, conserved_line) + (sums.empty() ? "  no sum of species\n" : "");
}

}  // namespace odesmith
