// What a grant allows, as far as the request alone shows. The rest is in the Caller that it makes.

#pragma once

#include <google/protobuf/message.h>

#include "daemon/access/policy.h"
#include "daemon/probes/caller.h"

namespace tracerd::access {

// A type of request that has no rule is for admins only.
absl::Status Allows(const Grant& grant, const google::protobuf::Message& request);

// Whether its calls are written to the audit log even when they succeed.
bool IsAudited(const google::protobuf::Message& request);

// `who` with the rights of the grant.
probes::Caller CallerFor(const Grant& grant, probes::Caller who);

}  // namespace tracerd::access
