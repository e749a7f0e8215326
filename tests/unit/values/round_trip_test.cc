// From terms to a plan, a definition, a record and decoded cells, against plain arithmetic.

#include <gtest/gtest.h>

#include <functional>

#include "lib/base/bytes.h"
#include "lib/symbols/values/plan_builder.h"
#include "lib/tracefs/probe_decoder.h"
#include "tests/unit/seeded.h"
#include "tests/unit/values/model_kernel.h"

namespace tracerd::symbols::values {
namespace {

using enum internal::Operation;
using arch::Register;

constexpr uint64_t kMemoryBytes = 8192;
constexpr uint64_t kLinks = 4;  // the pointers at the start of each node
constexpr uint64_t kNodeBytes = 64;

// Nodes of pointers and noise. A pointer is NULL or leads to a node with room after it.
ModelMachine RandomMachine(Seeded& seeded) {
  const auto pointer = [&] {
    return seeded.Below(4) == 0
               ? 0
               : ModelMachine::kStart + kNodeBytes * seeded.Below(kMemoryBytes / kNodeBytes / 2);
  };
  ModelMachine machine;
  for (uint64_t at = 0; at < kMemoryBytes; at += 8) {
    const uint64_t word = at % kNodeBytes < 8 * kLinks ? pointer() : seeded.Bits();
    machine.memory.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  machine.registers[static_cast<size_t>(Register::kDi)] = pointer();
  machine.registers[static_cast<size_t>(Register::kSi)] = seeded.Below(80);
  machine.registers[static_cast<size_t>(Register::kDx)] = seeded.Bits();
  return machine;
}

// A term, and how to compute it without one. No result means that it must be missing.
struct Formula {
  Term term;
  std::function<std::optional<uint64_t>(const ModelMachine&)> truth;
};

class Formulas {
 public:
  Formulas(Graph& graph, Seeded& seeded) : graph_(graph), seeded_(seeded) {}

  Formula Pointer() {
    Formula pointer = InRegister(Register::kDi);
    for (uint64_t links = seeded_.Below(3); links > 0; --links)
      pointer = Loaded(pointer, 8 * seeded_.Below(kLinks), 8);
    return pointer;
  }

  Formula Number(int depth) {
    const uint32_t size = 1 << seeded_.Below(4);
    switch (seeded_.Below(depth == 0 ? 4 : 7)) {
      case 0:
        return InRegister(Register::kDx);
      case 1: {
        const uint64_t value = seeded_.Bits() >> seeded_.Below(64);
        return {graph_.Constant(value), [=](const ModelMachine&) { return value; }};
      }
      case 2:
        return Loaded(Pointer(), seeded_.Below(kNodeBytes), size);
      case 3:
        return seeded_.Below(8) == 0 ? Indexed(size) : Loaded(Pointer(), 32, size);
      case 4:
        return Extended(Number(depth - 1), 1 + seeded_.Below(64), seeded_.Below(2) == 0);
      default:
        return Combined(Number(depth - 1), Number(depth - 1));
    }
  }

  Formula Extended(const Formula& a, uint64_t bits, bool is_signed) {
    return {graph_.Extend(a.term, bits, is_signed), [=](const ModelMachine& machine) {
              std::optional<uint64_t> x = a.truth(machine);
              if (x) x = is_signed ? SignExtend(*x, bits) : *x << (64 - bits) >> (64 - bits);
              return x;
            }};
  }

 private:
  Formula InRegister(Register reg) {
    return {graph_.Register(reg), [=](const ModelMachine& machine) {
              return machine.registers[static_cast<size_t>(reg)];
            }};
  }

  Formula Loaded(const Formula& base, uint64_t offset, uint32_t size) {
    return {graph_.Load(graph_.Offset(base.term, offset), size), [=](const ModelMachine& machine) {
              const std::optional<uint64_t> pointer = base.truth(machine);
              return pointer ? machine.Read(*pointer + offset, size) : std::nullopt;
            }};
  }

  Formula Indexed(uint32_t size) {
    const Formula base = Pointer();
    const Formula index = InRegister(Register::kSi);
    const Term address = graph_.Binary(OPERATION_ADD, base.term,
                                       graph_.Binary(OPERATION_MULTIPLY, index.term, size));
    return {graph_.Load(address, size), [=](const ModelMachine& machine) {
              const std::optional<uint64_t> pointer = base.truth(machine);
              const uint64_t i = *index.truth(machine);
              return pointer && i < kDefaultElements ? machine.Read(*pointer + i * size, size)
                                                     : std::nullopt;
            }};
  }

  Formula Combined(const Formula& a, const Formula& b) {
    using Plain = std::optional<uint64_t> (*)(uint64_t, uint64_t);
    using Result = std::optional<uint64_t>;
    static constexpr std::pair<internal::Operation, Plain> kOperations[] = {
        {OPERATION_ADD, [](uint64_t x, uint64_t y) -> Result { return x + y; }},
        {OPERATION_SUBTRACT, [](uint64_t x, uint64_t y) -> Result { return x - y; }},
        {OPERATION_MULTIPLY, [](uint64_t x, uint64_t y) -> Result { return x * y; }},
        {OPERATION_XOR, [](uint64_t x, uint64_t y) -> Result { return x ^ y; }},
        {OPERATION_SHIFT_LEFT,
         [](uint64_t x, uint64_t y) -> Result { return y < 64 ? x << y : 0; }},
        {OPERATION_LESS_UNSIGNED, [](uint64_t x, uint64_t y) -> Result { return x < y; }},
        {OPERATION_DIVIDE_UNSIGNED,
         [](uint64_t x, uint64_t y) { return y == 0 ? Result() : x / y; }},
    };
    const auto chosen = kOperations[seeded_.Below(std::size(kOperations))];
    return {graph_.Binary(chosen.first, a.term, b.term), [=](const ModelMachine& machine) {
              const Result x = a.truth(machine);
              const Result y = b.truth(machine);
              return x && y ? chosen.second(*x, *y) : std::nullopt;
            }};
  }

  Graph& graph_;
  Seeded& seeded_;
};

absl::StatusOr<internal::ResolvedProbe> ProbeOf(Graph& graph, const std::vector<Value>& values,
                                                StringCapture strings) {
  internal::ResolvedProbe probe;
  PlanBuilder builder(graph, strings);
  for (const Value& value : values) {
    builder.Add(value);
    v1::Field* field = probe.mutable_info()->add_fields();
    field->set_name("f" + std::to_string(probe.info().fields_size()));
    *field->mutable_type() = value.type;
  }
  ASSIGN_OR_RETURN(*probe.add_sites()->mutable_plan(), builder.Finish());
  return probe;
}

struct Armed {
  ModelProbe kernel;
  tracefs::ProbeDecoder decoder;
};

absl::StatusOr<Armed> Arm(const internal::ResolvedProbe& probe) {
  const std::array probes = {&probe};
  ASSIGN_OR_RETURN(const std::vector<tracefs::EventLayout> layouts,
                   tracefs::LayOutEvents(probes, "/program"));
  ModelProbe kernel(layouts.at(0).sites.at(0).text);
  ASSIGN_OR_RETURN(tracefs::ProbeDecoder decoder,
                   tracefs::ProbeDecoder::Create(layouts[0], probes, kernel.format()));
  return Armed{std::move(kernel), std::move(decoder)};
}

TEST(RoundTrip, GivesEachNumberOrMarksItMissing) {
  Seeded seeded;
  int present = 0;
  int missing = 0;
  for (int round = 0; round < 300; ++round) {
    Graph graph(false, kDefaultElements);
    Formulas make(graph, seeded);
    std::vector<Formula> formulas;
    std::vector<Value> values;
    for (uint64_t count = 1 + seeded.Below(16); count > 0; --count) {
      const uint64_t size = 1 << seeded.Below(4);
      const bool is_signed = seeded.Below(2) == 0;
      formulas.push_back(make.Extended(make.Number(3), 8 * size, is_signed));
      values.push_back(
          ScalarValue(is_signed ? v1::KIND_INT : v1::KIND_UINT, size, formulas.back().term));
    }
    const absl::StatusOr<internal::ResolvedProbe> probe = ProbeOf(graph, values, {});
    ASSERT_TRUE(probe.ok()) << probe.status();
    absl::StatusOr<Armed> armed = Arm(*probe);
    ASSERT_TRUE(armed.ok()) << armed.status();
    for (int hit = 0; hit < 8; ++hit) {
      const ModelMachine machine = RandomMachine(seeded);
      const std::span<event::Cell> cells = armed->decoder.Decode(armed->kernel.Hit(machine))->cells;
      for (size_t i = 0; i < formulas.size(); ++i) {
        ASSERT_EQ(cells[i].missing() ? std::nullopt : std::optional(cells[i].bits),
                  formulas[i].truth(machine))
            << "field " << i << " of " << probe->DebugString();
        ++(cells[i].missing() ? missing : present);
      }
    }
  }
  EXPECT_GT(present, 5000);
  EXPECT_GT(missing, 2000);
}

Value StringAt(Graph& graph, Term address) {
  Value value = BytesValue(graph, v1::KIND_STRING, InMemory(address), std::nullopt);
  value.leaves[0].terminated = value.leaves[0].run->open_ended = true;
  return value;
}

TEST(RoundTrip, NeverTakesOneStringForAnother) {
  Seeded seeded;
  for (int round = 0; round < 300; ++round) {
    Graph graph(false, kDefaultElements);
    Formulas make(graph, seeded);
    std::vector<Formula> pointers;
    std::vector<Value> values;
    for (int i = 0; i < 5; ++i) {
      pointers.push_back(make.Pointer());
      values.push_back(StringAt(graph, graph.Offset(pointers.back().term, 32 + i)));
    }
    absl::StatusOr<Armed> armed =
        Arm(ProbeOf(graph, values, {round % 3 != 0, round % 3 == 1}).value());
    ASSERT_TRUE(armed.ok()) << armed.status();
    const ModelMachine machine = RandomMachine(seeded);
    const std::string record = armed->kernel.Hit(machine);
    const std::span<event::Cell> cells = armed->decoder.Decode(record)->cells;
    for (size_t i = 0; i < pointers.size(); ++i) {
      const uint64_t pointer = pointers[i].truth(machine).value_or(0);
      ASSERT_EQ(cells[i].status, pointer == 0 ? v1::MISSING_REASON_NULL_POINTER : 0);
      if (pointer == 0) continue;
      ASSERT_EQ(cells[i].bytes, &machine.memory[pointer - ModelMachine::kStart + 32 + i]);
    }
  }
}

// Neither the worker nor the traced program is trusted.
TEST(RoundTrip, StaysWithinTheRecordWhateverIsDamaged) {
  Seeded seeded;
  int decoded = 0;
  int refused = 0;
  for (int round = 0; round < 6000; ++round) {
    Graph graph(false, 4);
    Formulas make(graph, seeded);
    const std::vector<Value> values = {StringAt(graph, make.Pointer().term),
                                       ScalarValue(v1::KIND_INT, 8, make.Number(2).term)};
    internal::ResolvedProbe probe = ProbeOf(graph, values, {.unbounded = true}).value();
    std::string bytes = probe.sites(0).plan().SerializeAsString();
    if (round % 3 != 0) bytes[seeded.Below(bytes.size())] = static_cast<char>(seeded.Below(32));
    if (!probe.mutable_sites(0)->mutable_plan()->ParsePartialFromString(bytes)) continue;
    absl::StatusOr<Armed> armed = Arm(probe);
    refused += !armed.ok();
    if (!armed.ok()) continue;
    const std::string record = seeded.Damage(armed->kernel.Hit(RandomMachine(seeded)));
    const tracefs::ProbeHit* hit = armed->decoder.Decode(record);
    if (hit == nullptr || hit->cells[0].bytes.empty()) continue;
    ++decoded;
    ASSERT_GE(hit->cells[0].bytes.data(), record.data());
    ASSERT_LE(hit->cells[0].bytes.data() + hit->cells[0].bytes.size(),
              record.data() + record.size());
  }
  EXPECT_GT(decoded, 100);
  EXPECT_GT(refused, 100);
}

TEST(RoundTrip, OffersAKernelFilterOnlyWhatIsNeverMissing) {
  Graph graph(false, kDefaultElements);
  const Term di = graph.Register(Register::kDi);
  const std::vector<Value> values = {ScalarValue(v1::KIND_INT, 4, graph.Extend(di, 32, true)),
                                     ScalarValue(v1::KIND_UINT, 8, graph.Load(di, 8))};
  const Armed armed = Arm(ProbeOf(graph, values, {}).value()).value();
  ASSERT_NE(armed.decoder.DirectField("f1"), nullptr);
  EXPECT_TRUE(armed.decoder.DirectField("f1")->is_signed);
  EXPECT_EQ(armed.decoder.DirectField("f2"), nullptr);
}

TEST(RoundTrip, KeepsTheWorkersTextOutOfTracefs) {
  Graph graph(true, kDefaultElements);
  internal::ResolvedProbe probe =
      ProbeOf(graph,
              {ScalarValue(v1::KIND_UINT, 8, graph.Load(graph.KernelSymbol("a\n-:other/"), 8))}, {})
          .value();
  probe.mutable_sites(0)->set_kernel_symbol("_text");
  EXPECT_EQ(ReasonOf(Arm(probe).status()), "BAD_PLAN");
  probe.mutable_sites(0)->mutable_plan()->mutable_captures(0)->set_kernel_symbol("jiffies");
  probe.mutable_sites(0)->set_kernel_symbol("_text\n-:other/");
  EXPECT_EQ(ReasonOf(Arm(probe).status()), "BAD_SYMBOL");
}

}  // namespace
}  // namespace tracerd::symbols::values
