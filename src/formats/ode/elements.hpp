#pragma once

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "formats/ode/constants.hpp"

namespace odesmith::ode {

/// The elements that a model defines, and the writing out of expressions that use them.
class Elements {
 public:
  /// `names` keeps the elements' names. `bindings` are the indices of the statement at hand.
  Elements(Names& names, Constants& constants, Bindings& bindings)
      : names_(names), constants_(constants), bindings_(bindings) {}

  /// Without indices it is a name that is no array.
  void declare(std::string_view array, std::span<const long> indices, Span span);

  /// `item` as the element of these indices.
  Item named(Item item, std::span<const long> indices);

  /// Refuses an element that does not exist, unless an `if` on indices passes it by.
  Expression expand(const Expression& expression);

  /// So many of the items that were written are kept as a copy, which takes far less room.
  void count_as_copy(std::size_t items) { written_ -= std::min(written_, items - items / 8); }

  /// While this is set, a long reduction that has no index of its statement is written once, as a
  /// definition in this list. The name has a `#`, which no user's can have.
  std::vector<Equation>* shared_reductions = nullptr;

 private:
  struct Array {
    Span span;
    std::vector<std::pair<long, long>> ranges;  // The least and the greatest of each index.
  };
  using Pending = std::shared_ptr<const Fault>;
  struct Part {
    std::size_t source, output;  // Where its items begin.
    Pending fault;
  };

  Pending write(std::span<const Item> items, std::vector<Item>& output);
  Pending write_name(const Item& item, std::vector<Item>& output);
  Pending write_reduction(const Item& item, std::vector<Item>& output);
  Pending write_shared(const Item& item, std::vector<Item>& output);
  bool settle(std::span<const Item> items, const Item& item, std::span<Part> parts,
              std::vector<Item>& output);
  Fault wrong_count(const Item& item, const Array& array) const;
  Fault missing(const Item& item, std::span<const long> indices, const Array& array) const;

  Names& names_;
  Constants& constants_;
  Bindings& bindings_;
  std::unordered_map<std::string_view, Array> arrays_;
  std::unordered_set<std::string_view> defined_;
  std::unordered_map<const Nested*, std::optional<Item>> shared_;
  std::vector<long> indices_;
  std::size_t written_ = 0;
};

}  // namespace odesmith::ode
