// The verbs of tracectl, one to a file.

#pragma once

#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

Verb AddMetricVerb();
Verb AddProbeVerb();
Verb AddRecorderVerb();
Verb AggVerb();
Verb CallsVerb();
Verb CancelStreamVerb();
Verb EventsVerb();
Verb FetchSnapshotVerb();
Verb FunctionsVerb();
Verb KmemVerb();
Verb LatencyVerb();
Verb LinesVerb();
Verb ListMetricsVerb();
Verb ListProbesVerb();
Verb ListRecordersVerb();
Verb ListSnapshotsVerb();
Verb ListStreamsVerb();
Verb LockVerb();
Verb MakeCertsVerb();
Verb RecordVerb();
Verb ReloadVerb();
Verb RemoveMetricVerb();
Verb RemoveProbeVerb();
Verb RemoveRecorderVerb();
Verb RemoveSnapshotVerb();
Verb ReportVerb();
Verb SchedVerb();
Verb ScriptVerb();
Verb ServeVerb();
Verb ShowMetricsVerb();
Verb SnapshotVerb();
Verb StatVerb();
Verb StatusVerb();
Verb StreamVerb();
Verb SyscallsVerb();
Verb TopVerb();
Verb TraceVerb();
Verb VarsVerb();

}  // namespace tracerd::tracectl
