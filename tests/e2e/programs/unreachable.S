// As clang does after a call that never returns, `throwing` jumps to an empty block at its end,
// which is where `next` begins.

#define BEGIN(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

BEGIN(throwing)
  push %rbp
  .cfi_def_cfa_offset 16
  mov %edi, %eax
  test %edi, %edi
  je 1f
  pop %rbp
  .cfi_def_cfa_offset 8
  ret
1:
  .cfi_def_cfa_offset 16
  call abort@PLT
  jmp 2f
2:
END(throwing)

BEGIN(next)
  xor %eax, %eax
  ret
END(next)

BEGIN(main)
  push %rbp
  .cfi_def_cfa_offset 16
  mov $2, %edi
  call throwing
  call next
  pop %rbp
  .cfi_def_cfa_offset 8
  ret
END(main)

.section .note.GNU-stack, "", @progbits
