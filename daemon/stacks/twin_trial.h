// Some kernels, among them 6.12, prepare one sample for all the software events that a hit reaches,
// so that the second is written with the id and the size of the first.

#pragma once

namespace tracerd::stacks {

// Whether this kernel keeps them apart. The first call tries it, on this thread.
bool SoftwareEventsStayApart();

}  // namespace tracerd::stacks
