// Metrics in the form that Prometheus and OTLP have in common.

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "client/serve/http.h"
#include "tracerd/client/time.h"

namespace tracerd::serve {

enum class FamilyType : uint8_t {
  kCounter,
  kGauge,
  kSummary,  // only a count and a sum
  kHistogram,
};

struct Sample {
  std::string host;    // of a remote daemon
  Pairs labels;        // whose values are UTF-8
  client::Time start;  // since when it has counted
  double value = 0;    // of a summary or a histogram, its sum
  uint64_t count = 0;
  std::vector<double> bounds;
  std::vector<uint64_t> buckets;  // one for each bound and one for the rest, each by itself
};

struct Family {
  FamilyType type{};
  std::string help;
  std::string meaning;  // two families of one name must agree on it
  std::vector<Sample> samples;
};

class Families {
 public:
  // The family of that name, which for a counter ends in "_total". Null if one of its series would
  // have the name of a series with another type or `meaning`.
  Family* Claim(const std::string& name, FamilyType type, std::string_view help,
                const std::string& meaning);

  // For the product's own metrics. They all begin with "tracerd_", which a user's cannot.
  void Add(const std::string& name, std::string_view help, Sample sample);

  const std::map<std::string, Family>& all() const { return families_; }

 private:
  std::map<std::string, Family> families_;
  std::set<std::string> series_names_;
};

}  // namespace tracerd::serve
