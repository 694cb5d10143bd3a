# A Linux program around mlp: six floats from standard input, and four to standard output.
.text
.globl _start
_start:
    li a0, 0
    la a1, input
    li a2, 24
    li a7, 63       # read
    ecall
    la a0, input
    call mlp
    mv a1, a0
    li a0, 1
    li a2, 16
    li a7, 64       # write
    ecall
    li a0, 0
    li a7, 93       # exit
    ecall

.data
input:
    .zero 24
