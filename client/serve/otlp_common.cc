#include "client/serve/otlp_common.h"

#include "client/serve/listener.h"

namespace tracerd::serve {

Pairs ResourceOf(const std::string& host, const Pairs& declared) {
  const std::string name = ParseAuthority(host).value_or(Authority{HostName()}).host;
  Pairs resource = declared;
  for (const auto& pair : Pairs{{"service.name", "tracerd"},
                                {"service.instance.id", host.empty() ? name : host},
                                {"host.name", name}}) {
    if (!Find(resource, pair.first)) resource.push_back(pair);
  }
  return resource;
}

std::string WriteRequest(const Pairs& resource, const std::function<void(Wire&)>& write_items) {
  enum { kResourceItems = 1, kResource = 1, kAttribute = 1, kScopeItems = 2, kScope = 1 };
  enum { kScopeName = 1, kScopeVersion = 2 };
  Wire wire;
  wire.Message(kResourceItems, [&] {
    wire.Message(kResource, [&] {
      for (const auto& [key, value] : resource) WriteAttribute(wire, kAttribute, key, value);
    });
    wire.Message(kScopeItems, [&] {
      wire.Message(kScope, [&] {
        wire.Bytes(kScopeName, "tracerd");
        wire.Bytes(kScopeVersion, TRACERD_VERSION);
      });
      write_items(wire);
    });
  });
  return wire.Take();
}

}  // namespace tracerd::serve
