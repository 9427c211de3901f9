#include "ensemble/device/opencl.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <vector>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "odesmith/error.hpp"
#include "odesmith/shared_library.hpp"

namespace odesmith::opencl {
namespace {

constexpr std::size_t usual_group_size = 64;
constexpr std::size_t memory_share = 4;  // One buffer takes at most this part of the memory.
constexpr std::string_view install_hint =
    "install the OpenCL driver of your GPU; Debian's ocl-icd-libopencl1 and pocl-opencl-icd give "
    "one for the processor";

const SharedLibrary& libopencl() {
  static const SharedLibrary library("libOpenCL.so.1", "an OpenCL device",
                                     std::string(install_hint));
  return library;
}

#define OPENCL(function) SHARED_FUNCTION(libopencl, function)

void check(cl_int status, std::string_view doing) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(
        fmt::format("the device failed to {}: OpenCL error {}", doing, status));
}

template <class Value>
Value property(cl_device_id id, cl_device_info name) {
  Value value{};
  OPENCL(clGetDeviceInfo)(id, name, sizeof value, &value, nullptr);
  return value;
}

std::string name_of_device(cl_device_id id) {
  return property<std::array<char, 1024>>(id, CL_DEVICE_NAME).data();
}

bool has_doubles(cl_device_id id) {
  return property<cl_device_fp_config>(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
}

bool is_graphical(cl_device_id id) {
  return (property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

std::vector<cl_device_id> all_devices() {
  constexpr cl_uint most = 64;
  std::vector<cl_platform_id> platforms(most);
  cl_uint count = 0;
  if (OPENCL(clGetPlatformIDs)(most, platforms.data(), &count) != CL_SUCCESS) count = 0;
  platforms.resize(std::min(count, most));
  std::vector<cl_device_id> all;
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, most> own{};
    if (OPENCL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, most, own.data(), &count) ==
        CL_SUCCESS)
      all.insert(all.end(), own.begin(), own.begin() + std::min(count, most));
  }
  return all;
}

cl_device_id choose_device(const std::string& choice) {
  const std::vector<cl_device_id> all = all_devices();
  cl_device_id chosen = nullptr;
  std::vector<std::string> known;
  for (cl_device_id id : all) {
    const std::string own = fmt::format("opencl:{}", known.size() + 1);
    known.push_back(fmt::format("{} ({}{})", own, printable(name_of_device(id)),
                                has_doubles(id) ? "" : ", without double precision"));
    const bool is_better = chosen == nullptr || (is_graphical(id) && !is_graphical(chosen));
    if (has_doubles(id) && (choice == own || (choice == "opencl" && is_better))) chosen = id;
  }
  if (chosen != nullptr) return chosen;
  refuse(fmt::format("{}: there is no device {} with double precision", option("device"),
                     quote(choice)),
         all.empty() ? "this machine has no OpenCL device; " + std::string(install_hint)
                     : "this machine has " + in_words(known));
}

}  // namespace

Device::Device(const std::string& choice)
    : id_(choose_device(choice)),
      name_(name_of_device(id_)),
      largest_buffer_(std::min(property<cl_ulong>(id_, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                               property<cl_ulong>(id_, CL_DEVICE_GLOBAL_MEM_SIZE) / memory_share)) {
  cl_int status = CL_SUCCESS;
  cl_context context = OPENCL(clCreateContext)(nullptr, 1, &id_, nullptr, nullptr, &status);
  check(status, "start");
  context_.reset(context, OPENCL(clReleaseContext));
  cl_command_queue queue = OPENCL(clCreateCommandQueue)(context, id_, 0, &status);
  check(status, "start");
  queue_.reset(queue, OPENCL(clReleaseCommandQueue));
}

void Device::build(const std::string& source) {
  cl_int status = CL_SUCCESS;
  const char* text = source.c_str();
  cl_program program =
      OPENCL(clCreateProgramWithSource)(context_.get(), 1, &text, nullptr, &status);
  check(status, "take the kernels");
  program_.reset(program, OPENCL(clReleaseProgram));
  status = OPENCL(clBuildProgram)(program, 1, &id_, "-w", nullptr, nullptr);
  if (status == CL_SUCCESS) return;
  std::size_t size = 0;
  OPENCL(clGetProgramBuildInfo)(program, id_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  OPENCL(clGetProgramBuildInfo)(program, id_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  check(status, fmt::format("compile the kernels ({:.2000})", log.c_str()));
}

bool Device::is_gpu() const { return is_graphical(id_); }

Function Device::function(const char* name, bool large_items) const {
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = OPENCL(clCreateKernel)(program_.get(), name, &status);
  check(status, "find a kernel");
  std::size_t most = 1;
  OPENCL(clGetKernelWorkGroupInfo)(kernel, id_, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most,
                                   nullptr);
  // A processor's driver would keep the private arrays of a whole group on one stack.
  return {{kernel, OPENCL(clReleaseKernel)},
          large_items && !is_gpu() ? 1 : std::min(usual_group_size, most)};
}

Buffer Device::buffer(std::size_t bytes) const {
  cl_int status = CL_SUCCESS;
  cl_mem memory = OPENCL(clCreateBuffer)(context_.get(), CL_MEM_READ_WRITE,
                                         std::max(bytes, sizeof(double)), nullptr, &status);
  check(status, "give memory");
  return {memory, OPENCL(clReleaseMemObject)};
}

void Device::write(const Buffer& target, const void* source, std::size_t bytes) const {
  if (bytes == 0) return;
  check(OPENCL(clEnqueueWriteBuffer)(queue_.get(), target.get(), CL_TRUE, 0, bytes, source, 0,
                                     nullptr, nullptr),
        "take numbers");
}

void Device::read(const Buffer& source, void* target, std::size_t bytes) const {
  if (bytes == 0) return;
  check(OPENCL(clEnqueueReadBuffer)(queue_.get(), source.get(), CL_TRUE, 0, bytes, target, 0,
                                    nullptr, nullptr),
        "give its results");
}

void Device::set(const Function& function, cl_uint place, const Buffer& buffer) {
  cl_mem memory = buffer.get();
  set(function, place, static_cast<const void*>(&memory), sizeof(cl_mem));
}

void Device::set(const Function& function, cl_uint place, const void* value, std::size_t bytes) {
  check(OPENCL(clSetKernelArg)(function.kernel.get(), place, bytes, value), "take an argument");
}

void Device::enqueue(const Function& function, std::size_t first, std::size_t count) const {
  if (count == 0) return;
  const std::size_t whole =
      (count + function.group_size - 1) / function.group_size * function.group_size;
  check(OPENCL(clEnqueueNDRangeKernel)(queue_.get(), function.kernel.get(), 1, &first, &whole,
                                       &function.group_size, 0, nullptr, nullptr),
        "start a kernel");
}

void Device::wait() const { check(OPENCL(clFinish)(queue_.get()), "run a kernel"); }

}  // namespace odesmith::opencl
