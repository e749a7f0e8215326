// The verbs of tracectl, one to a file.

#pragma once

#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

Verb AddProbeVerb();
Verb AddRecorderVerb();
Verb CancelStreamVerb();
Verb EventsVerb();
Verb FetchSnapshotVerb();
Verb FunctionsVerb();
Verb LinesVerb();
Verb ListProbesVerb();
Verb ListRecordersVerb();
Verb ListSnapshotsVerb();
Verb ListStreamsVerb();
Verb MakeCertsVerb();
Verb RecordVerb();
Verb ReloadVerb();
Verb RemoveProbeVerb();
Verb RemoveRecorderVerb();
Verb RemoveSnapshotVerb();
Verb ScriptVerb();
Verb SnapshotVerb();
Verb StatusVerb();
Verb StreamVerb();
Verb TraceVerb();
Verb VarsVerb();

}  // namespace tracerd::tracectl
