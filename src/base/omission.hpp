#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/source.hpp"

namespace odesmith {

/// A model lacks a value. It is bad input like any other, but `exact` can put a symbol there.
class Omission : public InputError {
 public:
  struct Missing {
    enum class Kind : std::uint8_t { initial_value, definition, other };
    Kind kind;
    std::string name;
    double time = 0;  // That of an initial value.
  };

  Omission(const InputError& error, Missing missing, std::string text)
      : InputError(error), missing_(std::move(missing)), text_(std::move(text)) {}
  const Missing& missing() const { return missing_; }
  /// The whole model, since its file may be a pipe that cannot be read again.
  const std::string& text() const { return text_; }

 private:
  Missing missing_;
  std::string text_;
};

/// Throws what `refuse` would, as an `Omission`.
[[noreturn]] inline void refuse(Omission::Missing missing, Span span, std::string_view message,
                                std::string_view hint) {
  try {
    refuse(span, message, hint);
  } catch (const InputError& error) {
    throw Omission(error, std::move(missing), span.file == nullptr ? "" : span.file->text);
  }
}

}  // namespace odesmith
