#include "daemon/kernel/containers.h"

#include <fmt/format.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::kernel {
namespace {

using Json = google::protobuf::Value;

constexpr size_t kIdDigits = 64;

// NAMESPACE_POD_UID, and POD_NAMESPACE_CONTAINER-ID.log. None of those names may hold a '_'.
constexpr char kPodLogs[] = "/var/log/pods";
constexpr char kContainerLogs[] = "/var/log/containers";
constexpr char kDockerConfig[] = "/var/lib/docker/containers/{}/config.v2.json";
constexpr char kPodmanList[] = "/var/lib/containers/storage/overlay-containers/containers.json";

bool ConsistsOf(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

// The rest of the name of the entry that ends so, split at '_'.
std::vector<std::string> FindEntry(const char* folder, std::string_view ending) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.ends_with(ending)) continue;
    const auto parts = Split(std::string_view(name).substr(0, name.size() - ending.size()), '_');
    return {parts.begin(), parts.end()};
  }
  return {};
}

// Null if it cannot be read.
Json ReadJson(const std::string& path) {
  Json json;
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok() || !google::protobuf::util::JsonStringToMessage(*text, &json).ok()) return {};
  return json;
}

const Json& Member(const Json& object, const std::string& key) {
  const auto& members = object.struct_value().fields();
  const auto found = members.find(key);
  return found != members.end() ? found->second : Json::default_instance();
}

}  // namespace

bool IsUnitName(std::string_view name) {
  constexpr auto kSuffixes = std::to_array<std::string_view>(
      {".service", ".scope", ".slice", ".socket", ".mount", ".swap"});
  return std::ranges::any_of(kSuffixes, [&](auto suffix) { return name.ends_with(suffix); });
}

bool LooksLikeContainerId(std::string_view word) {
  return word.size() >= kShortIdDigits && word.size() <= kIdDigits &&
         ConsistsOf(word, "0123456789abcdef");
}

// Such as ID, docker-ID.scope, libpod-ID or SLICE:cri-containerd:ID.
std::string ContainerIdOf(std::string_view name) {
  if (name.ends_with(".scope")) name = name.substr(0, name.rfind('.'));
  const std::string_view id = name.substr(name.find_last_of("-:") + 1);
  if (id.size() != kIdDigits || !LooksLikeContainerId(id)) return "";
  // conmon watches a container from outside.
  return name.find("conmon-") == std::string_view::npos ? std::string(id) : "";
}

// podUID, or kubepods-CLASS-podUID.slice with '_' for '-'. A static pod's UID has no dashes.
std::string PodUidOf(std::string_view name) {
  name = name.substr(0, name.find(".slice"));
  if (const size_t mark = name.rfind("-pod"); mark != std::string_view::npos) {
    name.remove_prefix(mark + 1);
  }
  if (!name.starts_with("pod")) return "";
  std::string uid(name.substr(3));
  std::ranges::replace(uid, '_', '-');
  return (uid.size() == 32 || uid.size() == 36) && ConsistsOf(uid, "0123456789abcdef-") ? uid : "";
}

Placement PlacementOf(std::string_view path) {
  Placement placement;
  for (const std::string_view name : Split(path, '/')) {
    if (IsUnitName(name) && !name.ends_with(".slice")) placement.unit = name;
    if (std::string id = ContainerIdOf(name); !id.empty()) placement.container_id = std::move(id);
    if (std::string uid = PodUidOf(name); !uid.empty()) placement.pod_uid = std::move(uid);
  }
  return placement;
}

std::optional<std::string> ReadContainerName(const std::string& id) {
  if (const auto parts = FindEntry(kContainerLogs, "-" + id + ".log"); parts.size() == 3) {
    return fmt::format("{}/{}/{}", parts[1], parts[0], parts[2]);
  }
  const Json docker = ReadJson(fmt::format(kDockerConfig, id));
  if (const std::string& name = Member(docker, "Name").string_value(); name.starts_with('/')) {
    return name.substr(1);
  }
  const Json podman = ReadJson(kPodmanList);
  for (const Json& container : podman.list_value().values()) {
    const auto& names = Member(container, "names").list_value().values();
    if (Member(container, "id").string_value() == id && !names.empty())
      return names[0].string_value();
  }
  return std::nullopt;
}

std::optional<std::string> ReadPodName(const std::string& uid) {
  const std::vector<std::string> parts = FindEntry(kPodLogs, "_" + uid);
  if (parts.size() != 2) return std::nullopt;
  return parts[0] + "/" + parts[1];
}

}  // namespace tracerd::kernel
