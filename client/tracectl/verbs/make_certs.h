// The verb that needs no daemon.

#pragma once

#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

Verb MakeCertsVerb();

}  // namespace tracerd::tracectl
