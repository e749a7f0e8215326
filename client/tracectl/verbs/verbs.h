// The verbs of tracectl, one to a file.

#pragma once

#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

Verb AddProbeVerb();
Verb CancelStreamVerb();
Verb EventsVerb();
Verb FunctionsVerb();
Verb LinesVerb();
Verb ListProbesVerb();
Verb ListStreamsVerb();
Verb RemoveProbeVerb();
Verb StatusVerb();
Verb StreamVerb();
Verb TraceVerb();
Verb VarsVerb();

}  // namespace tracerd::tracectl
