#include "lib/symbols/values/frame.h"

#include <cstdlib>

#include "lib/base/units.h"
#include "lib/plan/validate.h"
#include "lib/symbols/values/dwarf_expression.h"

namespace tracerd::symbols::values {
namespace {

constexpr uint64_t kReturnAddressBytes = 8;

// From "SYMBOL" or "SYMBOL+OFFSET".
Term KernelAddress(Graph& graph, std::string_view text) {
  const std::string_view name = text.substr(0, text.find('+'));
  const std::string_view digits = name.size() == text.size() ? "0" : text.substr(name.size() + 1);
  const std::optional<uint64_t> offset = digits.starts_with("0x")
                                             ? ParseInteger<uint64_t>(digits.substr(2), 16)
                                             : ParseInteger<uint64_t>(digits);
  if (!offset || !plan::IsKernelName(name)) return graph.Missing(v1::MISSING_REASON_UNSUPPORTED);
  return graph.Offset(graph.KernelSymbol(std::string(name)), *offset);
}

}  // namespace

Frame::Frame(Program& program, const SiteContext& site, Graph& graph, int callers)
    : program_(program),
      site_(site),
      graph_(graph),
      callers_(program.file.kernel ? 0 : callers),
      pc_(site.address),
      function_(site.frame),
      rules_(FindRules()) {
  for (uint32_t i = 0; i < arch::kRegisterCount; ++i) {
    registers_[i] = graph.Register(static_cast<arch::Register>(i));
  }
  const Term sp = graph.Register(arch::Register::kSp);
  cfa_ = graph.Missing(v1::MISSING_REASON_UNSUPPORTED);
  if (site.moment == Moment::kAfterReturn || site.moment == Moment::kCalling) {
    cfa_ = sp;
  } else if (site.moment == Moment::kLeaving || site.moment == Moment::kTailJump ||
             site.moment == Moment::kInStub ||
             (site.moment == Moment::kEntry && (!rules_ || program.file.kernel))) {
    cfa_ = graph.Offset(sp, kReturnAddressBytes);
  } else {
    cfa_ = CfaByRules();
    const Term base = graph.Peel(cfa_).base;
    if (graph[base].kind == Graph::Node::Kind::kRegister) graph.MarkValid(base);
  }
}

Frame::Frame(const Frame& callee, const CallSite& call)
    : program_(callee.program_),
      site_(callee.site_),
      graph_(callee.graph_),
      callers_(callee.callers_ - 1),
      pc_(call.return_address - 1),
      function_(call.caller),
      innermost_(false),
      rules_(FindRules()) {
  for (uint32_t i = 0; i < arch::kRegisterCount; ++i) {
    registers_[i] = arch::IsCalleeSaved(static_cast<arch::Register>(i))
                        ? callee.SavedRegister(static_cast<int>(i))
                        : graph_.Missing(v1::MISSING_REASON_ENTRY_VALUE);
  }
  registers_[static_cast<size_t>(arch::Register::kSp)] = callee.cfa_;
  cfa_ = graph_.Missing(v1::MISSING_REASON_UNSUPPORTED);
  cfa_ = CfaByRules();
}

Frame::Rules Frame::FindRules() const {
  for (Dwarf_CFI* table : {program_.file.eh_frame, program_.file.debug_frame}) {
    Dwarf_Frame* rules = nullptr;
    if (table != nullptr && dwarf_cfi_addrframe(table, pc_, &rules) == 0) return {rules, std::free};
  }
  return nullptr;
}

Term Frame::CfaByRules() const {
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (!rules_ || dwarf_frame_cfa(rules_.get(), &ops, &count) != 0) return cfa_;
  return ComputeWord(*this, {{ops, count}});
}

// What a callee-saved register held in the caller.
Term Frame::SavedRegister(int dwarf_number) const {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (!rules_ || dwarf_frame_register(rules_.get(), dwarf_number, room.data(), &ops, &count) != 0) {
    return graph_.Missing(v1::MISSING_REASON_ENTRY_VALUE);
  }
  if (count == 0) return Register(dwarf_number);
  return ReadBits(graph_, Locate(*this, {{ops, count}}), 64);
}

Term Frame::Register(uint64_t dwarf_number) const {
  if (const auto reg = arch::RegisterFromDwarf(dwarf_number))
    return registers_[static_cast<size_t>(*reg)];
  return graph_.Missing(arch::IsVectorRegister(dwarf_number) ? v1::MISSING_REASON_VECTOR_REGISTER
                                                             : v1::MISSING_REASON_UNSUPPORTED);
}

Term Frame::Base() const {
  const std::optional<Dwarf_Attribute> attribute =
      function_ ? die::Attribute(*function_, DW_AT_frame_base) : std::nullopt;
  std::optional<DwarfExpression> expression =
      attribute ? ExpressionAt(*attribute, pc_) : std::nullopt;
  if (!expression) return graph_.Missing(v1::MISSING_REASON_OPTIMIZED_OUT);
  expression->is_frame_base = true;
  const Term base = ComputeWord(*this, *expression);
  // clang names a register for the whole function, but it is only right between the prologue and
  // the epilogue. The frame rules tell when the frame pointer is in use.
  const bool stale = innermost_ && base == graph_.Register(arch::Register::kBp) && rules_ &&
                     graph_.Peel(cfa_).base != base;
  return stale ? graph_.Missing(v1::MISSING_REASON_NOT_IN_SCOPE) : base;
}

Term Frame::FileAddress(uint64_t address) const {
  const FileContext& file = program_.file;
  if (file.kernel) {
    const std::optional<std::string> name =
        file.kernel_address_name ? file.kernel_address_name(address) : std::nullopt;
    return KernelAddress(graph_, name.value_or(""));
  }
  // After a return the instruction pointer is the caller's, which may be in another file.
  if (site_.moment == Moment::kAfterReturn) return graph_.Missing(v1::MISSING_REASON_UNSUPPORTED);
  return graph_.Offset(graph_.Register(arch::Register::kIp), address - site_.address);
}

Term Frame::EntryValue(const PassedParameter& parameter) const {
  if (parameter.dwarf_register) {
    const Term now = Register(*parameter.dwarf_register);
    const bool entering = innermost_ && (site_.moment == Moment::kEntry ||
                                         (function_ && die::EntryAddress(*function_) == pc_));
    if (entering || arch::IsVectorRegister(*parameter.dwarf_register)) return now;
  }
  const Term unknown = graph_.Missing(v1::MISSING_REASON_ENTRY_VALUE);
  if (callers_ <= 0 || !function_ || graph_.overflowed()) return unknown;
  const Term returns_to = graph_.Binary(internal::OPERATION_SUBTRACT,
                                        graph_.Load(graph_.Offset(cfa_, -kReturnAddressBytes), 8),
                                        FileAddress(site_.address));
  Term index = graph_.Constant(0);
  std::vector<Term> values = {unknown};
  for (const CallSite& call : program_.calls.CallsOf(*function_)) {
    const std::optional<Dwarf_Attribute> passed = PassedValue(call, parameter);
    const std::optional<DwarfExpression> expression =
        passed ? ExpressionAt(*passed, call.return_address) : std::nullopt;
    const Term value = expression ? ComputeWord(Frame(*this, call), *expression) : unknown;
    if (graph_.ReasonOf(value)) continue;
    const Term matches =
        graph_.Binary(internal::OPERATION_EQUAL, returns_to, call.return_address - site_.address);
    index = graph_.Choose(matches, {index, graph_.Constant(values.size())});
    values.push_back(value);
  }
  return graph_.Choose(index, values);
}

}  // namespace tracerd::symbols::values
