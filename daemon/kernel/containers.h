// Which unit, container and pod a cgroup belongs to. Ids come from the cgroup's path, and names
// from the files that Docker, Podman and the kubelet keep, so no runtime's socket is needed.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tracerd::kernel {

inline constexpr size_t kShortIdDigits = 12;

bool IsUnitName(std::string_view name);

// Whether it is a container's id, or enough of its start to be taken for one.
bool LooksLikeContainerId(std::string_view word);

// These two take the last part of a cgroup's path, and give "" if it is no container's or pod's.
std::string ContainerIdOf(std::string_view name);
std::string PodUidOf(std::string_view name);

// The innermost of each along a cgroup's path, or "".
struct Placement {
  std::string unit;
  std::string container_id;
  std::string pod_uid;
};

Placement PlacementOf(std::string_view path);

// As its engine calls it, or NAMESPACE/POD/CONTAINER in Kubernetes.
std::optional<std::string> ReadContainerName(const std::string& id);

// NAMESPACE/NAME.
std::optional<std::string> ReadPodName(const std::string& uid);

}  // namespace tracerd::kernel
