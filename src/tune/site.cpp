#include "tune/site.hpp"

#include <nlohmann/json.hpp>

namespace odesmith {
namespace {

using Json = nlohmann::json;

constexpr const char* html =
#include "tune/page.html.inc"
    ;
constexpr const char* css =
#include "tune/page.css.inc"
    ;
constexpr const char* script =
#include "tune/page.js.inc"
    ;

// Any other name may be one that a foreign site points at this machine. Any port will do, since a
// tunnel may forward it.
bool is_loopback(std::string_view host) {
  const std::size_t colon = std::min(host.find(':'), host.size());
  const std::string_view name = host.substr(0, colon);
  return (name == "127.0.0.1" || name == "localhost") &&
         host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
}

bool is_from_the_page(const WebRequest& request) {
  if (!is_loopback(request.host)) return false;
  if (!request.origin.empty() && request.origin != "http://" + request.host) return false;
  if (request.method != "POST") return true;  // A link may lead here; these files hold no data.
  // A foreign page cannot send this type without asking first.
  return request.content_type.starts_with("application/json") &&
         (request.fetch_site.empty() || request.fetch_site == "same-origin");
}

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json edition_json(const Tuner::Edition& edition) {
  Json sliders = Json::array();
  for (const Tuner::Slider& slider : edition.sliders) {
    Json& one = sliders.emplace_back();
    one["name"] = slider.name;
    one["unit"] = slider.unit;
    one["value"] = slider.value;
    one["min"] = slider.min;
    one["max"] = slider.max;
    one["size"] = slider.size;
    one["estimated"] = slider.estimated;
    one["follows"] = slider.follows;
    one["given"] = or_null(slider.given);
  }
  return {{"title", edition.title},
          {"has_measurements", edition.has_measurements},
          {"can_fit", edition.can_fit},
          {"sliders", sliders}};
}

Json fit_json(const Fit& fit) {
  Json rows = Json::array();
  for (const Estimate& one : fit.parameters) {
    rows.push_back({{"name", one.name},
                    {"value", one.value},
                    {"stderr", or_null(one.standard_error)},
                    {"lower", or_null(one.lower)},
                    {"upper", or_null(one.upper)}});
  }
  return {{"estimates", rows}, {"warnings", fit.warnings}};
}

// The result is null for a call that does not exist.
Json call(Tuner& tuner, const std::string& path, const Json& body) {
  if (path == "/changes") return {{"changes", tuner.refresh()}};
  if (path == "/model") return edition_json(*tuner.edition());
  const auto moved = body.value("set", Values());
  if (path == "/curves") {
    const auto [svg, values, rss, warnings] = tuner.view(moved);
    return {{"svg", svg}, {"values", values}, {"rss", or_null(rss)}, {"warnings", warnings}};
  }
  if (path == "/fit")
    return fit_json(tuner.fit(moved, body.value("estimate", std::vector<std::string>())));
  if (path == "/save") return {{"text", tuner.save(moved)}, {"written", tuner.output()}};
  if (path != "/stop") return nullptr;
  tuner.stop();
  return Json::object();
}

WebReply json_reply(int status, const Json& json) {
  return {status, "application/json", json.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

WebReply error_reply(int status, const char* message) {
  return json_reply(status, {{"error", message}});
}

}  // namespace

WebReply answer(Tuner& tuner, const WebRequest& request) {
  if (!is_from_the_page(request))
    return error_reply(403, "only the page itself may ask, at 127.0.0.1 or localhost");
  if (request.method != "POST") {
    if (request.path == "/") return {200, "text/html; charset=utf-8", html};
    if (request.path == "/page.css") return {200, "text/css; charset=utf-8", css};
    if (request.path == "/page.js") return {200, "text/javascript; charset=utf-8", script};
    return error_reply(404, "there is no such page");
  }
  try {
    const Json result = call(tuner, request.path, Json::parse(request.body));
    return result.is_null() ? error_reply(404, "there is no such call") : json_reply(200, result);
  } catch (const Json::exception& error) {
    return error_reply(400, error.what());
  } catch (const std::exception& error) {
    return error_reply(200, error.what());  // The call was right; the page shows the message.
  }
}

}  // namespace odesmith
