#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace odesmith::opencl {

// A call that fails throws `std::runtime_error`.

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;
using Buffer = Owned<cl_mem>;

struct Function {
  Owned<cl_kernel> kernel;
  std::size_t group_size = 1;
};

/// One OpenCL device with double precision, and its queue. The library is loaded on first use.
class Device {
 public:
  /// `choice` is "opencl" for the first GPU or else the first device, or "opencl:N" for the N-th.
  /// Refuses a choice that no device meets, listing those that there are.
  explicit Device(const std::string& choice);

  const std::string& name() const { return name_; }
  bool is_gpu() const;
  std::size_t largest_buffer() const { return largest_buffer_; }

  void build(const std::string& source);
  /// A function with `large_items` has large private arrays.
  Function function(const char* name, bool large_items = false) const;

  Buffer buffer(std::size_t bytes) const;
  template <class Value>
  Buffer buffer_of(std::span<const Value> values) const {
    Buffer made = buffer(values.size_bytes());
    write(made, values.data(), values.size_bytes());
    return made;
  }
  void write(const Buffer& target, const void* source, std::size_t bytes) const;
  void read(const Buffer& source, void* target, std::size_t bytes) const;

  /// Queues `function` for `count` items from `first` on. It may get some more, up to a whole group
  /// of 64.
  template <class... Arguments>
  void run(const Function& function, std::size_t first, std::size_t count,
           const Arguments&... arguments) const {
    cl_uint place = 0;
    (set(function, place++, arguments), ...);
    enqueue(function, first, count);
  }
  void wait() const;

 private:
  static void set(const Function& function, cl_uint place, const Buffer& buffer);
  template <class Value>
  static void set(const Function& function, cl_uint place, const Value& value) {
    set(function, place, &value, sizeof value);
  }
  static void set(const Function& function, cl_uint place, const void* value, std::size_t bytes);
  void enqueue(const Function& function, std::size_t first, std::size_t count) const;

  cl_device_id id_ = nullptr;
  std::string name_;
  std::size_t largest_buffer_ = 0;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_program> program_;
};

}  // namespace odesmith::opencl
