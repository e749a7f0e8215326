// The hosts of a stream, by number, and how a row names its own.

#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "client/tracectl/ranking/ranking.h"

namespace tracerd::tracectl {

class HostNames {
 public:
  // The daemon on this machine, whose name is empty, is 0.
  uint32_t NumberOf(const std::string& name) {
    const size_t number = std::ranges::find(names_, name) - names_.begin();
    if (number == names_.size()) names_.push_back(name);
    return number;
  }

  // "web1:7443 " if there are several.
  std::string Prefix(uint32_t host) const { return names_.size() > 2 ? names_[host] + " " : ""; }

  // A record, with "host" if that is remote.
  JsonObject Record(std::string_view type, uint32_t host) const {
    return JsonObject(type).AddIfSet("host", names_[host]);
  }

 private:
  std::vector<std::string> names_ = {""};
};

// The row that adds up those beyond a limit.
inline Label OtherLabel(std::string_view type) {
  return {JsonObject(type).Add("other", true), {"(other)"}};
}

}  // namespace tracerd::tracectl
