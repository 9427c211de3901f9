#include "formats/ode/copies.hpp"

#include <algorithm>

namespace odesmith::ode {
namespace {

bool names_element(const Item& item) { return item.text.ends_with(']'); }

bool is_from_same_text(const Item& a, const Item& b) {
  return a.kind == b.kind && a.span.begin == b.span.begin && a.span.end == b.span.end &&
         a.arguments == b.arguments && a.is_count == b.is_count &&
         names_element(a) == names_element(b);
}

bool has_same_shape(const Expression& a, const Expression& b) {
  return std::ranges::equal(a.items, b.items, [](const Item& one, const Item& other) {
    return is_from_same_text(one, other) && (names_element(one) || one.text == other.text);
  });
}

bool is_same_attribute(const Attribute& a, const Attribute& b) {
  return std::ranges::equal(a.value.items, b.value.items, [](const Item& one, const Item& other) {
    return is_from_same_text(one, other) && one.text == other.text && one.number == other.number;
  });
}

}  // namespace

bool add_copy(Equation& first, const Equation& next) {
  if (!has_same_shape(first.left, next.left) || !has_same_shape(first.right, next.right) ||
      !std::ranges::equal(first.annotations.attributes, next.annotations.attributes,
                          is_same_attribute))
    return false;
  for (const Expression* side : {&next.left, &next.right}) {
    for (const Item& item : side->items) {
      if (item.is_count) first.copies.indices.push_back(item.number);
      if (names_element(item)) first.copies.elements.push_back(item.text);
    }
  }
  ++first.copies.count;
  return true;
}

std::shared_ptr<const Equation> EquationRef::write_out() const {
  if (copy_ == 0) return {std::shared_ptr<void>(), first_};
  const Copies& copies = first_->copies;
  const auto result = std::make_shared<Equation>(
      Equation{first_->left, first_->right, first_->annotations, first_->span});
  std::size_t index = (copy_ - 1) * (copies.indices.size() / copies.count);
  std::size_t element = (copy_ - 1) * (copies.elements.size() / copies.count);
  for (Expression* side : {&result->left, &result->right}) {
    for (Item& item : side->items) {
      if (item.is_count) item.number = copies.indices[index++];
      if (names_element(item)) item.text = copies.elements[element++];
    }
  }
  return result;
}

}  // namespace odesmith::ode
