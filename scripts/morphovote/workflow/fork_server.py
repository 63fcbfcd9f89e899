"""A process that loads the jobs' libraries once, and forks for each job.

Loading takes longer than most jobs run. A job leaves nothing in the server, so no result depends
on it. scripts/run_job.py is the client.
"""

import atexit
import gc
import importlib
import os
import select
import socket
import subprocess
import sys
import traceback
from contextlib import chdir, suppress
from pathlib import Path

from morphovote.workflow.job_execution import JobSpec, get_thread_limits

PACKAGE_PARENT = str(Path(__file__).parents[2])
START = f"import sys; sys.path.insert(0, sys.argv[1]); from {__name__} import serve_jobs as s; s()"


def start_fork_server(directory: Path) -> None:
    """Serve the specs in `directory`, which only this user can open, until this process ends."""
    with socket.socket(socket.AF_UNIX) as listener:
        with chdir(directory):  # a socket's path has at most 107 bytes
            listener.bind("socket")
        listener.listen(socket.SOMAXCONN)
        arguments = [PACKAGE_PARENT, str(directory), str(listener.fileno())]
        server = subprocess.Popen(
            [sys.executable, "-P", "-c", START, *arguments],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | get_thread_limits(1),
        )
    atexit.register(server.communicate)  # closes its input and waits, so `time` counts the jobs


def serve_jobs() -> None:
    directory, listener = Path(sys.argv[2]), socket.socket(fileno=int(sys.argv[3]))
    gc.disable()  # imports leave little to collect
    with suppress(KeyboardInterrupt):
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection, suppress(OSError):  # the client sees no reply
                _fork_job(JobSpec.read(directory / connection.recv(255).decode()), connection)
            _reap_children(os.WNOHANG)
        _reap_children(0)


def _fork_job(spec: JobSpec, connection: socket.socket) -> None:
    for module in spec.preloaded_modules:
        with suppress(Exception):  # the job will fail on it too, into its log
            importlib.import_module(module)
    gc.freeze()  # or each job's collector would traverse, and so copy, all of the libraries
    if os.fork():
        return
    gc.enable()
    try:
        connection.sendall(bytes([spec.run()]))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _reap_children(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass
