"""Calls that Ctrl-C can interrupt. XLA's work goes on, on a thread of the library's; only the wait ends."""

import atexit
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from ._library import Handle, call, functions, get, keep_for_ever

# Python runs signal handlers between waits of this length.
_WAIT_MILLISECONDS = 50

_Progress = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint64)

_TASK_FUNCTIONS = {
    "program_load": "task_program_load",
    "compile": "task_compile",
    "executable_load": "task_load",
    "execute_keeping": "task_execute_keeping",
    "buffer_download": "task_download",
}

# Each task that may still be running, with all that it reads and writes. Only the main thread removes any.
_running: dict[Handle, object] = {}


def call_interruptibly(name: str, *arguments: object, keep: object = None) -> None:
    """Like call(). The arguments and `keep` stay alive until the work is done, even if the wait is interrupted."""
    # Only the main thread is ever interrupted, so the others need not pay for handing the work over.
    if threading.current_thread() is not threading.main_thread():
        call(name, *arguments)
        return
    if _running:
        _forget_done_tasks()
    task = Handle("task")
    wait = functions()["task_wait"]
    done = False
    _running[task] = (arguments, keep)
    try:
        call(_TASK_FUNCTIONS[name], *arguments, task.out)
        while not done:
            done = wait(task, _WAIT_MILLISECONDS)
        call("task_finish", task)
    finally:
        if done or task.address is None or wait(task, 0):
            _running.pop(task, None)


def call_watching(group: Handle, name: str, *arguments: object, keep: object = None) -> None:
    """Like call_interruptibly(), for work that needs the other ranks. A GPU would wait for a lost one for ever, so
    the wait also ends if the group fails."""
    task = Handle("task")
    # Any thread may get here, so the task is listed only once this one has stopped using it.
    try:
        call(_TASK_FUNCTIONS[name], *arguments, task.out)
        while not get("task_wait", task, _WAIT_MILLISECONDS):
            call("group_check", group)
        call("task_finish", task)
    finally:
        if task.address is not None and not get("task_wait", task, 0):
            _running[task] = (arguments, keep)


def call_with_progress(
    name: str,
    arguments: tuple[object, ...],
    progress: Callable[[int, int], object] | None,
    results: tuple[object, ...] = (),
) -> None:
    """Calls a function that takes a rocstrap_progress between those two lists. Ctrl-C cancels it."""
    raised: list[BaseException] = []

    def report(_: int, done: int, total: int) -> bool:
        try:
            if progress and total:
                progress(done, total)
        except BaseException as error:  # It cannot pass through C, so it cancels and is raised afterwards.
            raised.append(error)
        return bool(raised)

    # Ctrl-C is raised in the main thread, where it could land on entry to report() and be lost.
    with ThreadPoolExecutor(1) as worker:
        outcome = worker.submit(call, name, *arguments, _Progress(report), None, *results)
        try:
            outcome.result()
        except BaseException as error:
            raised.append(error)
    if raised:
        raise raised[0]


def _forget_done_tasks() -> None:
    for task in list(_running):
        if task.address is not None and get("task_wait", task, 0):
            _running.pop(task, None)


def work_is_running() -> bool:
    """Whether work goes on whose wait was interrupted."""
    _forget_done_tasks()
    return bool(_running)


@atexit.register
def _leave_running_tasks_their_memory() -> None:
    if not work_is_running():
        return
    # The interpreter is about to free what it still holds, and this is being read and written.
    keep_for_ever(list(_running.items()))
    # exit() would then destroy XLA's and HIP's global objects under the running work. The newest exit handler runs
    # first, and is given the exit status.
    libc = ctypes.CDLL(None)
    libc.fflush(None)
    libc.on_exit(libc._exit, None)
