#include <fmt/core.h>

#include <system_error>

#include "cli/commands.hpp"
#include "cli/common.hpp"
#include "cli/http/server.hpp"
#include "cli/output.hpp"
#include "odesmith/shared_library.hpp"
#include "tune/site.hpp"

namespace odesmith::cli {
namespace {

constexpr std::size_t highest_port = 65535;

struct TuneArguments {
  Common common;
  FitOptions fit;
  std::optional<std::size_t> port;
};

int run_tune(const TuneArguments& arguments) {
  const Common& common = arguments.common;
  if (!common.plot.empty() || common.json) refuse("'tune' takes no --plot or --json");
  if (arguments.port > highest_port) refuse(fmt::format("--port must be at most {}", highest_port));
  common.check_files(Format::json);
  TuneOptions options{.files = common.data_files,
                      .load =
                          [common] {
                            const Common fresh = common;  // NOLINT(performance-unnecessary-*)
                            return std::pair{fresh.model(), fresh.data()};
                          },
                      .from = common.from,
                      .to = common.to,
                      .fit = arguments.fit,
                      .output = common.output,
                      .write = write};
  options.files.push_back(common.model_file);
  options.fit.set = common.values();
  options.fit.solver = common.solver();
  Tuner tuner(std::move(options));

  const int port = static_cast<int>(arguments.port.value_or(0));
  const SharedLibrary server(ODESMITH_HTTP_MODULE, "'tune'",
                             "that file is built with odesmith and belongs in the same folder; it "
                             "needs cpp-httplib");
  const int error = server.function<decltype(odesmith_serve)>("odesmith_serve")(
      port,
      [](int bound) {
        write("", fmt::format("http://127.0.0.1:{}/\n", bound));
        fmt::print(stderr, "Open this address in a browser; Ctrl-C ends.\n");
      },
      [&](const WebRequest& request) { return answer(tuner, request); });
  refuse(fmt::format("cannot serve on port {}: {}", port, std::generic_category().message(error)),
         port == 0 ? "" : "leave out --port, and a free one is taken");
}

}  // namespace

std::function<int()> declare_tune(Options& options) {
  const auto arguments = std::make_shared<TuneArguments>();
  options.count("--port", arguments->port, "By default, any free one");
  options.list("--estimate", arguments->fit.estimate, "A,B", "What is ticked for the fit at first");
  options.choice("--noise", arguments->fit.noise, parse_noise, "KIND", "As for fit");
  options.count("--starts", arguments->fit.starts, "As for fit; 1 stays near the sliders");
  arguments->common.declare(options);
  return [arguments] { return run_tune(*arguments); };
}

}  // namespace odesmith::cli
