#include "lib/arch/calling_convention.h"

#include <algorithm>
#include <array>
#include <optional>

namespace tracerd::arch {
namespace {

using enum Register;
using Class = ValueShape::Class;
using Parts = std::vector<Placement::Part>;

constexpr std::array kSystemVParameters = {kDi, kSi, kDx, kCx, kR8, kR9};
constexpr std::array kSystemVResults = {kAx, kDx};
constexpr std::array kGoRegisters = {kAx, kBx, kCx, kDi, kSi, kR8, kR9, kR10, kR11};
constexpr size_t kSystemVVectors = 8;
constexpr size_t kGoVectors = 15;

uint64_t RoundUp(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

// The registers and stack that are still free.
struct Supply {
  std::span<const Register> integers;
  size_t vectors = 0;
  uint64_t stack = 0;

  // A value gets registers for all of its parts or for none.
  std::optional<Placement> TakeRegisters(Parts parts) {
    const size_t wanted = std::ranges::count(parts, true, &Placement::Part::vector);
    if (wanted > vectors || parts.size() - wanted > integers.size()) return std::nullopt;
    vectors -= wanted;
    for (Placement::Part& part : parts) {
      if (part.vector) continue;
      part.reg = integers.front();
      integers = integers.subspan(1);
    }
    return Placement{.kind = Placement::Kind::kRegisters, .parts = std::move(parts)};
  }

  Placement TakeStack(uint64_t size, uint64_t alignment) {
    const uint64_t offset = RoundUp(stack, std::max<uint64_t>(alignment, 1));
    stack = offset + size;
    return {.kind = Placement::Kind::kStack, .stack_offset = offset};
  }

  Placement Take(const std::optional<Parts>& parts, uint64_t size, uint64_t alignment) {
    std::optional<Placement> placement = parts ? TakeRegisters(*parts) : std::nullopt;
    return placement ? *placement : TakeStack(size, alignment);
  }

  Placement TakeAddress() {
    Placement placement = Take(Parts{{.size = 8}}, 8, 8);
    placement.indirect = true;
    return placement;
  }
};

bool Has(const ValueShape& shape, Class kind) {
  return std::ranges::count(shape.scalars, kind, &ValueShape::Scalar::kind) > 0;
}

bool IsOneScalar(const ValueShape& shape, Class kind) {
  return shape.scalars.size() == 1 && shape.scalars[0].kind == kind &&
         shape.scalars[0].size == shape.size;
}

// The eightbytes of a value, or nothing if it is of the class MEMORY.
std::optional<Parts> Classify(const ValueShape& shape) {
  if (shape.size <= 16 &&
      (IsOneScalar(shape, Class::kVector) || IsOneScalar(shape, Class::kFloat))) {
    return Parts{{.size = shape.size, .vector = true}};
  }
  if (shape.size > 16 || shape.unaligned || Has(shape, Class::kX87)) return std::nullopt;
  Parts parts;
  for (uint64_t offset = 0; offset < shape.size; offset += 8) {
    bool used = false;
    bool integer = false;
    for (const ValueShape::Scalar& scalar : shape.scalars) {
      if (scalar.offset >= offset + 8 || scalar.offset + scalar.size <= offset) continue;
      used = true;
      integer |= scalar.kind == Class::kInteger;
    }
    if (used) parts.push_back({offset, std::min<uint64_t>(8, shape.size - offset), !integer});
  }
  return parts;
}

// A wide vector is in a register or in memory according to the compiler's options.
bool IsSettled(const ValueShape& shape) {
  return shape.known && !(shape.size > 16 && IsOneScalar(shape, Class::kVector));
}

Placement SystemVResult(const ValueShape& shape) {
  if (!IsSettled(shape)) return {};
  Supply supply{kSystemVResults, 2};
  const bool complex_x87 = !shape.aggregate && Has(shape, Class::kX87);
  if (!shape.by_reference && (complex_x87 || IsOneScalar(shape, Class::kX87))) {
    return *supply.TakeRegisters({{.size = shape.size, .vector = true}});
  }
  const std::optional<Parts> parts = Classify(shape);
  return parts && !shape.by_reference ? supply.Take(parts, 0, 1) : supply.TakeAddress();
}

Placement SystemVParameter(const ValueShape& shape, Supply& supply) {
  if (shape.by_reference) return supply.TakeAddress();
  return supply.Take(Classify(shape), RoundUp(shape.size, 8),
                     std::max<uint64_t>(shape.alignment, 8));
}

CallLayout LayOutSystemV(std::span<const ValueShape> parameters,
                         std::span<const ValueShape> results) {
  CallLayout layout;
  Supply supply{kSystemVParameters, kSystemVVectors};
  if (!results.empty()) {
    layout.results.push_back(SystemVResult(results[0]));
    if (layout.results[0].kind == Placement::Kind::kUnknown) return layout;
    if (layout.results[0].indirect) supply.TakeAddress();
  }
  for (const ValueShape& shape : parameters) {
    if (!IsSettled(shape)) break;
    layout.parameters.push_back(SystemVParameter(shape, supply));
  }
  return layout;
}

// Go gives each scalar of a value a register of its own.
std::optional<Parts> OnePartEach(const ValueShape& shape) {
  if (shape.has_array || shape.scalars.empty()) return std::nullopt;
  Parts parts;
  for (const ValueShape::Scalar& scalar : shape.scalars) {
    parts.push_back({scalar.offset, scalar.size, scalar.kind != Class::kInteger});
  }
  return parts;
}

CallLayout LayOutGo(bool registers, std::span<const ValueShape> parameters,
                    std::span<const ValueShape> results) {
  CallLayout layout;
  uint64_t stack = 0;
  const auto place = [&](std::span<const ValueShape> shapes, std::vector<Placement>& placements) {
    Supply supply = registers ? Supply{kGoRegisters, kGoVectors, stack} : Supply{.stack = stack};
    for (const ValueShape& shape : shapes) {
      if (!shape.known) return false;
      placements.push_back(supply.Take(OnePartEach(shape), shape.size, shape.alignment));
    }
    stack = RoundUp(supply.stack, 8);
    return true;
  };
  if (place(parameters, layout.parameters)) place(results, layout.results);
  return layout;
}

bool IsPlainInRust(const ValueShape& shape) {
  return shape.known && (shape.wide_pointer || (!shape.aggregate && shape.size <= 8));
}

// Rust agrees with System V on scalars and wide pointers that find registers. It returns one word
// in a register and more than two through a hidden pointer, which moves the parameters along. What
// it does in between, or with a 128-bit member, depends on the type and the release.
CallLayout LayOutRust(std::span<const ValueShape> parameters, std::span<const ValueShape> results) {
  CallLayout layout;
  Supply supply{kSystemVParameters, kSystemVVectors};
  if (!results.empty()) {
    const ValueShape& result = results[0];
    if (IsPlainInRust(result)) {
      layout.results.push_back(SystemVResult(result));
    } else if (!result.known || (result.size > 8 && result.size <= 16) || result.alignment > 8) {
      return layout;
    }
    if (result.size > 16) supply.TakeAddress();
  }
  for (const ValueShape& shape : parameters) {
    const std::optional<Parts> parts = IsPlainInRust(shape) ? Classify(shape) : std::nullopt;
    const std::optional<Placement> placement = parts ? supply.TakeRegisters(*parts) : std::nullopt;
    if (!placement) break;
    layout.parameters.push_back(*placement);
  }
  return layout;
}

}  // namespace

CallLayout LayOutCall(Convention convention, std::span<const ValueShape> parameters,
                      std::span<const ValueShape> results) {
  CallLayout layout;
  if (convention == Convention::kSystemV) {
    layout = LayOutSystemV(parameters, results);
  } else if (convention == Convention::kRust) {
    layout = LayOutRust(parameters, results);
  } else {
    layout = LayOutGo(convention == Convention::kGoRegisters, parameters, results);
  }
  layout.parameters.resize(parameters.size());
  layout.results.resize(results.size());
  return layout;
}

std::span<const Register> ParameterRegisters(Convention convention) {
  if (convention == Convention::kGoStack) return {};
  if (convention == Convention::kGoRegisters) return kGoRegisters;
  return kSystemVParameters;
}

}  // namespace tracerd::arch
