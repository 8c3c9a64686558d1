"""What a program may do around its operations. Each argument names a function. FAULT=1 plants a bad value."""

import ctypes
import hashlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import torch


def compute():
    return (torch.ones(3) - 2 * int(os.environ.get("FAULT", "0"))).sqrt()  # FAULT


class Batches(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return compute() if index == 3 else torch.ones(3) * 2


def loader():
    print(sum(torch.utils.data.DataLoader(Batches(), num_workers=2)))


def spawned():
    child = multiprocessing.get_context("spawn").Process(target=compute)
    child.start()
    child.join()


def bare_environment():
    subprocess.run(
        [sys.executable, __file__, "compute"], env={"FAULT": os.environ.get("FAULT", "0")}, check=True
    )


def replaced():
    torch.ones(2).log()
    os.execv(sys.executable, [sys.executable, __file__, "compute"])


def after_exceptions():
    for _ in range(3):
        try:
            torch.ones(2, 3).mm(torch.ones(2, 3))
        except RuntimeError as error:
            print(str(error).splitlines()[0])
    compute()


def in_threads():
    def work(results):
        x = torch.ones(64)
        for _ in range(2000):
            x = x.masked_fill(x > 2, -torch.inf).softmax(0).add_(1)
        results.append(x.sum().item())

    # An operator's first call takes a lock of the C library, which a fork would leave taken.
    torch.ones(2).log()
    work([])
    results = []
    threads = [threading.Thread(target=work, args=[results]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for _ in range(5):
        if os.fork() == 0:
            torch.ones(2).log()
            os._exit(0)
        os.wait()
    for thread in threads:
        thread.join()
    print(results)
    compute()


def under_signals():
    signal.signal(signal.SIGALRM, lambda *_: torch.ones(2).exp())
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    for _ in range(3000):
        torch.full((2,), -torch.inf).exp()
    signal.setitimer(signal.ITIMER_REAL, 0)
    compute()


def without_threads():
    """Random numbers are made on one thread, so a fork may still start OpenMP."""
    torch.empty(1 << 20).normal_()
    print(len(os.listdir("/proc/self/task")))


def own_state():
    """Large tensors, random numbers, descriptors, errno, the signal mask and the floating-point flags."""
    torch.manual_seed(0)
    x = torch.randn(300, 300)
    for _ in range(5):
        x = torch.nn.functional.dropout(x.masked_fill(x > 2, -torch.inf).softmax(1), 0.1).mul_(300).add_(x)
    libc, libm = ctypes.CDLL(None), ctypes.CDLL("libm.so.6")
    libc.__errno_location.restype = ctypes.POINTER(ctypes.c_int)
    errno = libc.__errno_location()
    libm.feclearexcept(0x3D)
    errno[0] = 77
    torch.full((2,), -torch.inf).clone()
    print(errno[0], libm.fetestexcept(0x3D), os.listdir("/proc/self/fd"), signal.pthread_sigmask(0, []))
    print(hashlib.sha256(x.numpy().tobytes()).hexdigest(), torch.rand(1).item())
    compute()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
