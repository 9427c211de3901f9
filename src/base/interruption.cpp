#include "odesmith/interruption.hpp"

namespace odesmith {

// It is not inline, since a shared library and its user must see the same one.
Interruption*& Interruption::innermost() {
  thread_local Interruption* current = nullptr;
  return current;
}

}  // namespace odesmith
