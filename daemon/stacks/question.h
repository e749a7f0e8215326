// Puts captured stacks into the form in which the worker takes them.

#pragma once

#include <span>

#include "daemon/resolver/unwinder.h"
#include "daemon/stacks/capture.h"

namespace tracerd::stacks {

// May wait for /proc and for disks. Each capture has its `raw` and its `space`.
resolver::StackWork MakeQuestion(std::span<const Capture> captures, FileFinder& finder);

}  // namespace tracerd::stacks
