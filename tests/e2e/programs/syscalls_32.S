// A 32-bit program. Its getpid has the number of the 64-bit writev, and its exit that of write.
	.globl _start
_start:
	mov $20, %eax
	int $0x80
	mov $1, %eax
	xor %ebx, %ebx
	int $0x80
