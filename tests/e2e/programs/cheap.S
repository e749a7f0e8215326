// Functions that begin with instructions which the kernel single-steps. Each takes a number in
// %rdi and a pointer in %rsi. cheap.c calls them.

#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

        .text
FUNCTION(tested)
        test %rdi, %rdi
        js 1f
1:      ret
END(tested)

FUNCTION(shuffled)
        sub $24, %rsp
        .cfi_adjust_cfa_offset 24
        mov %rsi, 8(%rsp)
        mov %rdi, %rdx
        mov %rsi, %rcx
        xor %edi, %edi
        lea 8(%rsp), %rsi
        call tested
        add $24, %rsp
        .cfi_adjust_cfa_offset -24
        ret
END(shuffled)

FUNCTION(narrowed)
        mov %edi, %edi
        jmp 1f
1:      ret
END(narrowed)

FUNCTION(storing)
        movq $0, (%rsi)
        jmp 1f
1:      ret
END(storing)

FUNCTION(loading)
        mov (%rsi), %rax
        jmp 1f
1:      ret
END(loading)

FUNCTION(looping)
        mov $3, %eax
1:      dec %eax
        jnz 1b
        ret
END(looping)

FUNCTION(intruding)
        jmp .Lshared
END(intruding)

FUNCTION(shared)
        xor %eax, %eax
.Lshared:
        test %rdi, %rdi
        js 1f
1:      ret
END(shared)

        .section .note.GNU-stack, "", @progbits
