import subprocess
import sys

INTERRUPTED_WHILE_STARTING = """
import multiprocessing.util, os, signal, threading, time
from multiprocessing import resource_tracker
from rolecall.io.processes import Child

def interrupted(*args):
    pid = spawn(*args)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.2)
    return pid

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=time.sleep, args=[60], daemon=True).start()
resource_tracker.ensure_running()
spawn, multiprocessing.util.spawnv_passfds = multiprocessing.util.spawnv_passfds, interrupted
try:
    Child(None)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_that_another_thread_takes_leaves_no_child_half_started():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_WHILE_STARTING], capture_output=True, check=True)
    assert (done.stdout.strip(), done.stderr) == (b"interrupted", b"")
