import os
import subprocess
import sys

CODE = """
import sys, lyapscope
print(lyapscope.lyapunov("logistic", a=3.2).regime)
for order in (None, 0.9):
    for push in ("cos(t)", "sign(cos(t))"):
        system = {"x": f"{push} - x"}
        print(lyapscope.lyapunov(system, order=order, start=1, step=0.05, duration=100).regime)
print("scipy.linalg" in sys.modules)
"""


def test_every_cached_solver_runs_without_what_only_compiling_needs():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    for _ in range(2):
        output = subprocess.check_output([sys.executable, "-c", CODE], env=environment, text=True)
    assert output.split() == ["periodic"] * 5 + ["False"]
