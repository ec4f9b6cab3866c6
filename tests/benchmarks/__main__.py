"""`python -m tests.benchmarks` runs every benchmark, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

failed = False
for path in sorted(Path(__file__).parent.glob("bench_*.py")):
    print(f"\n{path.stem}", flush=True)
    failed |= bool(subprocess.run([sys.executable, "-m", f"tests.benchmarks.{path.stem}"]).returncode)
sys.exit(failed)
