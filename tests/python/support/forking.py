"""A child process for tests to kill."""

import contextlib
import os
import signal
import traceback


@contextlib.contextmanager
def forked(work):
    """Run `work(report)` in a child, and kill it on leaving. Yield a function that awaits a report, and their list."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            work(lambda count=1: os.write(writing, b"." * count))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing)
    with open(reading, "rb", buffering=0) as pipe:
        reports = []
        try:
            yield lambda: reports.extend(pipe.read(1)), reports
        finally:
            os.kill(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            reports.extend(pipe.read())
    assert status in (0, -signal.SIGKILL)
