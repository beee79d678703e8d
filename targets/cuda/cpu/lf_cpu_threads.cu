// Runs the blocks whose threads wait for each other, and explains faults.
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "cuda_runtime.h"
#include "lf_cpu_context.h"
#include "lf_cpu_unfinished.h"
#include "lf_gpu.h"

namespace lf_cpu {
namespace {

constexpr size_t STACK_SIZE = 512 << 10;
constexpr size_t GUARD_SIZE = 64 << 10;

enum class State { Unstarted, Runnable, AtBarrier, AtExchange, Ended };

struct Thread {
  State state;
  uint3 index;
  // Of the exchange that it waits at.
  unsigned mask;
  Exchange* exchange;
  Context context;
};

struct Warp {
  unsigned alive;
  unsigned waiting;
  uint64_t values[warpSize];
};

struct Block {
  unsigned size, alive, current;
  // The thread that was in the loop at the first wait. It stays on the host's stack.
  unsigned first;
  // As `barrier` returns them: so far, and at the last barrier.
  int2 votes, result;
  Warp warps[MAX_THREADS / warpSize];
  Thread threads[MAX_THREADS];
  char* stacks[MAX_THREADS];
};

struct RunningKernel {
  // Null while there is none.
  const char* name;
  void (*run_thread)(const void*);
  const void* context;
};

thread_local RunningKernel running_kernel;
thread_local Block* block;

// Pages cost nothing until they are touched. The guard lies before the bytes, or else after them.
char* map_guarded(size_t size, bool guard_first) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* pages = mmap(nullptr, size + GUARD_SIZE, PROT_NONE, flags, -1, 0);
  char* bytes = static_cast<char*>(pages) + (guard_first ? GUARD_SIZE : 0);
  if (pages == MAP_FAILED || mprotect(bytes, size, PROT_READ | PROT_WRITE) != 0) {
    lfrt_fail(NULL, "there is no memory left for the threads of a kernel");
  }
  return bytes;
}

void give_block_stacks() {
  if (!running_kernel.name) lfrt_fail(NULL, "host code called a function that only a kernel can call");
  if (!block) {
    block = reinterpret_cast<Block*>(map_guarded(sizeof(Block), true));
    // So that a thread which overflows its stack can be reported.
    stack_t for_signals = {map_guarded(STACK_SIZE, true), 0, STACK_SIZE};
    sigaltstack(&for_signals, nullptr);
  }
  Block& b = *block;
  b.size = blockDim.x * blockDim.y * blockDim.z;
  b.first = b.current = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  b.alive = b.size - b.first;
  for (Warp& warp : b.warps) warp.alive = 0;
  uint3 index = {0, 0, 0};
  for (unsigned number = 0; number < b.size; number++) {
    b.threads[number].state = number < b.first ? State::Ended : State::Unstarted;
    b.threads[number].index = index;
    b.warps[number / warpSize].alive |= unsigned(number >= b.first) << number % warpSize;
    if (++index.x == blockDim.x && (index.x = 0, ++index.y == blockDim.y)) index.y = 0, index.z++;
  }
  b.threads[b.first].state = State::Runnable;
  block_has_stacks = true;
  counter = -1;
}

void run_on_own_stack() {
  running_kernel.run_thread(running_kernel.context);
  finish_block();
}

unsigned next_to_run(const Block& b) {
  if (b.alive == 0) return b.first;
  for (unsigned step = 0, number = b.current; step < b.size; step++) {
    if (b.threads[number].state <= State::Runnable) return number;
    if (++number == b.size) number = 0;
  }
  fail_thread("the block's threads wait for each other at different barriers or warp functions");
}

// Returns when the calling thread can go on.
void yield(Block& b) {
  unsigned from = b.current, to = next_to_run(b);
  Thread& next = b.threads[to];
  if (next.state == State::Unstarted) {
    if (!b.stacks[to]) b.stacks[to] = map_guarded(STACK_SIZE, true);
    // Tops at one offset in a page would all compete for the same lines of the cache.
    next.context.prepare(b.stacks[to], STACK_SIZE - to % 64 * 320, run_on_own_stack);
    next.state = State::Runnable;
  }
  b.current = to;
  threadIdx = next.index;
  if (from != to) b.threads[from].context.switch_to(next.context);
}

// As on a GPU, nobody waits for a thread that has ended.
void open_barrier_if_full(Block& b) {
  if (b.votes.y == 0 || unsigned(b.votes.y) < b.alive) return;
  b.result = b.votes;
  b.votes = {0, 0};
  for (unsigned number = 0; number < b.size; number++) {
    if (b.threads[number].state == State::AtBarrier) b.threads[number].state = State::Runnable;
  }
}

void complete_exchange_if_full(Block& b, unsigned waiter) {
  Warp& warp = b.warps[waiter / warpSize];
  Thread* lanes = &b.threads[waiter / warpSize * warpSize];
  unsigned members = b.threads[waiter].mask & warp.alive;
  if ((warp.waiting & members) != members) return;
  for (unsigned rest = members; rest; rest &= rest - 1) {
    if ((lanes[__builtin_ctz(rest)].mask & warp.alive) != members) return;
  }
  warp.waiting &= ~members;
  for (unsigned rest = members; rest; rest &= rest - 1) {
    Thread& member = lanes[__builtin_ctz(rest)];
    member.exchange->members = members;
    memcpy(member.exchange->values, warp.values, sizeof warp.values);
    member.state = State::Runnable;
  }
}

const char* explain_access(uintptr_t marks) {
  switch (marks) {
    case 0: return "an illegal memory access was encountered";
    case HOST_MARK:
      return "it followed a pointer to host memory; give it memory from cudaMalloc, "
             "cudaMallocManaged, cudaMallocHost or a `@device` port";
    case MISALIGNED_MARK:
      return "it used a misaligned address; on a GPU, a value's address must be a multiple of its "
             "type's alignment";
    default: return "it followed a pointer to host memory, or used a misaligned address";
  }
}

constexpr int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
struct sigaction earlier_handlers[NSIG];

void explain_fault(int signal, siginfo_t* info, void* context) {
  if (running_kernel.name) {
    // x86 gives no address if its top bits are impossible.
    const uintptr_t marks = info->si_code == SI_KERNEL ? marks_in_use : uintptr_t(info->si_addr);
    fail_thread(signal == SIGABRT  ? "an assertion failed"
                : signal == SIGFPE ? "it divided an integer by zero"
                                   : explain_access(marks & marks_in_use));
  }
  if (signal == SIGSEGV && info->si_code > 0) {
    if (unfinished::lift_guard(info->si_addr)) return;
    const Memory kind = place_of(info->si_addr).kind;
    if (kind == Memory::Device) {
      lfrt_fail(NULL, "host code touched device memory, which only kernels and cudaMemcpy can reach");
    }
    // Another thread has lifted the guard since the fault.
    if (kind == Memory::Managed || kind == Memory::Pinned) return;
  }
  // That may be this handler, in another program of the process.
  const struct sigaction& earlier = earlier_handlers[signal];
  if (earlier.sa_flags & SA_SIGINFO) return earlier.sa_sigaction(signal, info, context);
  sigaction(signal, &earlier, nullptr);
  raise(signal);
}

__attribute__((constructor)) void watch_for_faults() {
  struct sigaction handler = {};
  handler.sa_sigaction = explain_fault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (int signal : FAULTS) sigaction(signal, &handler, &earlier_handlers[signal]);
}

// A program that embeds this one goes on after it is unloaded.
__attribute__((destructor)) void stop_watching_for_faults() {
  for (int signal : FAULTS) {
    struct sigaction current;
    if (sigaction(signal, nullptr, &current) == 0 && current.sa_sigaction == explain_fault) {
      sigaction(signal, &earlier_handlers[signal], nullptr);
    }
  }
}

}  // namespace

void enter_kernel(const char* name, void (*run_thread)(const void*), const void* context) {
  running_kernel = {name, run_thread, context};
}

void leave_kernel() {
  running_kernel.name = nullptr;
  block_has_stacks = false;
}

void finish_block() {
  Block& b = *block;
  unsigned lane = b.current % warpSize;
  Warp& warp = b.warps[b.current / warpSize];
  b.threads[b.current].state = State::Ended;
  b.alive--;
  warp.alive &= ~(1u << lane);
  open_barrier_if_full(b);
  for (unsigned rest = warp.waiting; rest; rest &= (rest - 1) & warp.waiting) {
    complete_exchange_if_full(b, b.current - lane + __builtin_ctz(rest));
  }
  yield(b);
}

int2 barrier(bool vote) {
  if (!block_has_stacks) give_block_stacks();
  Block& b = *block;
  b.threads[b.current].state = State::AtBarrier;
  b.votes = {b.votes.x + vote, b.votes.y + 1};
  open_barrier_if_full(b);
  yield(b);
  return b.result;
}

void Exchange::wait_for_members(unsigned mask, uint64_t value) {
  if (!block_has_stacks) give_block_stacks();
  Block& b = *block;
  own_lane = b.current % warpSize;
  if (!(mask >> own_lane & 1)) fail_thread("it called a warp function whose mask leaves it out");
  Thread& thread = b.threads[b.current];
  thread.state = State::AtExchange;
  thread.mask = mask;
  thread.exchange = this;
  Warp& warp = b.warps[b.current / warpSize];
  warp.values[own_lane] = value;
  warp.waiting |= 1u << own_lane;
  complete_exchange_if_full(b, b.current);
  yield(b);
}

void fail_thread(const char* reason) {
  // The loop keeps the indices in registers, so they are known only once the block has stacks.
  char place[128] = "", message[1024];
  if (block_has_stacks) {
    snprintf(place, sizeof place, " in block (%u, %u, %u), thread (%u, %u, %u)", blockIdx.x,
             blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);
  }
  snprintf(message, sizeof message, "kernel `%s` failed on the CPU%s: %s", running_kernel.name,
           place, reason);
  running_kernel.name = nullptr;
  checks_calls_and_casts = false;
  lfrt_fail(NULL, message);
}

void* dynamic_shared_memory() {
  static thread_local char* memory = map_guarded(MAX_SHARED_SIZE, false);
  return memory;
}

}  // namespace lf_cpu
