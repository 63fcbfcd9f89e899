# ruff: noqa: PTH110, PTH118
"""The command of every rule: python run_job.py SPEC_FILE THREADS PACKAGE_PARENT.

It hands the job to the fork server beside SPEC_FILE if there is one, and else runs it itself. It
imports little, since every job pays for that.
"""

import os
import socket
import sys

spec_path, threads, package_parent = sys.argv[1:]
directory, name = os.path.split(spec_path)
if threads == "1" and os.path.exists(os.path.join(directory, "socket")):
    os.chdir(directory)  # a socket's path has at most 107 bytes
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("socket")
        connection.sendall(name.encode())
        sys.exit(connection.recv(1) != b"\0")  # no reply if the job was killed

sys.path.append(package_parent)
from morphovote.workflow.job_execution import JobSpec, get_thread_limits  # noqa: E402

os.environ.update(get_thread_limits(int(threads)))
sys.exit(JobSpec.read(spec_path).run())
