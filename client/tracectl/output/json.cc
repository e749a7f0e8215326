#include "client/tracectl/output/json.h"

#include <fmt/format.h>

#include <cmath>
#include <ctime>

#include "client/tracectl/output/escape.h"

namespace tracerd::tracectl {

std::string FormatTime(client::Time time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  const time_t since_epoch = second.time_since_epoch().count();
  tm utc{};
  gmtime_r(&since_epoch, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}Z", utc.tm_year + 1900,
                     utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                     (time - second).count());
}

std::string JsonObject::Encode(std::string_view text) { return JsonString(text); }

std::string JsonObject::Encode(double number) {
  return std::isfinite(number) ? fmt::format("{}", number) : "null";
}

}  // namespace tracerd::tracectl
