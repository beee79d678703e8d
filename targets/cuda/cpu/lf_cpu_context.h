// Switches between the stacks of a block's threads.
#pragma once

#include <stddef.h>

// `swapcontext` makes a system call each time, but works everywhere and sanitizers know it.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)

namespace lf_cpu {

struct Context {
  void** stack_pointer;

  void prepare(char* stack, size_t size, void (*entry)()) {
    // Six saved registers, where to go, and the return address that `entry` never uses.
    stack_pointer = reinterpret_cast<void**>(stack + size) - 8;
    stack_pointer[6] = reinterpret_cast<void*>(entry);
    stack_pointer[7] = nullptr;
  }

  void switch_to(Context& next) __asm__("lf_cpu_switch");
};

__asm__(R"(
  .pushsection .text
  .globl lf_cpu_switch
  .hidden lf_cpu_switch
lf_cpu_switch:
  .irp register, rbp, rbx, r12, r13, r14, r15
  pushq %\register
  .endr
  movq %rsp, (%rdi)
  movq (%rsi), %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  popq %\register
  .endr
  ret
  .popsection
)");

}  // namespace lf_cpu

#else

#include <ucontext.h>

namespace lf_cpu {

struct Context {
  ucontext_t state;

  void prepare(char* stack, size_t size, void (*entry)()) {
    getcontext(&state);
    state.uc_stack = {stack, 0, size};
    state.uc_link = nullptr;
    makecontext(&state, entry, 0);
  }

  void switch_to(Context& next) { swapcontext(&state, &next.state); }
};

}  // namespace lf_cpu

#endif
