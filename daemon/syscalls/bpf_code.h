// Writes BPF instructions, so that a short program needs no compiler.

#pragma once

#include <linux/bpf.h>

#include <cstdint>
#include <span>
#include <vector>

namespace tracerd::syscalls {

// Registers are BPF_REG_ constants, sizes are BPF_W or BPF_DW, and every jump goes forward.
class BpfCode {
 public:
  // The jumps that go to one place.
  using Label = std::vector<size_t>;

  std::span<const bpf_insn> instructions() const { return code_; }

  void Set(uint8_t to, int32_t value) { Add(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value); }
  void Move(uint8_t to, uint8_t from) { Add(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0); }
  void AddNumber(uint8_t to, int32_t value) { Add(BPF_ALU64 | BPF_ADD | BPF_K, to, 0, 0, value); }
  void AddRegister(uint8_t to, uint8_t from) { Add(BPF_ALU64 | BPF_ADD | BPF_X, to, from, 0, 0); }
  void SetWide(uint8_t to, uint64_t value) { AddWide(to, 0, value); }
  void SetMap(uint8_t to, int map_fd) { AddWide(to, BPF_PSEUDO_MAP_FD, map_fd); }

  void SetAddress(uint8_t to, uint8_t base, int32_t offset) {
    Move(to, base);
    AddNumber(to, offset);
  }

  void Load(uint8_t size, uint8_t to, uint8_t base, int offset) {
    Add(BPF_LDX | BPF_MEM | size, to, base, offset, 0);
  }
  void Store(uint8_t size, uint8_t base, int offset, uint8_t from) {
    Add(BPF_STX | BPF_MEM | size, base, from, offset, 0);
  }

  // Takes its arguments from the registers 1 to 5, which it overwrites, and returns in 0.
  void Call(bpf_func_id helper) { Add(BPF_JMP | BPF_CALL, 0, 0, 0, helper); }

  // `test` is such as BPF_JEQ.
  void JumpIf(uint8_t left, uint8_t test, int32_t right, Label& label) {
    label.push_back(code_.size());
    Add(BPF_JMP | test | BPF_K, left, 0, 0, right);
  }
  void Jump(Label& label) { JumpIf(0, BPF_JA, 0, label); }

  void Place(const Label& label) {
    for (const size_t jump : label) code_[jump].off = static_cast<int16_t>(code_.size() - jump - 1);
  }

  // Where the kernel heeds the result, 0 would suppress other tools' samples.
  void Return() {
    Set(BPF_REG_0, 1);
    Add(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
  }

 private:
  void Add(int operation, uint8_t to, uint8_t from, int offset, int32_t value) {
    bpf_insn& instruction = code_.emplace_back();
    instruction.code = static_cast<uint8_t>(operation);
    instruction.dst_reg = to;
    instruction.src_reg = from;
    instruction.off = static_cast<int16_t>(offset);
    instruction.imm = value;
  }

  void AddWide(uint8_t to, uint8_t kind, uint64_t value) {
    Add(BPF_LD | BPF_DW, to, kind, 0, static_cast<int32_t>(value));
    Add(0, 0, 0, 0, static_cast<int32_t>(value >> 32));
  }

  std::vector<bpf_insn> code_;
};

}  // namespace tracerd::syscalls
