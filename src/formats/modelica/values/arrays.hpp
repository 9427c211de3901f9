#pragma once

#include <functional>
#include <span>
#include <string>

#include "formats/modelica/classes/instance.hpp"

namespace odesmith::modelica {

using Base = Type::Base;

inline constexpr std::size_t max_elements = 1'000'000;

/// "a scalar" or "an array of size [2, 3]".
std::string in_words(const Shape& shape);
std::string in_words(const Type& type);

/// The indices, counted from 0, of the `k`-th element.
Shape indices_of(std::size_t k, const Shape& shape);

/// The type that holds values of both, if there is one.
std::optional<Type> common_type(const Type& a, const Type& b);
/// Whether a value of the type `actual` may stand where `wanted` is declared.
bool fits(const Type& actual, const Type& wanted);

// Truth values are 0 and 1.
Id both(Graph& graph, Id a, Id b);
Id either(Graph& graph, Id a, Id b);
Id negated(Graph& graph, Id a);

/// Operations on arrays, which refuse sizes and types that do not fit at `span`.
struct Arrays {
  Graph& graph;
  Span span;

  std::size_t count(const Shape& shape) const;
  Id scalar(const Value& value, Base wanted) const;
  void require_shape(const Value& value, const Shape& shape) const;
  void require_rank(const Value& value, std::size_t rank) const;
  void require_type(const Value& value, const Type& wanted) const;
  Type common(const Type& a, const Type& b) const;

  /// A function of each element; a scalar goes with every element.
  Value each(Type type, std::span<const Value> arguments,
             const std::function<Id(std::span<const Expr>)>& function) const;
  Value arithmetic(std::string_view op, const Value& a, const Value& b) const;
  Value stack(std::span<const Value> rows) const;
  Value filled(const Value& element, Shape shape) const;
  /// Joins arrays along the dimension `axis`, counted from 0.
  Value concatenate(std::size_t axis, std::span<const Value> parts) const;
  Value transpose(const Value& matrix) const;
  Value identity(std::size_t size) const;
  Value product(const Value& a, const Value& b) const;
};

}  // namespace odesmith::modelica
