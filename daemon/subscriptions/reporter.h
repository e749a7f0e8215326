// Words the gaps and notices that tell a stream what has become of its probes.

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/subscriptions/catalog.h"
#include "lib/base/clock.h"

namespace tracerd::subscriptions {

using Reports = std::vector<v1::SubscribeResponse>;

v1::SubscribeResponse MakeNotice(std::string_view code, std::string_view probe,
                                 std::string_view message);

// Guarded by the registry's lock. It also counts its flow among the users of each family.
class Reporter {
 public:
  Reporter() = default;
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter();

  // Adds what is new about an event. `failure` is why it could not be armed, if it could not.
  // `wall_ns` is the instant at which the change takes effect.
  void Update(const Event& event, const absl::Status& failure, int64_t wall_ns, Reports& reports);

  // Opens a gap, which the next Update() closes if the event is armed.
  void OpenGap(const Event& event, int64_t from_wall_ns, std::string_view reason, Reports& reports);

  // What a subscriber who joins now has to be told.
  Reports OpenMatters() const;

 private:
  struct Standing {
    std::shared_ptr<probes::Family> family;  // the probe's own
    // Those of its places, each with the last build that was armed.
    std::map<std::shared_ptr<probes::Family>, std::optional<std::weak_ptr<probes::Build>>> used;
    uint64_t abandoned_builds = 0;
    std::optional<v1::SubscribeResponse> gap;
    std::optional<v1::SubscribeResponse> problem;
  };

  static void CloseGap(Standing& standing, int64_t wall_ns, Reports& reports);
  static void TellProblem(const Event& event, std::string_view code, const std::string& problem,
                          Standing& standing, Reports& reports);
  static void Use(const probes::Probes& places, Standing& standing);
  static void TellOfNewBuilds(const Event& event, Standing& standing, Reports& reports);

  const int64_t start_wall_ns_ = WallNs();
  std::map<std::string, Standing> standings_;
};

}  // namespace tracerd::subscriptions
