// Uses signals, masks and child processes, for the hunt to leave as they are. Its argument picks how.
#define _GNU_SOURCE
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

static volatile float nothing, huge = 1e30F, no_number = __builtin_nanf(""), made;
static volatile long double wide_nothing, wide_made;
static volatile int no_divisor;
static sigjmp_buf way_back;

static void make_nan(void) { made = nothing / nothing; }

static void tell(int number, siginfo_t* sent, void* context) {
  printf("signal %d, code %d\n", number, sent->si_code);
  if (sent->si_code > 0 && number == SIGFPE) siglongjmp(way_back, 1);
}

static void compute(int number, siginfo_t* sent, void* context) { make_nan(); }

static void handle(int number, void (*handler)(int, siginfo_t*, void*)) {
  sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static void change_mask(int how) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(how, &all, NULL);
}

static void* describe(void* unused) {
  sigset_t blocked;
  struct sigaction action;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  sigaction(SIGFPE, NULL, &action);
  printf("blocked %d, default %d, flags %d, made %f\n", sigismember(&blocked, SIGFPE),
         action.sa_handler == SIG_DFL, fetestexcept(FE_INVALID | FE_OVERFLOW), made);
  return NULL;
}

static void* work(void* unused) {
  make_nan();
  return describe(NULL);
}

static void in_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}

// As a compiler at run time does. The code puts a false caller on the stack, and divides 0 by 0.
static void in_generated_code(void) {
  void* const page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ((void (*)(void (*)(void)))memcpy(page, "\x57\x0f\x57\xc0\xf3\x0f\x5e\xc0\x5f\xc3", 10))(in_thread);
}

static void in_child(pid_t child, char** words) {
  if (child == 0 && words[0] != NULL) execvp(words[0], words);
  if (child == 0) make_nan(), _exit(0);
  wait(NULL);
}

// The steps follow each other. Those that start a program take the words that are left.
int main(int count, char** words) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (char** at = words + 1; *at != NULL; ++at) {
#define STEP(name) if (strcmp(*at, name) == 0 && sigsetjmp(way_back, 1) == 0)
    STEP("nan") make_nan();
    STEP("overflow") made = huge * huge;
    STEP("x87") wide_made = wide_nothing / wide_nothing;
    STEP("integer") made = count / no_divisor;
    STEP("handle") handle(SIGFPE, tell);
    STEP("handle-trap") handle(SIGTRAP, tell);
    STEP("ignore") signal(SIGFPE, SIG_IGN);
    STEP("raise") raise(SIGFPE);
    STEP("trap") raise(SIGTRAP);
    STEP("int3") __asm__ volatile("int3");
    STEP("enable") feenableexcept(FE_INVALID);
    STEP("hold") feholdexcept(&(fenv_t){0});
    STEP("own-up") feraiseexcept(FE_OVERFLOW);
    STEP("mask") _mm_setcsr(0x1f80);
    STEP("block") change_mask(SIG_BLOCK);
    STEP("unblock") change_mask(SIG_UNBLOCK);
    STEP("in-handler") handle(SIGUSR1, compute), raise(SIGUSR1);
    STEP("in-thread") in_thread();
    STEP("generated") in_generated_code();
    STEP("quit") describe(NULL), _exit(0);
    STEP("wait") puts("waiting"), getchar();
    STEP("often") for (int i = 0; i < 100; ++i) made = no_number < nothing;
    STEP("without-end") for (int i = 0; i < 1000000; ++i) made = no_number < nothing;
    STEP("fork") return in_child(fork(), at + 1), 0;
    STEP("vfork") {
      if (vfork() == 0) execvp(at[1], at + 1), _exit(127);
      return wait(NULL), 0;
    }
    STEP("spawn") return posix_spawnp(NULL, at[1], NULL, NULL, at + 1, environ), wait(NULL), 0;
    STEP("system") return system(at[1]), 0;
  }
  describe(NULL);
}
