// A minimal stack switch. ucontext makes a system call on every switch, which would dominate the run time.
#pragma once

#include <stdint.h>
#include <string.h>

// Saves the callee-saved registers on this stack, stores the stack pointer in *from, and resumes `to`.
extern "C" void gc_switch(void** from, void* to);

#ifdef __APPLE__
#define GC_SWITCH_LABEL ".text\n.p2align 4\n.private_extern _gc_switch\n_gc_switch:\n"
#else
#define GC_SWITCH_LABEL ".text\n.p2align 4\n.globl gc_switch\n.hidden gc_switch\ngc_switch:\n"
#endif

#if defined(__x86_64__)
// Six registers, the return address, and one slot that gives the new function the alignment of a call.
constexpr int kFrameWords = 8, kReturnWord = 6;
asm(GC_SWITCH_LABEL
    "pushq %rbp\n pushq %rbx\n pushq %r12\n pushq %r13\n pushq %r14\n pushq %r15\n"
    "movq %rsp, (%rdi)\n movq %rsi, %rsp\n"
    "popq %r15\n popq %r14\n popq %r13\n popq %r12\n popq %rbx\n popq %rbp\n"
    "ret\n");
#elif defined(__aarch64__)
constexpr int kFrameWords = 20, kReturnWord = 11;
asm(GC_SWITCH_LABEL
    "sub sp, sp, #160\n"
    "stp x19, x20, [sp, #0]\n stp x21, x22, [sp, #16]\n stp x23, x24, [sp, #32]\n"
    "stp x25, x26, [sp, #48]\n stp x27, x28, [sp, #64]\n stp x29, x30, [sp, #80]\n"
    "stp d8, d9, [sp, #96]\n stp d10, d11, [sp, #112]\n stp d12, d13, [sp, #128]\n stp d14, d15, [sp, #144]\n"
    "mov x2, sp\n str x2, [x0]\n mov sp, x1\n"
    "ldp x19, x20, [sp, #0]\n ldp x21, x22, [sp, #16]\n ldp x23, x24, [sp, #32]\n"
    "ldp x25, x26, [sp, #48]\n ldp x27, x28, [sp, #64]\n ldp x29, x30, [sp, #80]\n"
    "ldp d8, d9, [sp, #96]\n ldp d10, d11, [sp, #112]\n ldp d12, d13, [sp, #128]\n ldp d14, d15, [sp, #144]\n"
    "add sp, sp, #160\n"
    "ret\n");
#else
#error "the CPU back end needs x86-64 or arm64"
#endif

// Returns a stack pointer that starts `body` when switched to. `top` is 16-byte aligned; `body` never returns.
inline void* new_fiber(char* top, void (*body)()) {
  uintptr_t* frame = reinterpret_cast<uintptr_t*>(top) - kFrameWords;
  memset(frame, 0, kFrameWords * sizeof *frame);
  frame[kReturnWord] = reinterpret_cast<uintptr_t>(body);
  return frame;
}
